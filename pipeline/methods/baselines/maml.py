"""MAML (Finn et al., 2017): starting weights from which a few SGD steps fit an episode."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from pipeline.config import Shape
from pipeline.methods.baselines.learner import Learner, Weights
from pipeline.methods.method import Method, embed_episodes, labels_in_order, split_episode
from pipeline.preprocessing import Preprocessing


class Maml(Method):
    classifier = "adapted"
    adapts = True

    filters: PositiveInt
    strided: bool
    tasks: PositiveInt
    # On the mean cross-entropy. The authors' loss is `way` times that, and their rate as much less.
    inner_rate: PositiveFloat
    inner_steps: PositiveInt
    test_steps: PositiveInt
    first_order: bool
    query_statistics: bool  # the authors' batch norm over the queries

    @property
    def episodes_per_update(self) -> int:
        return self.tasks

    @property
    def transductive(self) -> bool:
        return self.query_statistics

    def architecture(self, way: int) -> dict[str, Any]:
        return {"way": way, "filters": self.filters, "strided": self.strided}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> Learner:
        return Learner(preprocessing, **architecture)

    def training_loss(self, network: Learner, images: Tensor, shape: Shape) -> Tensor:
        support, query = split_episode(embed_episodes(network, images), shape)
        logits = self.classify(network, support, query)
        labels = labels_in_order(shape.way, query.shape[1], query.device)
        return F.cross_entropy(logits.mT, labels.expand(len(logits), -1))

    def classify(self, network: Learner, support: Tensor, query: Tensor) -> Tensor:
        solve = partial(self.solve_task, network)
        # Batching makes the convolutions grouped, which on a CPU pays only for small maps.
        if network.strided or support.is_cuda:
            return torch.func.vmap(solve, chunk_size=self.tasks)(support, query)
        return torch.stack([solve(*task) for task in zip(support, query, strict=True)])

    def solve_task(self, network: Learner, support: Tensor, query: Tensor) -> Tensor:
        """Logits for `query` (queries, pixels), after fitting `support` (way, shot, pixels)."""
        way, support = len(support), support.flatten(0, 1)
        labels = labels_in_order(way, len(support), support.device)

        def support_loss(weights: Weights) -> Tensor:
            return F.cross_entropy(network.logits(weights, support), labels)

        weights = list(network.start)
        for _ in range(self.inner_steps if network.training else self.test_steps):
            point = [weight.detach() for weight in weights] if self.first_order else weights
            gradients = torch.func.grad(support_loss)(point)
            weights = [
                w.sub(g, alpha=self.inner_rate) for w, g in zip(weights, gradients, strict=True)
            ]
        if self.query_statistics:
            return network.logits(weights, query)
        return network.query_logits(weights, support, query)
