"""`fewshot compare`: what a change did to the parameters and the accuracies, as Markdown."""

import io
import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline import paths
from pipeline.config import BASELINES, BEST
from pipeline.errors import UserError
from pipeline.evaluation.statistics import Estimate, unpaired_difference
from pipeline.files import load_yaml, read_yaml
from pipeline.reporting import markdown
from pipeline.review.parameters import ABSENT, changes, value_at
from pipeline.review.revision import Commit, Files, Workspace
from pipeline.review.staleness import stale_reports

_KEY = ["study", "method", "classifier", "way", "shot"]
_FIGURES = [*Estimate._fields[1:], "accuracy", "seeds", "data"]
_NUMBERS = ["before", "after", "change"]


def compare(revision: str, check: bool) -> None:
    params, commit = load_yaml(paths.PARAMS), Commit(revision)
    old_params = read_yaml(commit.read(paths.PARAMS), paths.PARAMS) or {}
    before, after = _accuracies(commit), _accuracies(Workspace())
    rows = pd.DataFrame(
        [
            _row(key, before.get(key), after.get(key), _same_classes(key[0], old_params, params))
            for key in after | before
        ],
        columns=["study", "method", "classifier", "test", *_NUMBERS, "verdict"],
    )
    same = rows.verdict == "unchanged"
    parameters = pd.DataFrame(
        [
            (markdown.escape(c.key), _value(c.before), _value(c.after))
            for c in changes(old_params, params)
        ],
        columns=["parameter", "before", "after"],
    )
    stale = stale_reports(params, [*_tables(Workspace()), *paths.REPORTS.glob("*/search/*.csv")])
    page = markdown.render(
        "comparison.md",
        revision=revision,
        stale=stale,
        parameters=markdown.table(parameters) if len(parameters) else "",
        changed=markdown.table(rows[~same], _NUMBERS) if not same.all() else "",
        unchanged=markdown.table(rows[same].iloc[:, :-2], _NUMBERS),
        unchanged_count=same.sum(),
    )
    sys.stdout.buffer.write(page.rstrip().encode() + b"\n")
    if stale and check:
        raise UserError("\n  ".join(["reports/ is stale:", *stale]))


def _tables(files: Files) -> list[Path]:
    """Each study's and each row's own table: the overview may not have caught up."""
    patterns = (
        "reports/*/results.csv",
        f"reports/*/{BEST}/results.csv",
        f"reports/{BASELINES}/*.csv",
    )
    return [path for path in files.list(paths.REPORTS) if any(map(path.match, patterns))]


def _accuracies(files: Files) -> dict[tuple[Any, ...], Any]:
    rows: dict[tuple[Any, ...], Any] = {}
    for path in _tables(files):
        try:
            table = pd.read_csv(io.BytesIO(files.read(path)))
            name = path.stem if path.parent.name == BASELINES else path.parts[1]
            table = table.assign(study=name).set_index(_KEY)[_FIGURES]
        except (KeyError, ValueError):
            raise UserError(
                f"{path} is damaged, perhaps by a merge. `dvc repro` rewrites it."
            ) from None
        rows |= {row.Index: row for row in table.itertuples()}
    return rows


def _same_classes(name: str, *sides: Any) -> bool:
    """A table's `data` column names the images, but not how their classes were split."""
    splits = []
    for params in sides:
        study = value_at(params, f"{BASELINES}.{name}.study")
        dataset = value_at(params, f"studies.{name if study is ABSENT else study}.dataset")
        splits.append(
            [value_at(params, f"datasets.{dataset}.{k}") for k in ("split", "quarter_turns")]
        )
    return splits[0] == splits[1]


def _row(key: tuple[Any, ...], before: Any, after: Any, same_classes: bool) -> list[str]:
    *names, way, shot = key
    cells = [markdown.escape(name) for name in names] + [f"{way}-way {shot}-shot"]
    cells += ["" if row is None else f"{row.accuracy:.2f}" for row in (before, after)]
    if before is None or after is None:
        return [*cells, "", "new" if before is None else "gone"]
    if (before.accuracy, before.data) == (after.accuracy, after.data):
        return [*cells, "", "unchanged"]
    gain = unpaired_difference(_estimate(after), after.seeds, _estimate(before), before.seeds)
    verdict = f"**{gain.verdict}**" if gain.verdict in ("better", "worse") else gain.verdict
    change = f"{gain.mean:+z.2f} ± {gain.ci95:.2f}"
    change += "" if pd.isna(gain.seed_ci95) else f" [{gain.seed_ci95:.2f}]"
    same_data = same_classes and before.data == after.data
    return [*cells, change, verdict if same_data else "not comparable: other data"]


def _estimate(row: Any) -> Estimate:
    return Estimate(row.accuracy, row.ci95, row.seed_std, row.seed_ci95)


def _value(value: Any) -> str:
    if value is ABSENT:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return markdown.escape(text if len(text) <= 120 else f"{text[:120]}…")
