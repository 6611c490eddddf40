"""The five main methods: a loss on Conv-4's embeddings of one episode.

Shapes: `support` is (..., way, shot, features) and `query` is (..., queries, features).
In training the queries come class after class, as many for each.
"""

from typing import Annotated, Any, ClassVar

import torch
import torch.nn.functional as F
from pydantic import AfterValidator, Field, PositiveFloat
from torch import Tensor, nn

from pipeline.config import Shape
from pipeline.methods.method import Method, embed_episodes, float32, labels_in_order, split_episode
from pipeline.models.encoder import Encoder
from pipeline.preprocessing import Preprocessing


class EmbeddingMethod(Method):
    """A subclass gives its own `logits`, its own `loss`, or both."""

    classifier = "prototype"
    unit_length: ClassVar[bool] = True

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        """(..., queries, way). Validation takes the largest for the answer."""
        return -squared_distances(query, support.mean(-2))

    def loss(self, support: Tensor, query: Tensor) -> Tensor:
        labels = labels_in_order(len(support), len(query), query.device)
        return F.cross_entropy(self.logits(support, query), labels)

    def architecture(self, way: int) -> dict[str, Any]:
        return {"unit_length": self.unit_length}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> nn.Module:
        return Encoder(preprocessing, architecture["unit_length"])

    def training_loss(self, network: nn.Module, images: Tensor, shape: Shape) -> Tensor:
        support, query = split_episode(embed_episodes(network, images), shape)
        with float32(images):
            return self.loss(support.squeeze(0), query.squeeze(0))

    def classify(self, network: nn.Module, support: Tensor, query: Tensor) -> Tensor:
        return self.logits(support, query)


class Prototypical(EmbeddingMethod):
    """Snell et al. (2017): softmax over squared distances to the class means."""

    unit_length = False


class UnitPrototypical(EmbeddingMethod):
    """The control that tells the effect of the margin from that of unit length."""

    baselines = ("pn",)
    scale: PositiveFloat

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        return self.scale * super().logits(support, query)


class Matching(EmbeddingMethod):
    """Vinyals et al. (2016): attention over the support samples, summed per class."""

    classifier = "attention"
    scale: PositiveFloat

    def logits(self, support: Tensor, query: Tensor) -> Tensor:
        return _log_attention(support, query, self.scale)


def _reachable(margin: float) -> float:
    if not 0 < margin <= 2:
        raise ValueError("unit vectors lie at most 2 apart, so choose a margin in (0, 2]")
    return margin


class PrototypicalMargin(EmbeddingMethod):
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
    labels = labels_in_order(way, len(query), query.device)
    is_own = labels[:, None] == torch.arange(way, device=query.device)
    return torch.where(is_own, alpha * pull, (1 - alpha) * push).sum(1).mean()


def squared_distances(rows: Tensor, columns: Tensor) -> Tensor:
    row_norms, column_norms = rows.square().sum(-1), columns.square().sum(-1)
    return row_norms[..., :, None] + column_norms[..., None, :] - 2 * rows @ columns.mT


def _log_attention(support: Tensor, query: Tensor, scale: float) -> Tensor:
    cosines = query @ support.flatten(-3, -2).mT
    return (scale * cosines).unflatten(-1, support.shape[-3:-1]).logsumexp(-1)
