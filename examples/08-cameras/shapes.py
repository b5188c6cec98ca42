"""A detector with fixed weights, which finds one red, one green and one blue shape. To export it:

python3 ../../tensor/torch/export.py shapes.py:Shapes shapes.pt2 --input float16:Nx3x640x640 --max-batch 16
"""

import torch

# A pixel has a colour if that channel leads both others by this much.
LEAD = 0.3
# A shape holds a square of this many pixels a side, which noise does not.
SQUARE = 3


def extent(found: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the outer edges of the squares that start where the last dimension is true."""
    starts = torch.arange(found.shape[-1], device=found.device)
    return torch.where(found, starts, found.shape[-1]).amin(-1), torch.where(found, starts, 0).amax(-1) + SQUARE


class Shapes(torch.nn.Module):
    """Takes [N, 3, H, W] of RGB from 0 to 1. Gives [N, 3, 6]: left, top, right, bottom, score and class."""

    def __init__(self) -> None:
        super().__init__()
        # For each class, two filters subtract one of the other channels from its own.
        filters = [[[1, -1, 0], [1, 0, -1]], [[-1, 1, 0], [0, 1, -1]], [[-1, 0, 1], [0, -1, 1]]]
        self.register_buffer("filters", torch.tensor(filters, dtype=torch.float16)[..., None, None])

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        lead = (pictures[:, None, None] * self.filters).sum(3).amin(2)
        least_in_square = -torch.nn.functional.max_pool2d(-lead, SQUARE, stride=1)
        columns, rows = least_in_square.amax(2), least_in_square.amax(3)
        left, right = extent(columns > LEAD)
        top, bottom = extent(rows > LEAD)
        best = rows.amax(2).float()
        found = torch.stack([left, top, right, bottom, (1 + best.clamp(max=1)) / 2], -1) * (best > LEAD)[..., None]
        classes = torch.arange(3, device=pictures.device).expand_as(best)
        return torch.cat([found, classes[..., None]], -1)
