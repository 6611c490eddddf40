"""Whether `reports/` was made from today's `params.yaml`, by `dvc.lock` and with no data.

Each stage that writes a report lists in `dvc.yaml` all the parameters behind it, for this check.
"""

import hashlib
from pathlib import Path
from typing import Any

from pipeline import paths
from pipeline.config import load_yaml
from pipeline.errors import listing
from pipeline.review.parameters import changes, value_at

_LOCK = Path("dvc.lock")


def stale_reports(params: Any, tables: list[Path]) -> list[str]:
    """A line for each stage that must run again. `tables` must each come from some stage."""
    lock = load_yaml(_LOCK) if _LOCK.exists() else None
    lines, recorded = [], set()
    for stage, entry in (lock or {}).get("stages", {}).items():
        outputs = {
            Path(out["path"]): out["md5"]
            for out in entry.get("outs", [])
            if Path(out["path"]).is_relative_to(paths.REPORTS) and Path(out["path"]).is_file()
        }
        recorded |= set(outputs)
        if not outputs:  # no report, or one that was deleted along with its study
            continue
        changed = [
            change.key
            for key, value in entry.get("params", {}).get(paths.PARAMS.name, {}).items()
            for change in changes(value, value_at(params, key), key)
        ]
        edited = [path.as_posix() for path, md5 in outputs.items() if _md5(path) != md5]
        if changed:
            lines.append(f"{stage} ran before a change to {listing(changed, 3)}")
        elif edited:
            lines.append(f"{stage} wrote another {listing(edited, 3)}")
    return lines + [f"{_LOCK} has no record of {t.as_posix()}" for t in tables if t not in recorded]


def _md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
