"""ReLU and 2×2 max-pooling as one operation, several times faster than torch's pair on a CPU."""

from typing import Any

import torch
from torch import Tensor

# Positive floats sort as their bit patterns do, and ReLU discards the rest. So the pooling runs on
# integers, for which torch has vector kernels, and multiplying bits by 0 or 1 routes a gradient.
_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}
_ROWS, _COLUMNS = 2, 3


def relu_pool(maps: Tensor) -> Tensor:
    """Equal to `max_pool2d(relu(maps), 2)`, and fastest on channels-last maps."""
    return _ReluPool.apply(maps)


class _ReluPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> Tensor:
        bits = maps.view(_BITS[maps.itemsize])
        first_wins = []
        for axis in (_ROWS, _COLUMNS):
            first, second = _pairs(bits, axis)
            bits = torch.maximum(first, second)
            if ctx.needs_input_grad[0]:
                first_wins.append(torch.ge(first, second, out=torch.empty_like(bits)))
        pooled = bits.view(maps.dtype).relu_()
        ctx.save_for_backward(pooled, *first_wins)
        ctx.shape = maps.shape
        return pooled

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        pooled, row_wins, column_wins = ctx.saved_tensors
        bits = torch.ops.aten.threshold_backward(gradient, pooled, 0).view(row_wins.dtype)
        for axis, first_wins in ((_COLUMNS, column_wins), (_ROWS, row_wins)):
            shape = list(bits.shape)
            shape[axis] = ctx.shape[axis]
            spread = torch.empty(
                shape, dtype=bits.dtype, device=bits.device, memory_format=torch.channels_last
            )
            first, second = _pairs(spread, axis)
            torch.mul(bits, first_wins, out=first)
            torch.sub(bits, first, out=second)
            if shape[axis] % 2:
                spread.select(axis, -1).zero_()
            bits = spread
        return bits.view(pooled.dtype)


def _pairs(maps: Tensor, axis: int) -> tuple[Tensor, ...]:
    """Views of the even and the odd positions along an axis, less an unpaired last one."""
    pairs = maps.shape[axis] // 2
    return maps.narrow(axis, 0, 2 * pairs).unflatten(axis, (pairs, 2)).unbind(axis + 1)
