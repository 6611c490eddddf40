"""Means and their 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: float
    ci95: float  # over episodes: the noise of sampling them, for these trained models
    seed_std: float  # this and the next are NaN for a single seed
    seed_ci95: float  # over training seeds: what another training might give

    @property
    def verdict(self) -> str:
        """Of a paired difference. It must stand clear of both kinds of noise."""
        if np.isnan(self.seed_ci95):
            return "needs more seeds"
        if abs(self.mean) <= max(self.ci95, self.seed_ci95):
            return "no clear difference"
        return "better" if self.mean > 0 else "worse"


def estimate(values: NDArray[np.float64]) -> Estimate:
    """Summarise accuracies, or differences paired by seed and episode: (seeds, episodes)."""
    by_episode, by_seed = values.mean(0), values.mean(1)
    return Estimate(float(values.mean()), _ci95(by_episode), _std(by_seed), _ci95(by_seed))


def pooled_difference(a: NDArray[np.float64], b: NDArray[np.float64]) -> Estimate:
    """a − b on the same episodes, with seeds that can't be paired.

    The two are taken to vary alike over seeds, so one side may have a single seed.
    """
    freedom = len(a) + len(b) - 2
    variance = sum(len(side) * side.mean(1).var() for side in (a, b)) / freedom
    seed_ci95 = stdtrit(freedom, 0.975) * np.sqrt(variance * (1 / len(a) + 1 / len(b)))
    return estimate((a.mean(0) - b.mean(0))[None])._replace(seed_ci95=float(seed_ci95))


def unpaired_difference(a: Estimate, a_seeds: int, b: Estimate, b_seeds: int) -> Estimate:
    """a − b from their summaries alone, with Welch's interval over seeds.

    Shared episodes make the two vary together, so the interval over episodes errs on the wide side.
    """
    variances = np.array([a.seed_std**2 / a_seeds, b.seed_std**2 / b_seeds])
    seed_ci95 = variances.sum()  # NaN or zero, unless:
    if variances.sum() > 0:
        freedom = variances.sum() ** 2 / (variances**2 / [a_seeds - 1, b_seeds - 1]).sum()
        seed_ci95 = stdtrit(freedom, 0.975) * np.sqrt(variances.sum())
    return Estimate(a.mean - b.mean, float(np.hypot(a.ci95, b.ci95)), np.nan, float(seed_ci95))


def _std(values: NDArray[np.float64]) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else np.nan


def _ci95(values: NDArray[np.float64]) -> float:
    """Half the width of Student's interval."""
    return float(stdtrit(len(values) - 1, 0.975) * _std(values) / np.sqrt(len(values)))
