"""Choosing the graph's settings, and scoring its classifiers with balanced and uneven queries."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pipeline.config import GraphSettings, Shape
from pipeline.data.episodes import Episodes, Integers, sample_episodes
from pipeline.data.imbalance import sample_imbalanced
from pipeline.evaluation.graph_results import Example, Queries
from pipeline.evaluation.scoring import predict
from pipeline.methods.graph import GRAPH_CLASSIFIERS, Graph, propagated_relations, relation_targets

Candidate = tuple[str, GraphSettings]  # a graph classifier's name, and its settings
SAMPLERS: Mapping[Queries, Callable[[Integers, Shape, int, int], Iterator[Episodes]]] = {
    "balanced": sample_episodes,
    "dirichlet": sample_imbalanced,
}
T = TypeVar("T")


def count_each_correct(
    candidates: Sequence[Candidate], embeddings: Tensor, blocks: Iterable[Episodes]
) -> Integers:
    """(candidates, episodes). Neighbours in the list that have the same graph share its work."""

    def classify(support: Tensor, membership: Tensor, query: Tensor) -> Tensor:
        scores, built_for = [], None
        for name, settings in candidates:
            if built_for != (key := (settings.neighbours, settings.width, settings.centre)):
                graph, built_for = Graph(support, query, settings), key
            scores.append(GRAPH_CLASSIFIERS[name](graph, membership, settings))
        return torch.stack(scores, dim=3)

    predictions = predict(classify, embeddings, blocks)
    return np.concatenate([(y == block.labels[..., None]).sum(1) for block, y in predictions]).T


def choose(
    grid: Sequence[GraphSettings],
    embeddings: Tensor,
    sizes: Integers,
    shape: Shape,
    seed: int,
    episodes: int,
) -> dict[str, tuple[GraphSettings, float]]:
    """Each classifier's best settings and their accuracy, over both kinds of queries together."""
    candidates = [(name, settings) for settings in grid for name in GRAPH_CLASSIFIERS]
    blocks = (
        block for sample in SAMPLERS.values() for block in sample(sizes, shape, seed, episodes)
    )
    correct = count_each_correct(candidates, embeddings, blocks).mean(1).reshape(len(grid), -1)
    accuracies = 100 * correct / (shape.way * shape.query)
    return {
        name: (grid[column.argmax()], float(column.max()))
        for name, column in zip(GRAPH_CLASSIFIERS, accuracies.T, strict=True)
    }


def example(
    method: str, embeddings: Tensor, episodes: Episodes, shape: Shape, settings: GraphSettings
) -> Example:
    support, query = (
        embeddings.cpu()[positions[:1]] for positions in (episodes.support, episodes.query)
    )
    graph = Graph(support, query, settings)
    membership = torch.eye(shape.way).repeat_interleave(shape.shot, dim=0)
    return Example(
        method=method,
        shape=shape,
        targets=relation_targets(graph, membership)[0].tolist(),
        propagated=propagated_relations(graph, membership, settings.mu)[0].tolist(),
    )


def on_all_cores(tasks: Iterable[Callable[[], T]]) -> list[T]:
    """One task a core: torch decomposes a batch's small matrices one after another."""
    cores = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(lambda task: task(), tasks))
    finally:
        torch.set_num_threads(cores)
