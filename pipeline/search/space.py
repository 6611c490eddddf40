"""The settings to try, spread evenly over their ranges."""

from collections.abc import Mapping

import numpy as np
from scipy.stats.qmc import LatinHypercube


def candidates(
    ranges: Mapping[str, tuple[float, float]], count: int, seed: int
) -> list[dict[str, float]]:
    """A Latin hypercube on log scales: each setting takes `count` values, each in one trial.

    With nothing to vary there is one candidate.
    """
    fixed = {name: low for name, (low, _) in ranges.items()}
    varied = sorted(name for name, (low, high) in ranges.items() if low < high)
    if not varied:
        return [fixed]
    design = LatinHypercube(len(varied), scramble=False, optimization="random-cd", seed=seed)
    low, high = np.array([ranges[name] for name in varied]).T
    rounded = np.vectorize(lambda value: float(f"{value:.3g}"))  # to be typed and read
    points = rounded(low * (high / low) ** design.random(count)).clip(low, high)
    return [
        fixed | dict(zip(varied, row, strict=True)) for row in np.unique(points, axis=0).tolist()
    ]
