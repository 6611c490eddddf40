"""The Meta-Learner LSTM (Ravi and Larochelle, 2017): a learned rule for updating a classifier."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from pipeline.config import Shape
from pipeline.methods.baselines.learner import Learner, Weights
from pipeline.methods.baselines.lstm import lstm_step
from pipeline.methods.method import Method, embed_episodes, float32, labels_in_order, split_episode
from pipeline.preprocessing import Preprocessing

_UNITS, _FILTERS = 20, 32
_LOG_RANGE = 10


class UpdateRule(nn.Module):
    """One LSTM shared by all the learner's weights, which are the columns of its tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(4, _UNITS)
        # Each gate reads the LSTM's output, the weight, and its own last value.
        self.gate_weights = nn.Parameter(torch.empty(2, _UNITS + 2).uniform_(-0.01, 0.01))
        # The forget gate starts near 1 and the input gate small: SGD with a low rate.
        self.gate_biases = nn.Parameter(torch.rand(2, 1) + torch.tensor([[4.0], [-5.0]]))

    def forward(
        self, weights: Tensor, gradient: Tensor, loss: Tensor, state: tuple[Tensor, ...] | None
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        if state is None:
            state = tuple(weights.new_zeros(rows, len(weights)) for rows in (_UNITS, _UNITS, 2))
        output, cell, gates = state
        signals = torch.cat([encode(gradient), encode(loss.view(1)).expand(-1, len(weights))])
        output, cell = self._lstm_step(signals, output, cell)
        from_output, from_weight, from_gate = self.gate_weights.split([_UNITS, 1, 1], dim=1)
        gates = from_output @ output + from_weight * weights + from_gate * gates + self.gate_biases
        forget, rate = gates.sigmoid()
        return forget * weights - rate * gradient, (output, cell, gates)

    def _lstm_step(self, signals: Tensor, output: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """`self.lstm`, transposed: rows of 20 values are too short for a CPU's vector units."""
        lstm = self.lstm
        matrix = torch.cat([lstm.weight_ih, lstm.weight_hh], dim=1)
        bias = (lstm.bias_ih + lstm.bias_hh)[:, None]
        return lstm_step(torch.addmm(bias, matrix, torch.cat([signals, output])), cell, dim=0)


def encode(values: Tensor) -> Tensor:
    """Two rows, for size and sign, so that values of any scale suit the LSTM."""
    size = (values.abs().log() / _LOG_RANGE).clamp_min(-1)
    return torch.stack([size, (values * math.exp(_LOG_RANGE)).clamp(-1, 1)])


class MetaLearner(Learner):
    def __init__(self, preprocessing: Preprocessing, way: int) -> None:
        super().__init__(preprocessing, way, _FILTERS, strided=False)
        self.rule = UpdateRule()

    def unflatten(self, vector: Tensor) -> Weights:
        pieces = vector.split([weight.numel() for weight in self.start])
        return [piece.view_as(weight) for piece, weight in zip(pieces, self.start, strict=True)]


class MetaLstm(Method):
    classifier = "adapted"
    adapts = True
    largest_gradient_norm = 0.25

    updates: PositiveInt

    def architecture(self, way: int) -> dict[str, Any]:
        return {"way": way}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> MetaLearner:
        return MetaLearner(preprocessing, **architecture)

    def training_loss(self, network: MetaLearner, images: Tensor, shape: Shape) -> Tensor:
        [logits] = self.classify(network, *split_episode(embed_episodes(network, images), shape))
        return F.cross_entropy(logits, labels_in_order(shape.way, len(logits), logits.device))

    def classify(self, network: MetaLearner, support: Tensor, query: Tensor) -> Tensor:
        return torch.stack(
            [
                network.query_logits(self.adapt(network, examples), examples.flatten(0, 1), queries)
                for examples, queries in zip(support, query, strict=True)
            ]
        )

    def adapt(self, network: MetaLearner, support: Tensor) -> Weights:
        """The learner's weights after the updates on `support` (way, shot, pixels)."""
        way, support = len(support), support.flatten(0, 1)
        labels = labels_in_order(way, len(support), support.device)
        vector, state = nn.utils.parameters_to_vector(network.start), None
        for _ in range(self.updates):
            # The gradient and the loss count as given, so there are no second derivatives.
            with torch.enable_grad():
                point = vector.detach().requires_grad_()
                loss = F.cross_entropy(network.logits(network.unflatten(point), support), labels)
                (gradient,) = torch.autograd.grad(loss, point)
            with float32(vector):
                vector, state = network.rule(vector, gradient, loss.detach(), state)
        return network.unflatten(vector)
