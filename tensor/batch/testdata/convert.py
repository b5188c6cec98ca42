"""Converts an NV12 frame of BT.709 to a model's input, step by step in eager PyTorch.

usage: convert.py JOB FRAME, where JOB is the JSON of a job in pytorch_test.go. The elements go to standard output as
float32. If the job has repeats, the output is the microseconds that a frame takes.
"""

import json
import sys
import time
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812

RED, BLUE = 0.2126, 0.0722


def upsample(chroma: torch.Tensor, size: tuple[int, int], sited_left: bool) -> torch.Tensor:
    if not sited_left:
        return F.interpolate(chroma, size, mode="bilinear", align_corners=False)
    half_a_sample_on = torch.tensor([[[1, 0, 1 / size[1]], [0, 1, 0]]], device=chroma.device)
    grid = F.affine_grid(half_a_sample_on, [1, 2, *size], align_corners=False)
    return F.grid_sample(chroma, grid, padding_mode="border", align_corners=False)


def convert(job: dict[str, Any], frames: torch.Tensor, mean: torch.Tensor, deviation: torch.Tensor) -> torch.Tensor:
    height, width = job["FrameHeight"], job["FrameWidth"]
    luma = (frames[:, None, :height].float() - 16) / 219
    chroma = (frames[:, height:].view(-1, height // 2, width // 2, 2).permute(0, 3, 1, 2).float() - 128) / 224
    cb, cr = upsample(chroma.contiguous(), (height, width), job["SitedLeft"]).split(1, dim=1)
    red = torch.add(luma, cr, alpha=2 * (1 - RED))
    blue = torch.add(luma, cb, alpha=2 * (1 - BLUE))
    green = (luma - RED * red - BLUE * blue) / (1 - RED - BLUE)
    rgb = torch.cat([red, green, blue], dim=1).clamp_(0, 1)

    scale = min(job["Width"] / width, job["Height"] / height)
    size = (round(height * scale), round(width * scale)) if job["Letterbox"] else (job["Height"], job["Width"])
    rgb = F.interpolate(rgb, size, mode="bilinear", align_corners=False, antialias=job["Antialias"])
    down, across = job["Height"] - size[0], job["Width"] - size[1]
    rgb = F.pad(rgb, (across // 2, across - across // 2, down // 2, down - down // 2), value=114 / 255)
    return ((rgb - mean) / deviation).half()


def main() -> None:
    job = json.loads(sys.argv[1])
    size = job["FrameWidth"] * job["FrameHeight"] * 3 // 2
    frame = torch.from_file(sys.argv[2], size=size, dtype=torch.uint8).view(1, -1, job["FrameWidth"])
    frames = frame.repeat(job["Rows"], 1, 1).cuda()
    mean, deviation = (torch.tensor(job[name]).view(3, 1, 1).cuda() for name in ("Mean", "Deviation"))
    elements = convert(job, frames, mean, deviation)
    if job["Repeats"] == 0:
        sys.stdout.buffer.write(elements.float().cpu().numpy().tobytes())
        return
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(job["Repeats"]):
        convert(job, frames, mean, deviation)
    torch.cuda.synchronize()
    print((time.perf_counter() - start) * 1e6 / (job["Repeats"] * job["Rows"]))


if __name__ == "__main__":
    main()
