"""A study's own page."""

from typing import Any

import pandas as pd

from pipeline.data.splits import Split
from pipeline.reporting import cells, markdown, tables
from pipeline.reporting.effects import LEVEL, gaps, late_progress
from pipeline.reporting.graph_table import relation_gains
from pipeline.reporting.published import beside_published
from pipeline.reporting.tables import Results, with_setting

_MOST_DUPLICATES = 20


def study_page(study: str, results: Results, graphs: pd.DataFrame, split: Split) -> str:
    first = next(iter(results.values()))
    recipes = {method: runs[0].training.recipe for method, runs in results.items()}
    recipe = min(recipes.values(), key=lambda recipe: recipe.train.episodes)
    accuracy = tables.accuracy_table(results)
    return markdown.render(
        "study.md",
        study=study,
        recipe=recipe,
        longer=[other for other in recipes.values() if other.train != recipe.train],
        runtimes=sorted({run.training.recipe.runtime for runs in results.values() for run in runs}),
        seeds=[run.training.recipe.seed for run in first],
        test=first[0].test,
        split=split,
        accuracy=cells.accuracies(accuracy),
        published=_published(split, accuracy),
        differences=_differences(tables.difference_table(results)),
        graphs=_graphs(graphs),
        gaps=_gaps(results),
        models=_models(results),
        level=LEVEL,
        confusion_shape=first[0].confusion.shape,
        confusions=_confusions(results),
        parts=_parts(split),
        class_sizes=_class_sizes(split),
        duplicates=_duplicates(split)[:_MOST_DUPLICATES],
    )


def _graphs(table: pd.DataFrame) -> dict[str, Any]:
    if table.empty:
        return {}
    gains = relation_gains(table).rename(columns={"control": "relation over"})
    texts = [cells.difference(row) for row in gains.itertuples()]
    return {
        "episodes": table.episodes[0],
        "accuracy": cells.accuracies(table, ["method", "queries", "classifier"]),
        "gains": markdown.wide(with_setting(gains), ["relation over", "method", "queries"], texts),
    }


def _published(split: Split, accuracy: pd.DataFrame) -> str:
    if split.index.preprocessing.backbone:
        return ""
    ours = accuracy.assign(source="**this study**", cell=accuracy.accuracy.map("{:.2f}".format))
    return beside_published(split.title, ours)


def _differences(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    texts = [cells.difference(row) for row in table.itertuples()]
    return markdown.wide(with_setting(table), ["method", "baseline"], texts)


def _gaps(results: Results) -> str:
    rows = [
        (method, setting, f"{values.mean():+z.2f}")
        for method, runs in results.items()
        for setting, values in gaps(runs).items()
    ]
    table = pd.DataFrame(rows, columns=["method", "setting", "gap"])
    return markdown.wide(table, ["method"], list(table.gap)) if rows else ""


def _models(results: Results) -> str:
    rows = [
        {
            "method": method,
            "settings": ", ".join(
                f"{key} {value:g}"
                for key, value in results[method][0].training.recipe.settings.items()
            ),
            "checkpoints kept": ", ".join(map(str, models.chosen_episode)),
            "validation": f"{models.validation_accuracy.mean():.2f}",
            "late progress": f"{late_progress(results[method]):.1f}%",
            "silhouette": f"{models.silhouette.mean():.3f}",
            "distance ratio": f"{models.distance_ratio.mean():.3f}",
        }
        for method, models in tables.model_table(results).groupby("method", sort=False)
    ]
    return markdown.table(pd.DataFrame(rows), right=list(rows[0])[3:])


def _confusions(results: Results) -> str:
    rows = [
        (method, markdown.escape(row.name), f"{row.errors:.1f}%", markdown.escape(row.taken_for))
        for method, runs in results.items()
        for row in tables.confusion_table(runs).itertuples()
    ]
    columns = ["method", "class", "errors", "most often taken for"]
    return markdown.table(pd.DataFrame(rows, columns=columns), ["errors"])


def _parts(split: Split) -> str:
    rows = []
    for part, classes in split.classes.items():
        sizes = [split.index.class_sizes[name] for name in classes]
        span = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
        rows.append((part, f"{len(sizes):,}", f"{sum(sizes):,}", span))
    columns = ["part", "classes", "images", "images a class"]
    return markdown.table(pd.DataFrame(rows, columns=columns), columns[1:])


def _class_sizes(split: Split) -> str:
    """Smallest first, where they differ."""
    sizes = split.index.class_sizes
    if len(set(sizes.values())) == 1:
        return ""
    rows = [
        (markdown.escape(c), part, sizes[c])
        for part, classes in split.classes.items()
        for c in classes
    ]
    rows.sort(key=lambda row: row[2])
    return markdown.table(pd.DataFrame(rows, columns=["class", "part", "images"]), ["images"])


def _duplicates(split: Split) -> list[str]:
    """Those that cross the split come first."""
    part_of = {name: part for part, classes in split.classes.items() for name in classes}
    groups = sorted(split.index.duplicates, key=lambda g: -len({part_of[c] for c, _ in g}))
    return [" = ".join(f"{c}/{file} ({part_of[c]})" for c, file in group) for group in groups]
