"""How an accuracy and a difference are written, on every page."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pipeline.reporting import markdown
from pipeline.reporting.tables import with_setting


def spread(row: Any) -> str:
    """The standard deviation over seeds, to follow a mean."""
    return f" ({row.seed_std:.2f})" * (row.seeds > 1)


def accuracy(row: Any) -> str:
    return f"{row.accuracy:.2f} ± {row.ci95:.2f}{spread(row)}"


def difference(row: Any) -> str:
    cell = f"{row.difference:+z.2f} ± {row.ci95:.2f}" + f" [{row.seed_ci95:.2f}]" * (row.seeds > 1)
    return f"**{cell}**" if row.verdict in ("better", "worse") else cell


def accuracies(table: pd.DataFrame, rows: Sequence[str] = ("method", "classifier")) -> str:
    """With a column for each setting."""
    cells = [accuracy(row) for row in table.itertuples()]
    return markdown.wide(with_setting(table), list(rows), cells) if cells else ""
