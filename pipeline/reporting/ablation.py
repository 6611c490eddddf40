"""`best` on validation classes: beside the thesis's methods, and with each part changed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
import yaml

from pipeline.config import BEST, WHOLE, Ablation
from pipeline.records import Recipe, TrainingRecord
from pipeline.reporting import markdown
from pipeline.reporting.canvas import colours, label_log_axis, panels
from pipeline.reporting.cells import spread
from pipeline.reporting.tables import provenance

# By kind, "full" or "ablation", and by name: a record for each seed.
Records = Mapping[str, Mapping[str, Sequence[TrainingRecord]]]
_RUN = ["kind", "name"]


def pace_table(records: Records, image_size: int) -> pd.DataFrame:
    """Every validation, with the training work until then as a percentage of all of `pn`'s.

    Work is the pixels that went through the network: unlike a time, it repeats exactly.
    """

    def pixels(recipe: Recipe, episodes: int) -> int:
        return episodes * recipe.train.images * recipe.settings.get("size", image_size) ** 2

    plain = records["full"]["pn"][0].recipe
    return pd.DataFrame(
        {
            "kind": kind,
            "name": name,
            "seed": record.recipe.seed,
            "work": 100
            * pixels(record.recipe, point.episode)
            / pixels(plain, plain.train.episodes),
            "accuracy": point.accuracy,
            **provenance(record.recipe),
        }
        for kind, runs in records.items()
        for name, seeds in runs.items()
        for record in seeds
        for point in record.curve
    )


def final_table(pace: pd.DataFrame) -> pd.DataFrame:
    """Each training's whole work, and the accuracy of the checkpoints kept."""
    seeds = pace.groupby([*_RUN, "schedule", "data", "seed"], sort=False).max()
    table = seeds.groupby([*_RUN, "schedule", "data"], sort=False).agg(
        seeds=("accuracy", "size"),
        work=("work", "max"),
        accuracy=("accuracy", "mean"),
        seed_std=("accuracy", "std"),
    )
    return table.reset_index()[[*_RUN, *table.columns, "schedule", "data"]]


def first_to_match(pace: pd.DataFrame) -> Any:
    """The validation of `best`, on any schedule, that took the least work to match `pn`."""
    means = pace.groupby([*_RUN, "work"], as_index=False).accuracy.mean()
    ours = means[(means.kind == "ablation") | (means.name == BEST)]
    matches = ours[ours.accuracy >= _final_accuracy(pace, "full", "pn")]
    return next(
        matches.sort_values(["work", "accuracy"], ascending=[True, False]).itertuples(), None
    )


def ablation_page(pace: pd.DataFrame, recipe: Recipe, plan: Ablation) -> str:
    final = final_table(pace)
    cells = final.assign(
        work=final.work.map("{:,.0f}%".format),
        validation=[f"{row.accuracy:.2f}{spread(row)}" for row in final.itertuples()],
    )
    full = cells[cells.kind == "full"].rename(columns={"name": "method"})
    variants = cells[cells.kind == "ablation"]
    variants = variants.assign(
        variant=variants.name.map(markdown.escape),
        change=[_one_line(plan.variants.get(name, {})) for name in variants.name],
        effect=(variants.accuracy - _final_accuracy(pace, "ablation", WHOLE)).map(
            "{:+z.2f}".format
        ),
    )
    plain = pace[(pace.kind == "full") & (pace.name == "pn")]
    numbers = ["seeds", "work", "validation", "effect"]
    return markdown.render(
        "ablation.md",
        recipe=recipe,
        settings=yaml.safe_dump(recipe.settings, default_flow_style=None, sort_keys=False).strip(),
        plan=plan,
        match=first_to_match(pace),
        plain=_final_accuracy(pace, "full", "pn"),
        plain_work=plain.work[plain.groupby("seed").accuracy.idxmax()].mean(),
        full=markdown.table(full[["method", "schedule", *numbers[:3]]], numbers),
        variants=markdown.table(variants[["variant", "change", *numbers[1:]]], numbers),
    )


def draw_pace(pace: pd.DataFrame, recipe: Recipe, path: Path) -> None:
    caption = (
        f"{recipe.validation} episodes of validation classes, means over seeds. {recipe.data}."
    )
    full, final = pace[pace.kind == "full"], final_table(pace)
    match = first_to_match(pace)
    shown = final[(final.kind == "ablation") & final.name.isin([WHOLE, match and match.name])]
    palette = colours(list(full.name.unique()))
    with panels(path, 1, (7, 3.6), caption) as (_, [ax]):
        sns.lineplot(
            full,
            x="work",
            y="accuracy",
            hue="name",
            palette=palette,
            marker=".",
            errorbar=None,
            ax=ax,
        )
        ax.scatter(
            shown.work,
            shown.accuracy,
            color=palette[BEST],
            marker="*",
            s=70,
            label="best, short schedules",
        )
        ax.axhline(_final_accuracy(pace, "full", "pn"), color=palette["pn"], linestyle=":")
        ax.set(xscale="log", xlabel="training work (% of pn's)", ylabel="accuracy (%)")
        label_log_axis(ax.xaxis)
        ax.legend(frameon=False)


def _final_accuracy(pace: pd.DataFrame, kind: str, name: str) -> float:
    return final_table(pace).set_index(_RUN).accuracy[kind, name]


def _one_line(changes: dict[str, Any]) -> str:
    text = yaml.safe_dump(changes, default_flow_style=True, sort_keys=False, width=10**6)
    return f"`{text.strip()[1:-1]}`" if changes else ""
