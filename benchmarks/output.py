"""Showing a benchmark's rows as they are measured, and keeping them."""

from collections.abc import Iterable

from pipeline import paths
from pipeline.files import write_text


def report(name: str, header: str, rows: Iterable[str], save: bool) -> None:
    print(header)
    lines = [header]
    for row in rows:
        print(row, flush=True)
        lines.append(row)
    if save:
        write_text(paths.REPORTS / name, "\n".join(lines))
