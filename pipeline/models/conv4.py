"""The thesis's encoder: four blocks of 3×3 convolution, batch norm, ReLU and 2×2 max-pooling.

It computes what the plain network does, in an order that moves less memory. The first block's maps
are by far the largest, so its batch norm is folded into its filters and they stay in the cache.
A GPU trains it through `fused.py`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.models.fused import Layers, compiled_pass
from pipeline.models.pooling import relu_pool

FILTERS = 64
BATCH_NORM_MOMENTUM = 0.01  # the thesis's decay of 0.99
# Measured on a CPU: smaller chunks cost more in calls than they save in memory traffic.
_TRAINING_CHUNK_IMAGES = 24
_INFERENCE_CHUNK_PIXELS = 100_000


class Conv4(nn.Module):
    """Maps images (n, channels, size, size) to features (n, 64 · (size // 16)²)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width) for width in (channels, *[FILTERS] * 3))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        if not self.training:
            chunks = _chunks(images, _INFERENCE_CHUNK_PIXELS // images[0, 0].numel() + 1)
            return torch.cat([self._infer(chunk) for chunk in chunks]).flatten(1)
        if images.is_cuda:
            return compiled_pass()(self.layers, images).flatten(1)
        first, *others = self.blocks
        assert isinstance(first, Block)
        maps = first.train_on_pixels(images)
        for block in others:
            maps = block(maps)
        return maps.flatten(1)

    @property
    def layers(self) -> Layers:
        return [(block.conv, block.norm) for block in self.blocks if isinstance(block, Block)]

    def _infer(self, maps: Tensor) -> Tensor:
        for block in self.blocks:
            maps = block(maps)
        return maps


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        # Batch norm would subtract a bias straight away.
        self.conv = nn.Conv2d(channels, FILTERS, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(FILTERS, momentum=BATCH_NORM_MOMENTUM)

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            return relu_pool(self.norm(self.conv(maps)))
        return relu_pool(F.conv2d(maps, *self._fold(*self._running_moments), padding=1))

    def train_on_pixels(self, images: Tensor) -> Tensor:
        """`forward` in training mode, for inputs that need no gradient and have few channels.

        A filter w is linear in a patch, so its output has mean w·μ and variance wᵀΣw, where μ and Σ
        are the mean and covariance of the batch's patches.
        """
        device = images.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
        chunks = _chunks(images.to(precision), _TRAINING_CHUNK_IMAGES)
        with torch.autocast(device, enabled=False):
            patch_mean, patch_covariance = _patch_moments(chunks)
            filters = self.conv.weight.flatten(1).double()
            mean = (filters @ patch_mean).float()
            variance = (filters @ patch_covariance * filters).sum(1).float()
        count = images[:, 0].numel()
        running_mean, running_variance = self._running_moments
        running_mean.lerp_(mean.detach(), BATCH_NORM_MOMENTUM)
        running_variance.lerp_(variance.detach() * (count / (count - 1)), BATCH_NORM_MOMENTUM)
        weight, bias = self._fold(mean, variance)
        return torch.cat([relu_pool(F.conv2d(chunk, weight, bias, padding=1)) for chunk in chunks])

    def _fold(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The filters and biases that convolve and normalise in one go."""
        scale = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
        return self.conv.weight * scale[:, None, None, None], self.norm.bias - mean * scale

    @property
    def _running_moments(self) -> tuple[Tensor, Tensor]:
        return self.norm.get_buffer("running_mean"), self.norm.get_buffer("running_var")


def _chunks(images: Tensor, size: int) -> tuple[Tensor, ...]:
    """Runs of images whose first maps fit a CPU's cache. A GPU does better with fewer kernels."""
    return (images,) if images.is_cuda else images.split(size)


def _patch_moments(chunks: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """Mean and covariance of all 3×3 patches, in float64, as edge filters cancel most digits."""
    sums, products, count = [], [], 0
    with _bfloat16_products(chunks[0].dtype == torch.bfloat16):
        for images in chunks:
            n, _, height, width = images.shape
            padded = F.pad(images.float().contiguous(), (1, 1, 1, 1))
            patches = padded.unfold(2, height, 1).unfold(3, width, 1).reshape(n, -1, height * width)
            sums.append(patches.sum(2))
            products.append(patches @ patches.mT)
            count += n * height * width
    mean = torch.cat(sums).double().sum(0) / count
    return mean, torch.cat(products).double().sum(0) / count - mean.outer(mean)


@contextmanager
def _bfloat16_products(enabled: bool) -> Iterator[None]:
    """Multiply in bfloat16 but keep float32 sums, which loses nothing on bfloat16 pixels."""
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    matmul.fp32_precision = "bf16" if enabled else before
    try:
        yield
    finally:
        matmul.fp32_precision = before
