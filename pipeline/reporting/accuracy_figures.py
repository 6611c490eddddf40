"""Figures of accuracy: on test classes, against baselines, and during training."""

from functools import partial
from pathlib import Path

import pandas as pd
import seaborn as sns

from pipeline.reporting.canvas import colours, label_log_axis, panels
from pipeline.reporting.tables import with_setting

_INTERVALS = "95% intervals: thick over episodes, thin over training seeds. "


def draw_accuracy(table: pd.DataFrame, path: Path, caption: str) -> None:
    rows = with_setting(table).assign(label=table.method, value=table.accuracy)
    _draw_intervals(rows, "accuracy (%)", path, caption, zero=False)


def draw_differences(table: pd.DataFrame, path: Path, caption: str) -> None:
    labels = table.method + " − " + table.baseline
    rows = with_setting(table).assign(label=labels, value=table.difference)
    _draw_intervals(rows, "difference (points)", path, caption, zero=True)


def _draw_intervals(rows: pd.DataFrame, unit: str, path: Path, caption: str, zero: bool) -> None:
    settings = rows.groupby("setting", sort=False)
    height = 1 + 0.3 * rows.label.nunique()
    with panels(path, len(settings), (2.7, height), _INTERVALS + caption) as (_, axes):
        for ax, (setting, group) in zip(axes, settings, strict=True):
            sns.scatterplot(group, x="value", y="label", color="black", s=14, zorder=3, ax=ax)
            for interval, width in ((group.seed_ci95, 1), (group.ci95, 5)):
                low, high = group.value - interval, group.value + interval
                ax.hlines(group.label, low, high, color="C0", linewidth=width)
            if zero:
                ax.axvline(0, color="0.3", linewidth=0.8)
            ax.set(title=setting, xlabel=unit, ylabel="", ylim=(len(group) - 0.5, -0.5))
            ax.locator_params(axis="x", nbins=4)
            ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]


def draw_curves(table: pd.DataFrame, path: Path, caption: str) -> None:
    caption = "Means over seeds, shaded from the least to the most. " + caption
    draw = partial(
        sns.lineplot,
        table,
        x="episode",
        hue="method",
        style="method",
        marker=".",
        errorbar=("pi", 100),
        palette=colours(list(table.method.unique())),
    )
    with panels(path, 2, (4.8, 3.2), caption) as (_, (accuracy, loss)):
        draw(y="validation_accuracy", ax=accuracy)
        draw(y="loss", legend=False, ax=loss)
        accuracy.set(title="Validation classes", ylabel="accuracy (%)")
        loss.set(title="Training loss (each method has its own scale)", yscale="log")
        label_log_axis(loss.yaxis)
