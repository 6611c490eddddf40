"""The four-block classifier that MAML and the Meta-Learner LSTM fit to each episode."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.preprocessing import Preprocessing

Weights = list[Tensor]  # filters, scales and shifts of each block, then the head's matrix and bias
_EPSILON = 1e-5


class Learner(nn.Module):
    """Holds the starting weights. `logits` runs with whichever weights it is given."""

    def __init__(self, preprocessing: Preprocessing, way: int, filters: int, strided: bool) -> None:
        """Strided convolutions end in a spatial mean. Otherwise each block is max-pooled."""
        super().__init__()
        self.strided = strided
        self._image_shape = (preprocessing.size, preprocessing.size, preprocessing.channels)
        layers: list[nn.Module] = []
        for width in (preprocessing.channels, filters, filters, filters):
            layers += [nn.Conv2d(width, filters, 3, bias=False), nn.BatchNorm2d(filters)]
        layers.append(nn.Linear(filters * (1 if strided else preprocessing.size // 16) ** 2, way))
        self.start = nn.ParameterList(weight for layer in layers for weight in layer.parameters())

    def forward(self, images: Tensor) -> Tensor:
        """The pixels as rows: no other work on an image outlasts its episode."""
        return images.permute(0, 2, 3, 1).flatten(1)

    def logits(self, weights: Weights, pixels: Tensor, reference: int | None = None) -> Tensor:
        """Batch norm takes its statistics from the first `reference` images, or else from all."""
        maps = pixels.unflatten(1, self._image_shape)  # channels stay last, gradients' too
        for block in range(4):
            filters, scale, shift = weights[3 * block : 3 * block + 3]
            maps = _nchw(F.conv2d, maps, filters, stride=2 if self.strided else 1, padding=1)
            maps = _normalise(maps, scale, shift, reference)
            maps = (maps if self.strided else _nchw(F.max_pool2d, maps, 2)).relu()
        features = maps.mean((1, 2)) if self.strided else maps.flatten(1)
        return F.linear(features, *weights[-2:]).to(pixels.dtype)

    def query_logits(self, weights: Weights, support: Tensor, query: Tensor) -> Tensor:
        """Normalised by the support's statistics, so that no query affects another."""
        return self.logits(weights, torch.cat([support, query]), len(support))[len(support) :]


def _nchw(operation: Callable[..., Tensor], maps: Tensor, *args: Any, **options: Any) -> Tensor:
    return operation(maps.permute(0, 3, 1, 2), *args, **options).permute(0, 2, 3, 1)


def _normalise(maps: Tensor, scale: Tensor, shift: Tensor, reference: int | None) -> Tensor:
    sample = maps if reference is None else maps[:reference]
    mean = sample.mean((0, 1, 2))
    centred = maps - mean
    spread = centred if reference is None else sample - mean
    gain = scale * torch.rsqrt((spread * spread).mean((0, 1, 2)) + _EPSILON)
    return centred * gain.to(maps.dtype) + shift.to(maps.dtype)
