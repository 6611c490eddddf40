"""Inductive classifiers, which label each query from the support set alone.

Each takes `support` (episodes, samples, features), its one-hot `membership` (samples, way) and
`query` (episodes, queries, features), and gives scores (episodes, queries, way).
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pipeline.methods.method import Method


def prototype(support: Tensor, membership: Tensor, query: Tensor) -> Tensor:
    """Minus the squared distance to each class's mean, up to a constant for each query."""
    prototypes = (membership / membership.sum(0)).T @ support
    minus_norms = -prototypes.square().sum(2, keepdim=True)
    return torch.baddbmm(minus_norms, prototypes, query.mT, alpha=2).mT


def attention(support: Tensor, membership: Tensor, query: Tensor, scale: float) -> Tensor:
    """The softmax of scale × cosine, summed per class. The embeddings have unit length."""
    return (scale * (query @ support.mT)).softmax(2) @ membership


def classifier_of(method: Method) -> Callable[[Tensor, Tensor, Tensor], Tensor] | None:
    """The classifier that the method names, unless it is one of the method's own."""
    if method.classifier == "attention":
        return partial(attention, scale=method.model_dump()["scale"])
    return prototype if method.classifier == "prototype" else None
