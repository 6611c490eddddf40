"""Choosing the graph's settings, and scoring its classifiers with balanced and uneven queries."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.config import GraphSearch, GraphSettings, Shape
from pipeline.data.episodes import Episodes, Integers, sample_episodes
from pipeline.data.imbalance import sample_imbalanced
from pipeline.evaluation.graph_results import Choice, Choices, Example, Queries
from pipeline.evaluation.results import Score
from pipeline.evaluation.scoring import count_correct, predict, support_membership
from pipeline.evaluation.testing import inductive_classifier
from pipeline.methods.graph import GRAPH_CLASSIFIERS, Graph, propagated_relations, relation_targets
from pipeline.methods.method import Method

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
    search: GraphSearch, embeddings: Tensor, sizes: Integers, seed: int, shape: Shape
) -> list[Choice]:
    """Each classifier's best settings, over both kinds of queries together."""
    grid = search.grid
    candidates = [(name, settings) for settings in grid for name in GRAPH_CLASSIFIERS]
    # There may be fewer validation classes than test classes.
    tried = shape.model_copy(update={"way": min(shape.way, len(sizes))})
    blocks = chain(
        *(sample(sizes, tried, seed, search.validation_episodes) for sample in SAMPLERS.values())
    )
    correct = count_each_correct(candidates, embeddings, blocks).mean(1).reshape(len(grid), -1)
    accuracies = 100 * correct / (tried.way * tried.query)
    return [
        Choice(classifier=name, shape=shape, settings=grid[column.argmax()], accuracy=column.max())
        for name, column in zip(GRAPH_CLASSIFIERS, accuracies.T, strict=True)
    ]


def score(
    method: Method,
    network: nn.Module,
    chosen: Choices,
    embeddings: Tensor,
    shape: Shape,
    blocks: Callable[[], Iterable[Episodes]],
) -> list[Score]:
    """The method's inductive classifier and then the graph's, on the same episodes."""
    settings, inductive = chosen.of(shape), inductive_classifier(method, network)
    counts = [
        count_correct(inductive, embeddings, blocks()),
        *count_each_correct(list(settings.items()), embeddings, blocks()),
    ]
    return [
        Score(classifier=name, shape=shape, correct=correct.tolist())
        for name, correct in zip([method.classifier, *settings], counts, strict=True)
    ]


def example(
    chosen: Choices, embeddings: Tensor, sizes: Integers, shape: Shape, seed: int
) -> Example:
    """The relations in the first episode."""
    settings, [first] = chosen.of(shape)["relation"], sample_episodes(sizes, shape, seed, 1)
    graph = Graph(embeddings.cpu()[first.support], embeddings.cpu()[first.query], settings)
    membership = support_membership(first)
    return Example(
        shape=shape,
        targets=relation_targets(graph, membership)[0].tolist(),
        propagated=propagated_relations(graph, membership, settings.mu)[0].tolist(),
    )


def on_all_cores(tasks: Iterable[Callable[[], T]], device: torch.device) -> list[T]:
    """One task a core: on a CPU, torch decomposes a batch's small matrices one after another."""
    cores = torch.get_num_threads()
    # torch's first use of CUDA's linear algebra is not safe from several threads.
    pool = ThreadPoolExecutor(
        1 if device.type == "cuda" else cores, initializer=torch.set_num_threads, initargs=(1,)
    )
    try:
        return list(pool.map(lambda task: task(), tasks))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        torch.set_num_threads(cores)
