"""Conv-4's training pass on a GPU, written so that `torch.compile` fuses it into few kernels."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Layers = Sequence[tuple[nn.Conv2d, nn.BatchNorm2d]]
_ALIGNMENT = 8  # tensor cores are fastest on rows of a multiple of this length


@cache  # the compiler is slow to import, and a CPU never needs it
def compiled_pass() -> Callable[[Layers, Tensor], Tensor]:
    # Kernels chosen by timing would round differently from run to run.
    return torch.compile(training_pass, dynamic=False, options={"deterministic": True})


def training_pass(layers: Layers, maps: Tensor) -> Tensor:
    for depth, (conv, norm) in enumerate(layers):
        maps = _pool(norm(conv(maps) if depth else _filter_pixels(maps, conv.weight))).relu()
    return maps


def _filter_pixels(images: Tensor, filters: Tensor) -> Tensor:
    """A convolution as a matrix product, since cuDNN is slow on so few channels."""
    padded = F.pad(images.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    patches = padded.unfold(1, 3, 1).unfold(2, 3, 1).flatten(3)
    zeros = (0, -patches.shape[-1] % _ALIGNMENT)
    return F.linear(F.pad(patches, zeros), F.pad(filters.flatten(1), zeros)).permute(0, 3, 1, 2)


def _pool(maps: Tensor) -> Tensor:
    """2×2 max-pooling through a mask, whose gradient fuses into batch norm's."""
    n, channels, height, width = maps.shape
    rows, columns = height // 2, width // 2
    paired = maps.permute(0, 2, 3, 1)[:, : 2 * rows, : 2 * columns]
    windows = paired.reshape(n, rows, 2, columns, 2, channels)
    winners = windows.detach().transpose(2, 3).flatten(3, 4).argmax(3).to(torch.int8)
    places = torch.arange(4, device=maps.device, dtype=torch.int8).view(2, 1, 2, 1)
    mask = winners[:, :, None, :, None] == places
    return (windows * mask).sum((2, 4), dtype=maps.dtype).permute(0, 3, 1, 2)
