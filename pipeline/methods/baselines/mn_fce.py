"""Matching Networks with full context embeddings (Vinyals et al., 2016)."""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from pipeline.config import Shape
from pipeline.methods.baselines.lstm import lstm_step
from pipeline.methods.method import Method, embed_episodes, float32, labels_in_order, split_episode
from pipeline.models.encoder import Encoder
from pipeline.preprocessing import Preprocessing


class ContextEncoder(Encoder):
    """The LSTMs read unit-length inputs: 1,600 raw features saturate them in a few Adam steps."""

    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__(preprocessing)
        width = self.width
        self.support_lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        # The query's LSTM, in two parts, since its input is the same at every step.
        self.from_query = nn.Linear(width, 4 * width)
        self.from_state = nn.Linear(2 * width, 4 * width, bias=False)

    def refine_support(self, support: Tensor) -> Tensor:
        """Each sample's feature plus both states of an LSTM run over the shuffled support."""
        count = support.shape[1]
        if self.training:
            order = torch.rand(count, device=support.device).argsort()
        else:
            order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
        states, _ = self.support_lstm(F.normalize(support[:, order], dim=2))
        return support + states.float().unflatten(2, (2, -1)).sum(2)[:, order.argsort()]

    def refine_query(self, query: Tensor, support: Tensor, steps: int, scale: float) -> Tensor:
        """An LSTM that reads the support through attention, with a skip from its input."""
        given = self.from_query(F.normalize(query, dim=2))
        gates, cell = given, torch.zeros_like(query)
        for step in range(1, steps + 1):
            output, cell = lstm_step(gates, cell, dim=2)
            refined = query + output
            if step < steps:
                read = (scale * cosines(refined, support)).softmax(2) @ support
                gates = given + self.from_state(F.normalize(torch.cat([refined, read], 2), dim=2))
        return refined


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    with float32(rows):
        return F.normalize(rows, dim=2) @ F.normalize(columns, dim=2).mT


class FullContextMatching(Method):
    classifier = "context attention"

    scale: PositiveFloat
    steps: PositiveInt
    tasks: PositiveInt  # an update of the LSTMs' weights costs more than a small episode does

    @property
    def episodes_per_update(self) -> int:
        return self.tasks

    def architecture(self, way: int) -> dict[str, Any]:
        return {"backbone": "conv4"}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> ContextEncoder:
        return ContextEncoder(preprocessing)

    def training_loss(self, network: ContextEncoder, images: Tensor, shape: Shape) -> Tensor:
        logits = self.classify(network, *split_episode(embed_episodes(network, images), shape))
        labels = labels_in_order(shape.way, logits.shape[1], logits.device)
        return F.cross_entropy(logits.mT, labels.expand(len(logits), -1))

    def classify(self, network: ContextEncoder, support: Tensor, query: Tensor) -> Tensor:
        samples = network.refine_support(support.flatten(1, 2))
        query = network.refine_query(query, samples, self.steps, self.scale)
        return (self.scale * cosines(query, samples)).unflatten(2, support.shape[1:3]).logsumexp(3)
