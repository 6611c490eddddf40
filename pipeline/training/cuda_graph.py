"""Replaying a training step as one CUDA graph: on a GPU, launching Conv-4's kernels is the cost."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_STEPS = 3


class GraphedStep:
    """Calls like `step`, whose result lasts until the next call.

    The first steps run as they are, to create the optimiser's state, and count as training.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, positions: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP_STEPS:
            return self._warm_up(positions)
        if self._calls == _WARM_UP_STEPS + 1:
            self._positions = positions.clone()
            gc.collect()  # freeing an earlier seed's graph in the middle would spoil the capture
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._step(self._positions)
        self._positions.copy_(positions)
        self._graph.replay()
        return self._loss

    def _warm_up(self, positions: Tensor) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = self._step(positions)
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss
