"""Episodes whose classes have uneven numbers of queries, as real batches do."""

from collections.abc import Iterator

import numpy as np

from pipeline.config import Shape
from pipeline.data.episodes import (
    BLOCK,
    Episodes,
    Integers,
    draw_distinct,
    first_positions,
    sample_episodes,
)

CONCENTRATION = 2  # of the Dirichlet distribution, as in Veilleux et al. (2021)


def sample_imbalanced(
    class_sizes: Integers, shape: Shape, seed: int, stop: int
) -> Iterator[Episodes]:
    """The classes and support of `sample_episodes`, with as many queries shared out unevenly."""
    starts = first_positions(class_sizes)
    whole_blocks = sample_episodes(class_sizes, shape, seed, -(-stop // BLOCK) * BLOCK)
    for first, block in zip(range(0, stop, BLOCK), whole_blocks, strict=True):
        random = np.random.default_rng([seed, shape.way, shape.shot, first, CONCENTRATION])
        spare = class_sizes[block.classes] - shape.shot
        counts = _share_out(random, shape.way * shape.query, spare)
        labels = np.tile(np.arange(shape.way), BLOCK).repeat(counts.ravel()).reshape(BLOCK, -1)

        # Count among the images that the support leaves, then step over the support's.
        query = _draw_counts(random, spare, counts) + starts[block.classes].repeat(counts.ravel())
        for taken in np.sort(block.support.reshape(-1, shape.shot)).T:
            query += query >= taken.repeat(counts.ravel())
        uneven = block._replace(query=query.reshape(BLOCK, -1), labels=labels)
        yield Episodes(*(field[: stop - first] for field in uneven))


def _share_out(random: np.random.Generator, total: int, most: Integers) -> Integers:
    """Counts in Dirichlet proportions. What a class has no images for goes to the others."""
    proportions = random.dirichlet(np.full(most.shape[1], CONCENTRATION), len(most))
    counts = np.zeros_like(most)
    while (left := total - counts.sum(1)).any():
        open_shares = proportions * (counts < most) + (left == 0)[:, None]
        drawn = random.multinomial(left, open_shares / open_shares.sum(1, keepdims=True))
        counts = np.minimum(counts + drawn, most)
    return counts


def _draw_counts(random: np.random.Generator, sizes: Integers, counts: Integers) -> Integers:
    """For each size, its count of distinct numbers below it, all in one row."""
    drawn = np.empty(counts.sum(), dtype=np.int64)
    for count in np.unique(counts[counts > 0]):
        chosen = counts == count
        drawn[chosen.repeat(counts.ravel())] = draw_distinct(random, sizes[chosen], count).ravel()
    return drawn
