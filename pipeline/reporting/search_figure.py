"""A search's accuracies over each setting, a row of panels for each round."""

from itertools import chain
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from pipeline.reporting.canvas import colours, label_log_axis, panels
from pipeline.reporting.tables import provenance
from pipeline.search.results import SearchResult

_CAPTION = "Validation classes; one seed. Dashed: the best trial of each control. "


def draw_search(result: SearchResult, path: Path) -> None:
    search = result.search
    varied = {
        method: [name for name, (low, high) in ranges.items() if low < high]
        for method, ranges in search.methods.items()
    }
    names = sorted(set(chain(*varied.values())), key=lambda name: (name != "margin", name))
    planes = [method for method, own in varied.items() if {"margin", "alpha"} <= set(own)]
    controls = [
        m for m, ranges in search.methods.items() if "margin" not in ranges or not varied[m]
    ]
    palette, columns = colours(list(varied)), len(names) + len(planes)
    caption = _CAPTION + "{data}; up to {schedule}.".format_map(provenance(result.trials[0].recipe))

    with panels(path, columns * len(search.rounds), (3, 2.7), caption, columns) as (figure, axes):
        for row, episodes in enumerate(search.rounds):
            scores = _scores(result, episodes, names)
            own = axes[row * columns :][:columns]
            for ax, name in zip(own, names, strict=False):
                shown = scores[scores.method.isin([m for m in varied if name in varied[m]])]
                for method, group in shown.groupby("method", sort=False):
                    ax.scatter(group[name], group.accuracy, color=palette[method], label=method)
                for method, group in scores[scores.method.isin(controls)].groupby("method"):
                    best = group.accuracy.max()
                    ax.axhline(best, color=palette[method], linestyle="--", label=f"{method}, best")
                ax.set(title=f"After {episodes:,} episodes", ylabel="accuracy (%)")
                ax.sharey(own[0])
                _log_axis(ax, "x", name, result)
            for ax, method in zip(own[len(names) :], planes, strict=True):
                _draw_plane(scores[scores.method == method], palette[method], ax)
                ax.set(title=f"{method} after {episodes:,}")
                _log_axis(ax, "x", "margin", result)
                _log_axis(ax, "y", "alpha", result)
        marks = {
            label: mark
            for ax in axes
            for mark, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        figure.legend(marks.values(), marks, loc="outside upper center", ncols=4, frameon=False)


def _scores(result: SearchResult, episodes: int, names: list[str]) -> pd.DataFrame:
    rows = [
        {"method": trial.recipe.method, "accuracy": trial.accuracy(episodes)}
        | trial.recipe.settings
        for trial in result.trials
        if trial.episodes >= episodes
    ]
    return pd.DataFrame(rows, columns=["method", "accuracy", *names])


def _draw_plane(scores: pd.DataFrame, colour: ColorType, ax: Axes) -> None:
    ax.scatter(scores.margin, scores.alpha, color=colour)
    for row in scores.itertuples():
        ax.annotate(
            f"{row.accuracy:.1f}",
            (row.margin, row.alpha),
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=7,
        )


def _log_axis(ax: Axes, side: str, name: str, result: SearchResult) -> None:
    """Over the whole range, in every round."""
    ends = [end for ranges in result.search.methods.values() for end in ranges.get(name, ())]
    label = "α" if name == "alpha" else name
    ax.set(**{f"{side}scale": "log", f"{side}label": label, f"{side}lim": (min(ends), max(ends))})
    label_log_axis(ax.xaxis if side == "x" else ax.yaxis)
