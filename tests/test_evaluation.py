"""Scores, intervals and cluster quality."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist

from pipeline import config
from pipeline.data.episodes import sample_episodes
from pipeline.evaluation import generalisation
from pipeline.evaluation.clusters import cluster_quality, sample_positions
from pipeline.evaluation.statistics import estimate, pooled_difference
from pipeline.evaluation.testing import score_all
from pipeline.methods.classifiers import prototype
from tests.support import DEVICES


@pytest.mark.parametrize("device", DEVICES)
def test_batched_scoring_equals_one_episode_at_a_time(glyphs, device):
    part = glyphs("test", device)
    test = config.Test(way=[5], shot=[2], query=3, episodes=300, seed=0)
    [shape] = test.shapes
    pixels = part.images(torch.arange(len(part), device=device)).flatten(1)
    [score], confusion = score_all("prototype", prototype, pixels, part, test)

    features, correct, mistakes = pixels.cpu().numpy(), [], np.zeros((25, 25), int)
    for block in sample_episodes(part.class_sizes, shape, test.seed, test.episodes):
        for classes, support, query, labels in zip(*block, strict=True):
            given = cdist(features[query], features[support].reshape(5, 2, -1).mean(1)).argmin(1)
            correct.append((given == labels).sum())
            np.add.at(mistakes, (classes[labels], classes[given]), 1)
    assert score.correct == correct
    assert confusion.queries == mistakes.sum(1).tolist()
    np.fill_diagonal(mistakes, 0)
    assert confusion.mistakes == [(a, b, mistakes[a, b]) for a, b in np.argwhere(mistakes)]


@pytest.mark.parametrize("device", DEVICES)
def test_the_training_sample_holds_training_images_by_class(
    glyph_data, glyphs, monkeypatch, device
):
    split, images = glyph_data
    monkeypatch.setattr(generalisation, "map_inputs", lambda _: images)
    test = config.Test(way=[5, 99], shot=[2], query=3, episodes=50, seed=0)
    sample = generalisation.TrainingSample(split, test, torch.device(device))
    pixels = sample.images(torch.arange(len(sample), device=device)).flatten(1)

    whole = glyphs("train", device)
    everything = whole.images(torch.arange(len(whole), device=device)).flatten(1)
    own = everything.split(whole.class_sizes.tolist())
    for name, rows in zip(
        sample.class_names, pixels.split(sample.class_sizes.tolist()), strict=True
    ):
        assert (rows[:, None] == own[whole.class_names.index(name)]).all(2).any(1).all()

    perfect = torch.eye(68, device=device)[sample.classes(torch.arange(len(sample), device=device))]
    [score] = generalisation.score_seen("prototype", prototype, perfect, sample, test)
    assert (score.shape.way, score.accuracies.mean()) == (5, 100)  # 68 classes can't fill 99 ways


def test_intervals_are_scipys():
    values = np.random.default_rng(0).normal(90, 5, size=(3, 50))
    result = estimate(values)
    for half_width, axis in ((result.ci95, 0), (result.seed_ci95, 1)):
        interval = stats.ttest_1samp(values.mean(axis), 0).confidence_interval()
        assert (result.mean - half_width, result.mean + half_width) == pytest.approx(interval)


@pytest.mark.parametrize("seeds", [1, 5])
def test_the_interval_over_unpaired_seeds_is_scipys(seeds):
    random = np.random.default_rng(0)
    a, b = random.normal(90, 5, size=(3, 50)), random.normal(88, 5, size=(seeds, 50))
    result = pooled_difference(a, b)
    interval = stats.ttest_ind(a.mean(1), b.mean(1)).confidence_interval()
    assert result.mean + np.array([-1, 1]) * result.seed_ci95 == pytest.approx(interval)


def test_intervals_cover_the_truth_19_times_in_20():
    studies = np.random.default_rng(0).binomial(25, 0.8, size=(2000, 3, 200)) * 4.0
    estimates = [estimate(study) for study in studies]
    for width in ("ci95", "seed_ci95"):
        covered = np.mean([abs(e.mean - 80) < getattr(e, width) for e in estimates])
        assert covered == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([1.0, 1.1, 0.9], "better"),
        ([-1.0, -1.1, -0.9], "worse"),
        ([3.0, -0.5, 0.5], "no clear difference"),
        ([0.0, 0.0, 0.0], "no clear difference"),
        ([5.0], "needs more seeds"),
    ],
)
def test_a_verdict_must_hold_over_seeds(gains, verdict):
    episode_noise = np.tile([-1.0, 1.0], 500)
    assert estimate(np.array(gains)[:, None] + episode_noise).verdict == verdict


def test_cluster_quality_of_two_pairs_on_a_line():
    quality = cluster_quality(np.float32([[[0], [1]], [[10], [11]]]))
    assert quality.distance_ratio == pytest.approx(1 / 10)
    assert quality.silhouette == pytest.approx((9.5 / 10.5 + 8.5 / 9.5) / 2)


def test_the_cluster_sample_keeps_classes_apart():
    sizes = np.array([5, 9, 7])
    classes, positions = sample_positions(sizes, seed=0)
    assert len(np.unique(positions)) == 15
    assert (np.arange(3).repeat(sizes)[positions] == classes[:, None]).all()
