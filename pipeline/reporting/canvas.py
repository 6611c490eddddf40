"""The look that all figures share, and saving them as the same bytes every time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill

import matplotlib
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from pipeline.files import atomic

_OTHER_SCRIPTS = {"Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei"}
_STYLE = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("paper", font_scale=1.1),
    # matplotlib ships DejaVu, so every machine draws the same until a name needs other scripts.
    "font.family": ["DejaVu Sans", *sorted(_OTHER_SCRIPTS & set(font_manager.get_font_names()))],
    "grid.color": "0.92",
    "text.parse_math": False,  # a class may be called $x$
}


@contextmanager
def panels(
    path: Path, count: int, size: tuple[float, float], caption: str, columns: int = 4
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure of `count` panels, each `size` inches, saved when the block ends."""
    columns = min(columns, count)
    rows = -(-count // columns)
    with matplotlib.rc_context(_STYLE):
        width = max(size[0] * columns, 6)
        figure = Figure((width, size[1] * rows + 0.4), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        figure.supxlabel(fill(caption, int(16 * width)), fontsize=7.5, color="0.35")
        with atomic(path) as scratch:
            figure.savefig(scratch, format="png", dpi=120, metadata={"Software": None})


def label_log_axis(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))  # a range may span under a decade
    # The default labels are written as mathematics, which is switched off.
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def colours(names: list[str]) -> dict[str, tuple[float, float, float]]:
    palette = sns.color_palette("colorblind" if len(names) <= 10 else "tab20", len(names))
    return dict(zip(names, palette, strict=True))
