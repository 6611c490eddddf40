"""How tight and how far apart the test classes lie, measured on the embeddings themselves."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances, silhouette_score

from pipeline.data.episodes import Integers, draw_distinct, first_positions
from pipeline.evaluation.results import ClusterQuality

Floats = NDArray[np.float32]


def sample_positions(
    class_sizes: Integers, seed: int, most_classes: int = 100, most_images: int = 2000
) -> tuple[Integers, Integers]:
    """Some classes, in random order, and as many images of each: (classes, samples)."""
    random = np.random.default_rng(seed)
    classes = random.permutation(len(class_sizes))[:most_classes]
    samples = min(class_sizes[classes].min(), most_images // len(classes))
    members = draw_distinct(random, class_sizes[classes], samples)
    return classes, first_positions(class_sizes)[classes, None] + members


def pair_distances(sample: Floats) -> tuple[Floats, Floats]:
    """The same-class and the other-class distances in a sample (classes, samples, features)."""
    distances, labels = _distances_and_labels(sample)
    same = labels[:, None] == labels
    return distances[np.triu(same, 1)], distances[np.triu(~same, 1)]


def cluster_quality(sample: Floats) -> ClusterQuality:
    within, between = pair_distances(sample)
    return ClusterQuality(
        silhouette=float(silhouette_score(*_distances_and_labels(sample), metric="precomputed")),
        distance_ratio=float(within.mean() / between.mean()) if between.any() else 1.0,
    )


def _distances_and_labels(sample: Floats) -> tuple[Floats, Integers]:
    classes, samples, features = sample.shape
    return pairwise_distances(sample.reshape(-1, features)), np.arange(classes).repeat(samples)
