"""Stretches a picture with PyTorch, to each of several sizes.

The arguments are sizes such as 64x48, of which the first is the picture's own.
Standard input and output have rows of RGBA, as float64.
"""

import array
import sys

import torch


def parse_size(text: str) -> tuple[int, int]:
    """Returns the height and the width, in PyTorch's order."""
    width, height = text.split("x")
    return int(height), int(width)


def main() -> None:
    own, *sizes = map(parse_size, sys.argv[1:])
    data = bytearray(sys.stdin.buffer.read())
    rows = torch.frombuffer(data, dtype=torch.float64).reshape(1, *own, 4)
    planes = rows.permute(0, 3, 1, 2).float()
    for size in sizes:
        stretched = torch.nn.functional.interpolate(planes, size, mode="bilinear", align_corners=False)
        values = stretched.permute(0, 2, 3, 1).flatten().tolist()
        sys.stdout.buffer.write(array.array("d", values).tobytes())


if __name__ == "__main__":
    main()
