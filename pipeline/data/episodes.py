"""Seeded episodes, as positions of images. Episode i depends only on the seed, the shape and i."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.config import Shape

Integers = NDArray[np.int64]
BLOCK = 250  # episodes drawn together, from one generator


class Episodes(NamedTuple):
    classes: Integers  # (episodes, way)
    support: Integers  # (episodes, way · shot), class after class
    query: Integers  # (episodes, way · query)
    labels: Integers  # (episodes, way · query): which of the episode's classes each query is of


def sample_episodes(
    class_sizes: Integers, shape: Shape, seed: int, stop: int, start: int = 0
) -> Iterator[Episodes]:
    """Episodes `start` to `stop`, a block at a time."""
    starts = first_positions(class_sizes)
    labels = np.tile(np.arange(shape.way).repeat(shape.query), (BLOCK, 1))
    for first in range(start - start % BLOCK, stop, BLOCK):
        random = np.random.default_rng([seed, shape.way, shape.shot, first])
        classes = draw_distinct(random, np.full(BLOCK, len(class_sizes)), shape.way)
        members = draw_distinct(random, class_sizes[classes], shape.shot + shape.query)
        positions = starts[classes][..., None] + members
        support, query = (x.reshape(BLOCK, -1) for x in np.split(positions, [shape.shot], axis=2))
        wanted = slice(max(start - first, 0), stop - first)
        yield Episodes(classes[wanted], support[wanted], query[wanted], labels[wanted])


def first_positions(class_sizes: Integers) -> Integers:
    return np.cumsum(class_sizes) - class_sizes


def draw_distinct(random: np.random.Generator, sizes: Integers, count: int) -> Integers:
    """For each size, `count` distinct numbers below it, in random order: (*sizes.shape, count).

    This is Floyd's algorithm, whose cost does not grow with the sizes.
    """
    drawn = np.empty((count, *sizes.shape), dtype=np.int64)
    for step in range(count):
        highest = sizes - count + step
        candidate = random.integers(highest, endpoint=True)
        drawn[step] = np.where((drawn[:step] == candidate).any(0), highest, candidate)
    return random.permuted(np.moveaxis(drawn, 0, -1), axis=-1)
