"""`relation` beside easyfsl's transductive methods, on a study's embeddings and episodes."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from easyfsl.methods import BDCSPN, TIM, LaplacianShot
from torch import Tensor

from pipeline import paths
from pipeline.config import Params, PartName
from pipeline.data.episodes import Episodes, Integers
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choices
from pipeline.evaluation.scoring import count_correct, embed
from pipeline.evaluation.statistics import estimate
from pipeline.evaluation.testing import hardest
from pipeline.evaluation.transductive import SAMPLERS, count_each_correct
from pipeline.methods.classifiers import prototype
from pipeline.methods.registry import load_model
from pipeline.training.runtime import Runtime

TEST_EPISODES, VALIDATION_EPISODES = 400, 50  # of each kind; TIM takes 50 Adam steps on each
# Each peer's defaults come first. The rest, and centring, are tried on validation classes.
PEERS: dict[str, list[Callable[[], Any]]] = {
    "laplacian-shot": [
        partial(LaplacianShot, knn=knn, lambda_regularization=weight)
        for knn, weight in product((3, 6), (0.7, 0.2))
    ],
    "bd-cspn": [BDCSPN],
    "tim": [partial(TIM, fine_tuning_lr=rate) for rate in (1e-4, 1e-3)],
}
Counter = Callable[[Tensor, Iterable[Episodes]], Integers]


class Outcome(NamedTuple):
    work: str
    classifier: str
    queries: str
    episodes: int
    accuracy: float
    ci95: float
    milliseconds: float  # an episode
    encoder: str


def compare(params: Params, name: str, method: str) -> Iterator[Outcome]:
    """On the study's hardest setting, with the first seed's model."""
    Runtime.start("float32")
    study = params.study(name)
    shape = hardest(study.test)
    network, _, card = load_model(paths.model(name, method, study.seeds[0]))

    def embedded(part_name: PartName) -> tuple[Tensor, Integers]:
        part = open_part(Split.read(paths.split(name)), part_name, torch.device("cpu"))
        return embed(network, part), part.class_sizes

    validation, sizes = embedded("validation")
    tuning = [
        block
        for sample in SAMPLERS.values()
        for block in sample(sizes, shape, study.validation.seed, VALIDATION_EPISODES)
    ]
    counters: dict[str, Counter] = {"prototype": partial(count_correct, prototype)}
    for candidate in Choices.read(paths.graph_choices(name, method)).of(shape).items():
        counters[candidate[0]] = partial(count_each_correct, [candidate])
    for peer, builders in PEERS.items():
        options = [partial(_count, build, centre) for build in builders for centre in (False, True)]
        counters[peer] = max(options, key=lambda count: count(validation, tuning).sum())

    test, sizes = embedded("test")
    for (classifier, count), (queries, sample) in product(counters.items(), SAMPLERS.items()):
        start = time.perf_counter()
        correct = count(test, sample(sizes, shape, study.test.seed, TEST_EPISODES)).reshape(1, -1)
        milliseconds = 1000 * (time.perf_counter() - start) / TEST_EPISODES
        accuracy, ci95, *_ = estimate(100 * correct / (shape.way * shape.query))
        work, encoder = f"{name}-{shape.way}way-{shape.shot}shot", f"{method}; {card.trained_on}"
        yield Outcome(
            work, classifier, queries, TEST_EPISODES, accuracy, ci95, milliseconds, encoder
        )


@torch.no_grad()
def _count(
    build: Callable[[], Any], centre: bool, embeddings: Tensor, blocks: Iterable[Episodes]
) -> Integers:
    model, correct = build(), []
    for block in blocks:
        for classes, support, query, labels in zip(*block, strict=True):
            nodes = embeddings[np.concatenate([support, query])]
            nodes = F.normalize(nodes - nodes.mean(0) if centre else nodes)
            support_labels = torch.arange(len(classes)).repeat_interleave(
                len(support) // len(classes)
            )
            model.process_support_set(nodes[: len(support)], support_labels)
            correct.append((model(nodes[len(support) :]).argmax(1).numpy() == labels).sum())
    return np.array(correct)
