"""A random view of each image in a batch. torchvision's transforms draw one for them all."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from pipeline.methods.best import Jitter


def jittered(images: Tensor, jitter: Jitter, mirror: Tensor, size: int, ink: bool) -> Tensor:
    """At `size` pixels a side. `mirror` says which images to flip from left to right."""
    draws = 2 * torch.rand(7, len(images), device=images.device) - 1
    angle, zoom = draws[0] * math.radians(jitter.degrees), draws[1] * jitter.zoom
    width, height = jitter.crop * (zoom + draws[2:4] * jitter.stretch).exp()
    width = torch.where(mirror, -width, width)
    shear = jitter.crop * draws[4] * jitter.stretch
    right, down = draws[5:] * 2 * jitter.shift  # a side spans −1 to 1
    cos, sin = angle.cos(), angle.sin()
    to_source = torch.stack(
        [width * cos, shear - height * sin, right, width * sin, height * cos, down], dim=1
    )
    grid = F.affine_grid(to_source.view(-1, 2, 3), [len(images), 1, size, size], False)
    # Beyond a drawing's edge is blank paper, and beyond a photograph's is more of the like.
    padding = "zeros" if ink else "reflection"
    moved = F.grid_sample(images, grid, padding_mode=padding, align_corners=False)
    return _recoloured(moved, jitter.colour) if jitter.colour else moved


def _recoloured(images: Tensor, most: float) -> Tensor:
    factors = torch.empty(3, len(images), 1, 1, 1, device=images.device)
    saturation, contrast, brightness = factors.uniform_(1 - most, 1 + most)
    grey = images.mean(1, keepdim=True)
    flat = grey.mean((2, 3), keepdim=True)
    return flat.lerp(grey.lerp(images, saturation), contrast).mul_(brightness).clamp_(0, 1)
