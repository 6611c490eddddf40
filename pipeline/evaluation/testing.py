"""Scoring a model's embeddings on a study's test episodes."""

from collections import Counter

import numpy as np
from torch import Tensor

from pipeline.config import Shape, Test
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.evaluation.results import Confusion, Score
from pipeline.evaluation.scoring import Classifier, predict


def score_with_confusion(
    name: str, classifier: Classifier, embeddings: Tensor, part: Part, shape: Shape, test: Test
) -> tuple[Score, Confusion]:
    correct: list[int] = []
    queries = np.zeros_like(part.class_sizes)
    mistakes: Counter[tuple[int, int]] = Counter()
    episodes = sample_episodes(part.class_sizes, shape, test.seed, test.episodes)
    for block, labels in predict(classifier, embeddings, episodes):
        true, given = (np.take_along_axis(block.classes, x, axis=1) for x in (block.labels, labels))
        wrong = true != given
        correct += (~wrong).sum(1).tolist()
        queries += np.bincount(true.ravel(), minlength=len(queries))
        mistakes.update(zip(true[wrong].tolist(), given[wrong].tolist(), strict=True))
    return Score(classifier=name, shape=shape, correct=correct), Confusion(
        shape=shape,
        class_names=part.class_names,
        queries=queries.tolist(),
        mistakes=[(*pair, count) for pair, count in sorted(mistakes.items())],
    )
