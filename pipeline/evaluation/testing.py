"""Scoring a model's embeddings on a study's test episodes."""

import numpy as np
from torch import Tensor, nn

from pipeline.config import Shape, Test
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.evaluation.results import Confusion, Score
from pipeline.evaluation.scoring import Classifier, count_correct, own_classifier, predict
from pipeline.methods.classifiers import classifier_of
from pipeline.methods.method import Method


def inductive_classifier(method: Method, network: nn.Module) -> Classifier:
    return classifier_of(method) or own_classifier(method, network)


def hardest(test: Test) -> Shape:
    return Shape(way=max(test.way), shot=min(test.shot), query=test.query)


def score_all(
    name: str, classifier: Classifier, embeddings: Tensor, part: Part, test: Test
) -> tuple[list[Score], Confusion]:
    """A score for each setting, and which classes the hardest setting confuses."""
    scores = []
    for shape in test.shapes:
        if shape == hardest(test):
            correct, confusion = _with_confusion(classifier, embeddings, part, shape, test)
        else:
            episodes = sample_episodes(part.class_sizes, shape, test.seed, test.episodes)
            correct = count_correct(classifier, embeddings, episodes).tolist()
        scores.append(Score(classifier=name, shape=shape, correct=correct))
    return scores, confusion


def _with_confusion(
    classifier: Classifier, embeddings: Tensor, part: Part, shape: Shape, test: Test
) -> tuple[list[int], Confusion]:
    classes, correct, mistakes = len(part.class_sizes), [], []
    queries = np.zeros_like(part.class_sizes)
    episodes = sample_episodes(part.class_sizes, shape, test.seed, test.episodes)
    for block, labels in predict(classifier, embeddings, episodes):
        true, given = (np.take_along_axis(block.classes, x, axis=1) for x in (block.labels, labels))
        correct += (true == given).sum(1).tolist()
        queries += np.bincount(true.ravel(), minlength=classes)
        mistakes.append((true * classes + given)[true != given])
    pairs, counts = np.unique(np.concatenate(mistakes), return_counts=True)
    columns = (column.tolist() for column in (*np.divmod(pairs, classes), counts))
    return correct, Confusion(
        shape=shape,
        class_names=part.class_names,
        queries=queries.tolist(),
        mistakes=list(zip(*columns, strict=True)),
    )
