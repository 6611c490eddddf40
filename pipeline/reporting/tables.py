"""A study's results as tables, in a stable order."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.config import Shape
from pipeline.evaluation.results import Result, metric_name
from pipeline.evaluation.statistics import estimate, pooled_difference
from pipeline.records import Recipe, kept_point

Results = Mapping[str, Sequence[Result]]  # for each method, one result a seed
_MOST_CONFUSED = 5
_LEAD = ("lead", "lead_ci95", "lead_seed_ci95")


def accuracy_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "classifier": score.classifier,
            **summarise(score.shape, accuracies(runs, score.shape)),
            "transductive": runs[0].transductive,
            **provenance(runs[0].training.recipe),
        }
        for method, runs in results.items()
        for score in runs[0].scores
    )


def difference_table(results: Results) -> pd.DataFrame:
    """Each method against its baselines, on the same seeds and the same episodes."""
    rows = []
    for method, runs in results.items():
        for baseline in (name for name in runs[0].baselines if name in results):
            for shape in runs[0].test.shapes:
                gains = accuracies(runs, shape) - accuracies(results[baseline], shape)
                rows.append(
                    {"method": method, "baseline": baseline}
                    | summarise(shape, gains, "difference")
                    | {"verdict": estimate(gains).verdict}
                    | provenance(runs[0].training.recipe)
                )
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["method", "baseline"])


def baseline_table(
    runs: Sequence[Result], rivals: Sequence[Result], shortened: bool
) -> pd.DataFrame:
    """A baseline's accuracy, and a main method's lead over it on the episodes that both have."""
    table = accuracy_table({runs[0].training.recipe.method: runs})
    leads = []
    for shape in runs[0].test.shapes:
        lead: dict[str, Any] = dict.fromkeys(_LEAD, np.nan) | {"verdict": "not compared"}
        if shape in rivals[0].test.shapes:
            ours, theirs = accuracies(rivals, shape), accuracies(runs, shape)
            ours, theirs = ours[:, : theirs.shape[1]], theirs[:, : ours.shape[1]]
            paired = len(ours) == len(theirs)
            gain = estimate(ours - theirs) if paired else pooled_difference(ours, theirs)
            verdict = "not counted: shortened" if shortened and gain.mean > 0 else gain.verdict
            lead = dict(zip(_LEAD, (gain.mean, gain.ci95, gain.seed_ci95), strict=True))
            lead["verdict"] = verdict
        leads.append({"shortened": shortened, "against": rivals[0].training.recipe.method} | lead)
    return table.join(pd.DataFrame(leads))


def model_table(results: Results) -> pd.DataFrame:
    """One row for each trained model."""
    return pd.DataFrame(
        {
            "method": method,
            "seed": run.training.recipe.seed,
            "chosen_episode": kept_point(run.training.curve).episode,
            "validation_accuracy": kept_point(run.training.curve).accuracy,
            **dict(run.clusters or {}),
            **provenance(run.training.recipe),
        }
        for method, runs in results.items()
        for run in runs
    )


def curve_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": method, "seed": run.training.recipe.seed, **point.model_dump()}
        for method, runs in results.items()
        for run in runs
        for point in run.training.curve
    ).rename(columns={"accuracy": "validation_accuracy"})


def confusion_table(runs: Sequence[Result]) -> pd.DataFrame:
    """The classes with the highest error rates, over all seeds, and what each is taken for."""
    names = runs[0].confusion.class_names
    queries = np.sum([run.confusion.queries for run in runs], axis=0)
    taken_for: dict[int, Counter[int]] = {}
    for run in runs:
        for true, given, count in run.confusion.mistakes:
            taken_for.setdefault(true, Counter())[given] += count
    rows = [
        (names[true], 100 * given.total() / queries[true], names[given.most_common(1)[0][0]])
        for true, given in taken_for.items()
    ]
    rows.sort(key=lambda row: (-row[1], row[0]))
    return pd.DataFrame(rows[:_MOST_CONFUSED], columns=["name", "errors", "taken_for"])


def summarise(shape: Shape, values: NDArray[np.float64], name: str = "accuracy") -> dict[str, Any]:
    seeds, episodes = values.shape
    summary = estimate(values)._asdict()
    counts = {"way": shape.way, "shot": shape.shot, "seeds": seeds, "episodes": episodes}
    return counts | {name: summary.pop("mean")} | summary


def provenance(recipe: Recipe) -> dict[str, str]:
    schedule = f"{recipe.train.episodes} episodes of {recipe.train}; {recipe.runtime}"
    return {"schedule": schedule, "data": recipe.data}


def training_settings(table: pd.DataFrame) -> pd.Series:
    """The way and shot in each row's schedule."""
    return table.schedule.str.extract(r"(\d+-way \d+-shot)", expand=False)


def schedules(table: pd.DataFrame) -> str:
    """An accuracy table's schedule. If it has several, each names its methods."""
    groups = table.groupby("schedule", sort=False).method.unique()
    return " and ".join(
        schedule + f" ({', '.join(methods)})" * (len(groups) > 1)
        for schedule, methods in groups.items()
    )


def with_setting(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a column that names each row's way and shot."""
    settings = [f"{row.way}-way {row.shot}-shot" for row in table.itertuples()]
    return table.assign(setting=settings)


def to_csv(table: pd.DataFrame, decimals: int = 2) -> str:
    return table.to_csv(index=False, float_format=f"{{:z.{decimals}f}}".format, lineterminator="\n")


def to_metrics(table: pd.DataFrame, beside: str = "") -> str:
    """An accuracy table as JSON for `dvc metrics`."""
    # The overview depends on these files, so they must change with the table and its `beside`.
    digest = hashlib.sha256((to_csv(table) + beside).encode()).hexdigest()[:12]
    metrics = {"data": table.data[0], "schedule": schedules(table), "table": digest}
    for row in table.itertuples():
        name = f"{row.method}+{row.classifier}" if row.transductive else row.method
        metrics.setdefault(name, {})[metric_name(row.way, row.shot)] = round(row.accuracy, 2)
    return json.dumps(metrics, indent=2, ensure_ascii=False)


def accuracies(runs: Sequence[Result], shape: Shape) -> NDArray[np.float64]:
    return np.stack([s.accuracies for run in runs for s in run.scores if s.shape == shape])
