"""Muon (Jordan et al., 2024) for convolutions. torch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9


class FilterMuon(torch.optim.Muon):
    """Updates each layer's channels-last filters through a view that has a row for each."""

    def __init__(self, filters: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        self._pairs = [(layer, _rows(layer.detach())) for layer in filters]
        super().__init__([rows for _, rows in self._pairs], rate, weight_decay, _MOMENTUM)

    def step(self, closure: Any = None) -> Any:
        for layer, rows in self._pairs:
            assert layer.grad is not None
            rows.grad = _rows(layer.grad)
        return super().step(closure)


def _rows(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)
