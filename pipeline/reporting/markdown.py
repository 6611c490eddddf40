"""Markdown that renders on GitHub."""

import re
from collections.abc import Sequence
from typing import Any

import jinja2
import pandas as pd


def escape(text: str) -> str:
    """Keep a user's text as text: no markup, maths, HTML, emoji or break in a table."""
    one_line = " ".join(text.splitlines())
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|$&~#:@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line)


def table(frame: pd.DataFrame, right: Sequence[str] = ()) -> str:
    """The cells are Markdown already. Columns named in `right` hold numbers."""
    rule = ["---:" if column in right else "---" for column in frame.columns]
    rows = [frame.columns, rule, *frame.fillna("").itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def by_setting(frame: pd.DataFrame, rows: list[str], cells: list[str]) -> pd.DataFrame:
    """`cells`, one for each row of `frame`, laid out with a column for each setting."""
    grid = frame.assign(cell=cells).pivot(index=rows, columns="setting", values="cell")
    return frame[rows].drop_duplicates().join(grid[frame.setting.unique()], on=rows)


def wide(frame: pd.DataFrame, rows: list[str], cells: list[str]) -> str:
    return table(by_setting(frame, rows, cells), right=list(frame.setting.unique()))


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.reporting"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = escape
    return environment.get_template(template).render(values)
