"""A study's evidence on the thesis's claims: paired differences, and what might bias each."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.config import Training
from pipeline.evaluation.results import Result
from pipeline.evaluation.statistics import estimate
from pipeline.reporting import tables
from pipeline.reporting.graph_table import relation_gains
from pipeline.reporting.tables import Results

COLUMNS = [
    *("measure", "method", "baseline", "setting", "seeds", "difference", "ci95", "seed_ci95"),
    *("method_handicap", "baseline_handicap", "schedule", "data"),
]
_RIVALS = {"pn_m": ("pn", "pn_unit", "mn", "mn_m"), "mn_m": ("mn", "pn_unit")}
LEVEL = 3  # a training has levelled off if its late progress is under this percentage


def effect_table(results: Results, graphs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame([*_margin_effects(results), *_graph_effects(graphs)], columns=COLUMNS)


def late_progress(runs: Sequence[Result]) -> float:
    """The percentage of the validation errors that the last stretch of training removed."""
    before, after = 0.0, 0.0
    for run in runs:
        curve, start = run.training.curve, _last_stretch_start(run.training.recipe.train)
        before += min((100 - p.accuracy for p in curve if p.episode <= start), default=100)
        after += min(100 - point.accuracy for point in curve)
    return 100 * (1 - after / before) if before else 0


def _last_stretch_start(train: Training) -> float:
    # Accuracy steps up at each halving of the rate, so a quarter without one only looks level.
    halvings = range(0, train.episodes, train.halve_every or train.episodes)[1:]
    return min([0.75 * train.episodes, *halvings[-1:]])


def gaps(runs: Sequence[Result]) -> dict[str, NDArray[np.float64]]:
    """For each setting, accuracy on training classes less that on test classes."""
    return {
        str(score.shape): np.stack([run.seen[place].accuracies for run in runs])
        - tables.accuracies(runs, score.shape)
        for place, score in enumerate(runs[0].seen)
    }


def _measures(runs: Sequence[Result]) -> dict[tuple[str, str], NDArray[np.float64]]:
    """By measure and setting: (seeds, episodes). The clusters have no setting and one value."""
    clusters = pd.DataFrame(dict(run.clusters or {}) for run in runs)
    return (
        {("accuracy", str(shape)): tables.accuracies(runs, shape) for shape in runs[0].test.shapes}
        | {("gap", setting): values for setting, values in gaps(runs).items()}
        | {(name, ""): clusters[[name]].to_numpy() for name in clusters}
    )


def _margin_effects(results: Results) -> Iterator[dict[str, Any]]:
    measures = {method: _measures(runs) for method, runs in results.items()}
    handicaps = {
        method: "still improving" * (late_progress(runs) >= LEVEL)
        for method, runs in results.items()
    }
    for method in (name for name in _RIVALS if name in results):
        for baseline in (name for name in _RIVALS[method] if name in results):
            ours, theirs = measures[method], measures[baseline]
            for measure, setting in (key for key in ours if key in theirs):
                values = ours[measure, setting] - theirs[measure, setting]
                effect = estimate(values)
                yield (
                    {"measure": measure, "method": method, "baseline": baseline}
                    | {"setting": setting, "seeds": len(values), "difference": effect.mean}
                    | {"ci95": effect.ci95, "seed_ci95": effect.seed_ci95}
                    | {"method_handicap": handicaps[method]}
                    | {"baseline_handicap": handicaps[baseline]}
                    | tables.provenance(results[method][0].training.recipe)
                )


def _graph_effects(graphs: pd.DataFrame) -> list[dict[str, Any]]:
    """Both sides use one model, so its training favours neither."""
    if graphs.empty:
        return []
    gains = tables.with_setting(relation_gains(graphs))
    return gains.assign(
        measure=gains.queries + " accuracy",
        method=gains.method + " + relation",
        baseline=gains.method + gains.control.map({"inductive": "", "spreading": " + spreading"}),
    ).to_dict("records")
