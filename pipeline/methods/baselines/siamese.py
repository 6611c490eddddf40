"""Siamese Networks (Koch et al., 2015) on Conv-4: the chance that two images share a class."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.config import Shape
from pipeline.methods.method import Method, embed_episodes, labels_in_order
from pipeline.models.encoder import Encoder
from pipeline.preprocessing import Preprocessing


class Verifier(Encoder):
    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__(preprocessing)
        # It starts as a plain L1 distance. Random signs take thousands of episodes to undo.
        self.weights = nn.Parameter(torch.full([self.width], -16 / self.width))
        self.bias = nn.Parameter(torch.tensor(8.0))

    def pair_logits(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The log-odds of "same" for every pair: (..., rows, columns)."""
        differences = (rows[..., :, None, :] - columns[..., None, :, :]).abs()
        return (differences * self.weights).sum(-1) + self.bias


class Siamese(Method):
    classifier = "pairs"

    def architecture(self, way: int) -> dict[str, Any]:
        return {"backbone": "conv4"}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> Verifier:
        return Verifier(preprocessing)

    def training_loss(self, network: Verifier, images: Tensor, shape: Shape) -> Tensor:
        """Binary cross-entropy over all the episode's pairs, the two kinds weighing the same."""
        [embeddings] = embed_episodes(network, images)
        counts = shape.way * shape.shot, shape.way * shape.query
        labels = torch.cat([labels_in_order(shape.way, count, images.device) for count in counts])
        same = labels[:, None] == labels
        alike, unlike = same.triu(1), (~same).triu(1)
        logits = network.pair_logits(embeddings, embeddings)
        shares = (alike / alike.sum() + unlike / unlike.sum()) / 2
        return F.binary_cross_entropy_with_logits(logits, same.float(), shares, reduction="sum")

    def classify(self, network: Verifier, support: Tensor, query: Tensor) -> Tensor:
        """The log of each class's summed probability, which can't round to a tie at 1 or 0."""
        logits = torch.stack([network.pair_logits(query, shots) for shots in support.unbind(1)], 2)
        return F.logsigmoid(logits.double()).logsumexp(3)
