"""Whether `reports/` was made from today's `params.yaml`, by `dvc.lock` and with no data."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline import paths
from pipeline.files import load_yaml
from pipeline.review.parameters import ABSENT, changes, value_at

_LOCK = Path("dvc.lock")
_DVC_IGNORES = (".DS_Store", ".*.partial")  # as in .dvcignore
# The block of params.yaml that gives each kind of report stage its names.
_BLOCKS = {
    "report_search": "searches",
    "report_baseline": "baselines",
    "report_best": "best",
    "report_ablation": "best",
}


def stale_reports(params: Any, tables: list[Path]) -> list[str]:
    """A reason and a remedy for each stale stage. `tables` must each come from some stage."""
    lock = load_yaml(_LOCK) if _LOCK.exists() else None
    stages = lock["stages"] if lock else {}
    makers = {Path(out["path"]): name for name in stages for out in stages[name].get("outs", [])}

    def reasons(name: str) -> Iterator[str]:
        entry = stages[name]
        for key, value in entry.get("params", {}).get(paths.PARAMS.name, {}).items():
            for change in changes(value, value_at(params, key), key):
                yield f"{change.key} has changed"
        for item in entry.get("outs", []) + entry.get("deps", []):
            if (path := Path(item["path"])).is_relative_to(paths.REPORTS):
                if _md5(path) != item["md5"]:
                    yield f"{item['path']} is not as {_LOCK} has it"
            elif (maker := makers.get(path, name)) != name:
                if item["md5"] not in (out["md5"] for out in stages[maker]["outs"]):
                    yield f"{maker} has run since"
                yield from reasons(maker)

    # A report that was deleted whole is not stale.
    reports = {n for p, n in makers.items() if p.is_relative_to(paths.REPORTS) and p.exists()}
    lines = [
        f"{name}: {reason}. {_remedy(name, params)}"
        for name in sorted(reports, key=lambda name: ("@" not in name, name))
        if (reason := next(reasons(name), None))
    ]
    return lines + [f"{_LOCK} has no record of {t.as_posix()}." for t in tables if t not in makers]


def _remedy(stage: str, params: Any) -> str:
    kind, _, name = stage.partition("@")
    if not name:  # all else is upstream of the overview
        return f"Run dvc repro --single-item {stage}"
    if value_at(params, f"{_BLOCKS.get(kind, 'studies')}.{name}") is ABSENT:
        return "It is gone from params.yaml, so delete its files in reports/"
    return f"Run dvc repro {stage}"


def _md5(path: Path) -> str:
    """As DVC hashes a file or a folder. Empty if there is neither."""
    if path.is_file():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    files = (f for f in path.rglob("*") if f.is_file() and not any(map(f.match, _DVC_IGNORES)))
    names = sorted(file.relative_to(path).as_posix() for file in files)
    listing = json.dumps([{"md5": _md5(path / name), "relpath": name} for name in names])
    return (
        f"{hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest()}.dir" if names else ""
    )
