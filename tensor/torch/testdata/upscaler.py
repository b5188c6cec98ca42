"""The twofold upscaler of npm's @upscalerjs/esrgan-slim 1.0.0, whose weights are by Kevin Scott, under the MIT licence.

$VKCUDA_TEST_ESRGAN names the unpacked package. As a program, this reads one picture of float32 from its standard
input, and writes what eager PyTorch makes of it.
"""

import json
import math
import os
import sys
from pathlib import Path

import torch
from torch.nn import functional

SIDE = 128


class Upscaler(torch.nn.Module):
    """Takes [N, 3, H, W] from 0 to 255, and gives [N, 3, 2H, 2W]."""

    def __init__(self) -> None:
        super().__init__()
        folder = Path(os.environ["VKCUDA_TEST_ESRGAN"], "models", "x2")
        (manifest,) = json.loads((folder / "model.json").read_text())["weightsManifest"]
        values = torch.frombuffer(bytearray((folder / manifest["paths"][0]).read_bytes()), dtype=torch.float32)
        entries = manifest["weights"]
        for entry, part in zip(entries, values.split([math.prod(e["shape"]) for e in entries]), strict=True):
            weight = part.reshape(entry["shape"])
            if weight.dim() == 4:  # The file has height, width, in, out.
                weight = weight.permute(3, 2, 0, 1)
            self.register_buffer(entry["name"].replace("/", "_"), weight.contiguous().clone())

    def layer(self, name: str, x: torch.Tensor) -> torch.Tensor:
        kernel = getattr(self, f"{name}_kernel")
        return functional.conv2d(x, kernel, getattr(self, f"{name}_bias"), padding=kernel.shape[-1] // 2)

    def block(self, number: int, x: torch.Tensor) -> torch.Tensor:
        grown = torch.cat([x, self.layer(f"F_{number}_1", x).relu()], 1)
        return x + self.layer(f"LFF_{number}", grown)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        shallow = self.layer("F_m1", pictures)
        first = self.block(1, self.layer("F_0", shallow))
        second = self.block(2, first)
        x = shallow + self.layer("GFF_2", self.layer("GFF_1", torch.cat([first, second], 1)))
        x = self.layer("UPN3", self.layer("UPN2", self.layer("UPN1", x).relu()).relu())
        return self.layer("SR", functional.interpolate(x, scale_factor=2))


if __name__ == "__main__":
    picture = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.float32).reshape(1, 3, SIDE, SIDE)
    result = Upscaler().cuda()(picture.cuda()).cpu().contiguous()
    sys.stdout.buffer.write(bytes(result.view(torch.uint8).flatten().tolist()))
