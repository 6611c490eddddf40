"""Printing predictions as they come: CSV, JSON, or a table for a terminal."""

import csv
import json
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


class Prediction(NamedTuple):
    file: str
    label: str
    score: float | None  # None for `unknown`, whose runner-up is the nearest class
    runner_up: str
    runner_up_score: float


def print_csv(predictions: Iterable[Prediction]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for count, prediction in enumerate(predictions):
        if not count:
            writer.writerow(Prediction._fields)
        writer.writerow(map(_no_formula, _cells(prediction)))


def print_json(predictions: Iterable[Prediction]) -> None:
    print("[", end="")
    for count, prediction in enumerate(predictions):
        print("," * bool(count), json.dumps(prediction._asdict()), sep="\n", end="")
    print("\n]")


def print_table(predictions: Iterable[Prediction]) -> None:
    """At the end, once the columns' widths are known."""
    columns = (Column(field.replace("_", " "), overflow="fold") for field in Prediction._fields)
    table = Table(*columns, box=None)
    for prediction in predictions:
        table.add_row(*(Text(_printable(cell)) for cell in _cells(prediction)))
    Console().print(table)


def _cells(prediction: Prediction) -> list[str]:
    return [f"{cell:.4f}" if isinstance(cell, float) else cell or "" for cell in prediction]


def _no_formula(cell: str) -> str:
    """A spreadsheet runs a cell that starts with one of these, quoted or not."""
    return f"'{cell}" if re.match(r"[=@\t\r]|[+-](?![\d.]*$)", cell) else cell


def _printable(cell: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", cell)
