"""Compiles a PyTorch module for this machine's GPU, into a package that torch.Load takes.

python3 export.py detector.py:build detector.pt2 --input float16:Nx3x640x640 --max-batch 16
"""

import argparse
import pkgutil
import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import torch


class Input(NamedTuple):
    dtype: torch.dtype
    shape: list[int | None]  # None stands for the batch size.


def parse_input(text: str) -> Input:
    name, colon, sizes = text.partition(":")
    dtype = getattr(torch, name, None)
    shape = sizes.split("x") if sizes else []
    if not colon or not isinstance(dtype, torch.dtype) or not all(s == "N" or s.isdecimal() for s in shape):
        raise argparse.ArgumentTypeError(f"{text} is not a type and a shape, such as float16:Nx3x640x640")
    return Input(dtype, [None if size == "N" else int(size) for size in shape])


def build(factory: str) -> torch.nn.Module:
    """Calls the class or function that file.py:name or package.module:name stands for."""
    source, _, name = factory.rpartition(":")
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))
        return runpy.run_path(source)[name]()
    sys.path.insert(0, str(Path.cwd()))
    return pkgutil.resolve_name(factory)()


def export(module: torch.nn.Module, inputs: list[Input], max_batch: int, path: Path) -> None:
    # The kernels are tuned for the examples, so those have the largest batch.
    examples = tuple(
        torch.zeros([max_batch if size is None else size for size in shape], dtype=dtype, device="cuda")
        for dtype, shape in inputs
    )
    dynamic = torch.export.ShapesCollection()
    if max_batch > 1:
        batch = torch.export.Dim("N", min=1, max=max_batch)
        for example, (_, shape) in zip(examples, inputs, strict=True):
            dynamic[example] = {dim: batch for dim, size in enumerate(shape) if size is None}
    with torch.no_grad():
        program = torch.export.export(module.eval().to("cuda"), examples, dynamic_shapes=dynamic)
        torch._inductor.aoti_compile_and_package(program, package_path=str(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("factory", help="file.py:name or package.module:name; name() returns the module")
    parser.add_argument("package", type=Path, help="the .pt2 file to write")
    parser.add_argument("--input", type=parse_input, action="append", required=True, help="TYPE:SHAPE of each input")
    parser.add_argument("--max-batch", type=int, help="lets N in the shapes be anything from 1 to this")
    args = parser.parse_args()
    if args.package.suffix != ".pt2":
        parser.error("the package's name must end in .pt2")
    if any(None in shape for _, shape in args.input) != (args.max_batch is not None):
        parser.error("--max-batch and an N in a shape need each other")
    if args.max_batch is not None and args.max_batch < 1:
        parser.error("--max-batch must be at least 1")
    if not torch.cuda.is_available():
        parser.error("this PyTorch sees no GPU, and a model is compiled for the GPU that will run it")
    export(build(args.factory), args.input, args.max_batch or 1, args.package)


if __name__ == "__main__":
    main()
