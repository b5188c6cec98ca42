"""Makes the tests' packages with PyTorch's own calls, as a user without export.py would: plain.py NAME FILE.pt2"""

import sys
from collections.abc import Callable

import torch
from torch.export import Dim, ExportedProgram, export

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device=DEVICE)


class Function(torch.nn.Module):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: object) -> object:
        return self.function(*inputs)


class Mixed(torch.nn.Module):
    """Has weights and a state, calls cuBLAS, writes an input, and gives outputs of several kinds."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.arange(32.0).reshape(4, 8))
        self.register_buffer("totals", torch.arange(16.0))

    def forward(self, x: torch.Tensor, result: torch.Tensor) -> tuple[torch.Tensor, ...]:
        product = x @ self.weights
        result.copy_(product)
        self.totals.add_(x.sum())
        return product.t(), self.totals.amin().long(), x + 1, x[:, 1:]


def mixed() -> ExportedProgram:
    rows = {0: Dim("rows", min=1, max=64)}
    return export(Mixed().to(DEVICE), (zeros(8, 4), zeros(8, 8, dtype=torch.int32)), dynamic_shapes=(rows, rows))


def picky() -> ExportedProgram:
    """The size of the output depends on the data, and the model throws if that is above 3."""

    def positions(x: torch.Tensor) -> torch.Tensor:
        found = x.nonzero()
        torch._check(found.shape[0] <= 3)
        return found + 1

    return export(Function(positions), (zeros(8),))


def sized() -> ExportedProgram:
    """The first input has its channels last and sides that are multiples of 32. The second has no greatest size."""
    picture = zeros(2, 3, 64, 96, dtype=torch.float16).contiguous(memory_format=torch.channels_last)
    sides = {2: 32 * Dim("height", min=2, max=20), 3: 32 * Dim("width", min=2, max=30)}
    shapes = ((sides, {0: Dim("rows"), 1: Dim("columns", min=4)}, None),)
    function = Function(lambda a, b, c: (a * 2, b + c))
    return export(function, (picture, zeros(5, 7), zeros()), dynamic_shapes=shapes)


def tangled() -> ExportedProgram:
    """Two inputs share two sizes that have the same range."""
    sides = {0: Dim("height", max=100), 1: Dim("width", max=100)}
    return export(Function(torch.add), (zeros(5, 7), zeros(5, 7)), dynamic_shapes=((sides, sides),))


def custom() -> ExportedProgram:
    """The model calls an operator that libtorch's C interface lacks."""

    @torch.library.custom_op("tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)
    return export(Function(twice), (zeros(8),))


if __name__ == "__main__":
    program = {make.__name__: make for make in (mixed, picky, sized, tangled, custom)}[sys.argv[1]]()
    torch._inductor.aoti_compile_and_package(program, package_path=sys.argv[2])
