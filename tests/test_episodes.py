"""Splits, episodes and the images that they address."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import chisquare, dirichlet_multinomial

from pipeline.config import RandomSplit, Shape
from pipeline.data.episodes import Episodes, draw_distinct, sample_episodes
from pipeline.data.imbalance import sample_imbalanced
from pipeline.data.sources import SOURCES
from pipeline.data.splits import split_classes
from tests.support import DEVICES, dataset


def joined(blocks):
    return Episodes(*map(np.concatenate, zip(*blocks, strict=True)))


def sampled(sizes, shape, seed, stop, start=0):
    return joined(sample_episodes(sizes, shape, seed, stop, start))


def omniglot_split(seed):
    split = RandomSplit(seed=seed, train=1000, validation=200)
    return split_classes("omniglot", SOURCES["omniglot"], dataset(split))


@pytest.mark.parametrize("seed", range(3))
def test_omniglot_splits_are_disjoint_seeded_and_of_the_thesiss_sizes(seed):
    parts = omniglot_split(seed)
    assert [len(classes) for classes in parts.values()] == [1000, 200, 423]
    assert len(set().union(*parts.values())) == 1623
    assert parts == omniglot_split(seed) != omniglot_split(seed + 1)


@pytest.mark.parametrize("seed", range(10))
def test_any_split_parts_the_classes_whatever_order_they_are_found_in(seed):
    random = np.random.default_rng(seed)
    train, validation, test = random.integers(1, 30, size=3).tolist()
    names = [f"class {number}" for number in range(train + validation + test)]
    plan = dataset(RandomSplit(seed=seed, train=train, validation=validation))
    parts, again = (
        split_classes("", replace(SOURCES["glyphs"], class_sizes=dict.fromkeys(order, 5)), plan)
        for order in (names, random.permutation(names).tolist())
    )
    assert parts == again
    assert [len(classes) for classes in parts.values()] == [train, validation, test]
    assert set().union(*parts.values()) == set(names)


def test_mini_imagenet_has_the_published_split():
    parts = SOURCES["mini_imagenet"].given_split
    assert [len(classes) for classes in parts.values()] == [64, 16, 20]
    assert len(set().union(*parts.values())) == 100


@pytest.mark.parametrize("seed", range(10))
def test_an_episode_has_distinct_classes_and_images_rightly_labelled(seed):
    random = np.random.default_rng(seed)
    way, shot, query = random.integers([2, 1, 1], 7).tolist()
    sizes = random.integers(shot + query, 20, size=way + random.integers(5))
    class_of = np.arange(len(sizes)).repeat(sizes)
    episodes = sampled(sizes, Shape(way=way, shot=shot, query=query), seed, 300)

    assert len(episodes.classes) == 300
    for classes, support, queries, labels in zip(*episodes, strict=True):
        assert len(set(classes)) == way
        assert len({*support, *queries}) == way * (shot + query)
        assert class_of[support].tolist() == classes.repeat(shot).tolist()
        assert class_of[queries].tolist() == classes[labels].tolist()


def test_an_episode_is_the_same_however_the_run_is_cut():
    sizes, shape = np.full(30, 10), Shape(way=5, shot=2, query=3)
    whole, cut = sampled(sizes, shape, 0, 900), sampled(sizes, shape, 0, 620, start=240)
    assert all(np.array_equal(a[240:620], b) for a, b in zip(whole, cut, strict=True))
    assert not np.array_equal(whole.support, sampled(sizes, shape, 1, 900).support)


def test_every_ordered_draw_is_as_likely():
    draws = draw_distinct(np.random.default_rng(0), np.full(30_000, 5), 3)
    _, counts = np.unique(draws, axis=0, return_counts=True)
    assert len(counts) == 5 * 4 * 3
    assert chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("device", DEVICES)
def test_quarter_turns_are_new_classes_of_the_same_part(glyphs, device):
    upright, turned = glyphs("test", device), glyphs("test", device, quarter_turns=True)
    positions = torch.arange(len(upright), device=device)

    assert len(set(turned.class_names)) == 4 * len(upright.class_names)
    assert turned.class_names[-1] == f"{upright.class_names[-1]} turned 270°"
    for turn in range(4):
        expected = upright.images(positions).rot90(turn, dims=(2, 3))
        assert torch.equal(turned.images(positions + turn * len(upright)), expected)


@pytest.mark.parametrize("seed", range(10))
def test_uneven_queries_share_the_support_and_never_overlap_it(seed):
    random = np.random.default_rng(seed)
    way, shot, query = random.integers([2, 1, 1], 7).tolist()
    sizes = random.integers(shot + query, shot + query + 1 + 2 * seed, size=way + 3)
    class_of, shape = np.arange(len(sizes)).repeat(sizes), Shape(way=way, shot=shot, query=query)
    uneven = joined(sample_imbalanced(sizes, shape, seed, 300))

    assert np.array_equal(uneven.support, sampled(sizes, shape, seed, 300).support)
    assert np.array_equal(uneven.query[:7], joined(sample_imbalanced(sizes, shape, seed, 7)).query)
    for classes, support, queries, labels in zip(*uneven, strict=True):
        assert len({*support, *queries}) == shape.images
        assert class_of[queries].tolist() == classes[labels].tolist()


def test_uneven_queries_follow_dirichlet_2():
    uneven = joined(sample_imbalanced(np.full(9, 600), Shape(way=5, shot=1, query=15), 0, 4000))
    counts = (uneven.labels[..., None] == np.arange(5)).sum(1)
    assert counts.var() == pytest.approx(dirichlet_multinomial([2] * 5, 75).var()[0], rel=0.05)
