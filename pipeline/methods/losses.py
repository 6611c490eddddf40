"""The ways to train an encoder. A method's fields are its settings in `params.yaml`.

Shapes: `support` is (..., way, shot, features) and `query` is (..., queries, features).
In training the queries come class after class, as many for each.
"""

from typing import Annotated, Any, ClassVar

import torch
import torch.nn.functional as F
from pydantic import AfterValidator, Field, PositiveFloat
from torch import Tensor

from pipeline.config import Settings, look_up, parse


class Method(Settings):
    unit_length: ClassVar[bool] = True
    classifier: ClassVar[str] = "prototype"
    # The methods that the report measures this one against.
    baselines: ClassVar[tuple[str, ...]] = ()

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        """(..., queries, way). Validation takes the largest for the answer."""
        return -squared_distances(query, support.mean(-2))

    def loss(self, support: Tensor, query: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(support, query), _labels(support, query))


class Prototypical(Method):
    """Snell et al. (2017): softmax over squared distances to the class means."""

    unit_length = False


class UnitPrototypical(Method):
    """The control that tells the effect of the margin from that of unit length."""

    baselines = ("pn",)
    scale: PositiveFloat

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        return self.scale * super().logits(support, query)


class Matching(Method):
    """Vinyals et al. (2016): attention over the support samples, summed per class."""

    classifier = "attention"
    scale: PositiveFloat

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        return _log_attention(support, query, self.scale)


def _reachable(margin: float) -> float:
    if not 0 < margin <= 2:
        raise ValueError("unit vectors lie at most 2 apart, so choose a margin in (0, 2]")
    return margin


class PrototypicalMargin(Method):
    """Zhang et al. (2019): pull a query to its prototype and push it `margin` from the others."""

    baselines = ("pn", "pn_unit")
    margin: Annotated[float, AfterValidator(_reachable)]
    alpha: Annotated[float, Field(gt=0, lt=1)]

    def loss(self, support: Tensor, query: Tensor) -> Tensor:
        return margin_loss(support.mean(1, keepdim=True), query, self.margin, self.alpha)


class MatchingMargin(PrototypicalMargin):
    """The same loss with each support sample in place of the prototype."""

    classifier = "attention"
    baselines = ("mn", "pn_unit")
    scale: PositiveFloat  # of the attention that classifies; the loss does not use it

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        return _log_attention(support, query, self.scale)

    def loss(self, support: Tensor, query: Tensor) -> Tensor:
        return margin_loss(support, query, self.margin, self.alpha)


METHODS: dict[str, type[Method]] = {
    "pn": Prototypical,
    "pn_unit": UnitPrototypical,
    "pn_m": PrototypicalMargin,
    "mn": Matching,
    "mn_m": MatchingMargin,
}


def build_method(name: str, settings: dict[str, Any], at: str = "methods") -> Method:
    return parse(look_up("method", name, METHODS, at), settings, f"{at}.{name}")


def margin_loss(anchors: Tensor, query: Tensor, margin: float, alpha: float) -> Tensor:
    """α · d_y² + (1 − α) · Σ_{k≠y} max(0, m − d_k)², averaged over queries and a class's anchors.

    `anchors` is (way, anchors of a class, features).
    """
    way = len(anchors)
    squared = squared_distances(query, anchors.flatten(0, 1)).unflatten(1, (way, -1))
    # The square root's slope is infinite at zero, where a query lies on an anchor.
    distances = squared.clamp_min(1e-12).sqrt()
    pull = squared.mean(2)
    push = (margin - distances).relu().square().mean(2)
    is_own = _labels(anchors, query)[:, None] == torch.arange(way, device=query.device)
    return torch.where(is_own, alpha * pull, (1 - alpha) * push).sum(1).mean()


def squared_distances(rows: Tensor, columns: Tensor) -> Tensor:
    row_norms, column_norms = rows.square().sum(-1), columns.square().sum(-1)
    return row_norms[..., :, None] + column_norms[..., None, :] - 2 * rows @ columns.mT


def _log_attention(support: Tensor, query: Tensor, scale: float) -> Tensor:
    cosines = query @ support.flatten(-3, -2).mT
    return (scale * cosines).unflatten(-1, support.shape[-3:-1]).logsumexp(-1)


def _labels(support: Tensor, query: Tensor) -> Tensor:
    return torch.arange(len(query), device=query.device) // (len(query) // len(support))
