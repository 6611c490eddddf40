"""The pages that a reviewer reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.config import Training
from pipeline.data.splits import Split
from pipeline.reporting import markdown, tables
from pipeline.reporting.tables import Results, with_setting

_MOST_DUPLICATES = 20


def study_page(study: str, results: Results, graphs: pd.DataFrame, split: Split) -> str:
    first = next(iter(results.values()))
    recipe, accuracy = first[0].training.recipe, tables.accuracy_table(results)
    return markdown.render(
        "study.md",
        study=study,
        recipe=recipe,
        runtimes=sorted({run.training.recipe.runtime for runs in results.values() for run in runs}),
        seeds=[run.training.recipe.seed for run in first],
        test=first[0].test,
        split=split,
        accuracy=_accuracy(accuracy),
        published=_published(split, recipe.train, accuracy),
        differences=_differences(tables.difference_table(results)),
        graphs=_graphs(graphs),
        models=_models(results),
        confusion_shape=first[0].confusion.shape,
        confusions=_confusions(results),
        parts=_parts(split),
        class_sizes=_class_sizes(split),
        duplicates=_duplicates(split)[:_MOST_DUPLICATES],
    )


def overview_page(
    studies: Mapping[str, pd.DataFrame],
    baselines: Mapping[str, pd.DataFrame],
    best: Mapping[str, pd.DataFrame],
    ablated: list[str],
    pretrained: list[str],
    not_run: list[str],
) -> str:
    return markdown.render(
        "overview.md",
        studies=[_section(name, table) for name, table in studies.items()],
        pretrained=pretrained,
        baselines=_baselines(baselines),
        best=[_section(name, table) for name, table in best.items()],
        ablated=ablated,
        not_run=not_run,
    )


def _section(name: str, table: pd.DataFrame) -> dict[str, Any]:
    return {
        "name": name,
        "first": table.iloc[0],
        "inductive": _accuracy(table[~table.transductive]),
        "transductive_episodes": table.episodes.min(),
        "transductive": _accuracy(table[table.transductive]),
    }


def _baselines(baselines: Mapping[str, pd.DataFrame]) -> str:
    rows = [
        {
            "row": f"[{name}](baselines/{name}.csv)" + ", transductive" * row.transductive,
            "study": row.study,
            "schedule": row.schedule + "; **shortened**" * row.shortened,
            "test": f"{row.episodes:,} × {row.setting}",
            "accuracy": _accuracy_cell(row),
            "lead": ""
            if pd.isna(row.lead)
            else f"{row.against} {row.lead:+z.2f} ± {row.lead_ci95:.2f}",
            "verdict": row.verdict,
        }
        for name, table in baselines.items()
        for row in with_setting(table).itertuples()
    ]
    return markdown.table(pd.DataFrame(rows), ["accuracy", "lead"]) if rows else ""


def _accuracy_cell(row: Any) -> str:
    return f"{row.accuracy:.2f} ± {row.ci95:.2f}" + f" ({row.seed_std:.2f})" * (row.seeds > 1)


def _accuracy(table: pd.DataFrame, rows: Sequence[str] = ("method", "classifier")) -> str:
    cells = [_accuracy_cell(row) for row in table.itertuples()]
    return markdown.wide(with_setting(table), list(rows), cells) if cells else ""


def _graphs(table: pd.DataFrame) -> dict[str, Any]:
    if table.empty:
        return {}
    relation = table[table.classifier == "relation"]
    gains = pd.concat(
        relation.assign(
            **{"relation over": name},
            difference=relation[f"over_{name}"],
            **{
                field: relation[f"over_{name}_{field}"]
                for field in ("ci95", "seed_ci95", "verdict")
            },
        )
        for name in ("inductive", "spreading")
    )
    cells = [_difference_cell(row) for row in gains.itertuples()]
    return {
        "episodes": table.episodes[0],
        "accuracy": _accuracy(table, ["method", "queries", "classifier"]),
        "gains": markdown.wide(with_setting(gains), ["relation over", "method", "queries"], cells),
    }


def _published(split: Split, training: Training, accuracy: pd.DataFrame) -> str:
    rows = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=str, na_filter=False)
    rows = rows[(rows.dataset == split.title) & rows.trained_on.isin(["", str(training)])]
    ours = with_setting(accuracy)
    settings = [name for name in ours.setting.unique() if name in rows and rows[name].any()]
    if not settings or split.index.preprocessing.backbone:
        return ""
    spread = ours.pivot_table("accuracy", "method", "setting", sort=False).map("{:.2f}".format)
    both = pd.concat([spread.assign(name=spread.index, source="**this study**"), rows])
    return markdown.table(both[["name", *settings, "source"]], right=settings)


def _differences(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    cells = [_difference_cell(row) for row in table.itertuples()]
    return markdown.wide(with_setting(table), ["method", "baseline"], cells)


def _difference_cell(row: Any) -> str:
    cell = f"{row.difference:+z.2f} ± {row.ci95:.2f}" + f" [{row.seed_ci95:.2f}]" * (row.seeds > 1)
    return f"**{cell}**" if row.verdict in ("better", "worse") else cell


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
            "silhouette": f"{models.silhouette.mean():.3f}",
            "distance ratio": f"{models.distance_ratio.mean():.3f}",
        }
        for method, models in tables.model_table(results).groupby("method", sort=False)
    ]
    return markdown.table(pd.DataFrame(rows), ["validation", "silhouette", "distance ratio"])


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
