"""Transductive classifiers, which label an episode's queries together on a graph of its samples.

The nodes are the support samples, then the queries. `membership` is the support's one-hot labels
(samples, way), and scores are (episodes, queries, way). docs/graph.md gives the objective.
"""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from pipeline.config import GraphSettings

_TINY = 1e-30


class Graph:
    def __init__(self, support: Tensor, query: Tensor, settings: GraphSettings) -> None:
        nodes = torch.cat([support, query], dim=1)
        if settings.centre:
            nodes -= nodes.mean(1, keepdim=True)
        self.cosines = _as_cosines(nodes @ nodes.mT)
        self._identity = torch.eye(nodes.shape[1], dtype=nodes.dtype, device=nodes.device)
        self.affinities = ((2 * self.cosines - 2) / settings.width).exp() * (1 - self._identity)
        if settings.neighbours is not None and settings.neighbours < nodes.shape[1] - 1:
            farthest = self.affinities.topk(settings.neighbours).values[..., -1:]
            nearest = self.affinities * (self.affinities >= farthest)
            self.affinities = (nearest + nearest.mT) / 2
        self.laplacian = self._identity - _rescale(self.affinities, self.affinities.sum(2))

    @cached_property
    def _spectrum(self) -> tuple[Tensor, Tensor]:
        return torch.linalg.eigh(self.laplacian)

    def propagate(self, targets: Tensor, mu: float) -> Tensor:
        """The F that minimises μ‖F − Y‖² + ½ tr(FᵀLF + FLFᵀ), for targets Y."""
        values, vectors = self._spectrum
        damping = 2 * mu / (2 * mu + values[:, :, None] + values[:, None, :])
        return vectors @ (vectors.mT @ targets @ vectors * damping) @ vectors.mT

    def spread(self, labels: Tensor, mu: float) -> Tensor:
        """μ (μI + L)⁻¹ Z, for labels Z."""
        factor = torch.linalg.cholesky(self.laplacian + mu * self._identity)
        return mu * torch.cholesky_solve(labels, factor)


def known_relations(membership: Tensor) -> Tensor:
    """Between support samples: the cosines that classes would have if perfectly apart."""
    same = membership @ membership.T
    return same - (1 - same) / (membership.shape[1] - 1)


def relation_targets(graph: Graph, membership: Tensor) -> Tensor:
    """The known relations, and for every other pair its cosine."""
    targets, known = graph.cosines.clone(), len(membership)
    targets[:, :known, :known] = known_relations(membership)
    return targets


def propagated_relations(graph: Graph, membership: Tensor, mu: float) -> Tensor:
    """Rescaled to a unit diagonal, or well-connected samples would seem related to everything."""
    return _as_cosines(graph.propagate(relation_targets(graph, membership), mu))


def relation(graph: Graph, membership: Tensor, settings: GraphSettings) -> Tensor:
    """The nearest class under the propagated relations, once the queries have joined them."""
    relations = propagated_relations(graph, membership, settings.mu)
    known = len(membership)
    first = _closeness(relations, F.pad(membership, (0, 0, 0, relations.shape[1] - known)))
    joined = (settings.sharpness * first[:, known:]).softmax(2)
    members = torch.cat([membership.expand(len(joined), -1, -1), joined], dim=1)
    return _closeness(relations, members)[:, known:]


def spreading(graph: Graph, membership: Tensor, settings: GraphSettings) -> Tensor:
    """Label spreading (Zhou et al., 2004), each class starting with the same weight."""
    known = len(membership)
    labels = F.pad(membership / membership.sum(0), (0, 0, 0, graph.cosines.shape[1] - known))
    return graph.spread(labels, settings.mu)[:, known:]


GRAPH_CLASSIFIERS = {"spreading": spreading, "relation": relation}


def _closeness(relations: Tensor, members: Tensor) -> Tensor:
    """Twice a node's mean relation to a class, less the mean within that class.

    With relations for inner products, that is minus the squared distance to the class's mean.
    """
    shares = members / members.sum(-2, keepdim=True)
    to_class = relations @ shares
    return 2 * to_class - (shares * to_class).sum(1, keepdim=True)


def _as_cosines(products: Tensor) -> Tensor:
    return _rescale(products, products.diagonal(dim1=1, dim2=2)).clamp_(-1, 1)


def _rescale(matrix: Tensor, sizes: Tensor) -> Tensor:
    """D^(−1/2) M D^(−1/2), where D holds the sizes."""
    factors = sizes.clamp_min(_TINY).rsqrt()
    return matrix * factors[:, :, None] * factors[:, None, :]
