"""What is spent around the work: starting up, and DVC's checks."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.commands import DVC, FEWSHOT, empty_project, finished_project, run

Command = tuple[Path, tuple[str, ...]]  # where it runs, and its words
_TURNS = 5


def starts() -> tuple[float, float]:
    """Seconds for `fewshot --help`, and for importing torch."""
    return _by_turns(
        (Path(), (*FEWSHOT, "--help")), (Path(), (sys.executable, "-c", "import torch"))
    )


def idle_repros() -> tuple[float, float]:
    """Seconds for `dvc repro` with nothing to do: in a new project, and on as many empty stages."""
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        ours, empty = Path(folder, "ours"), Path(folder, "empty")
        empty_project(empty, stages=finished_project(ours))
        return _by_turns((ours, (*DVC, "repro")), (empty, (*DVC, "repro")))


def _by_turns(ours: Command, peer: Command) -> tuple[float, float]:
    turns = [
        [run(folder, *command).seconds for folder, command in (ours, peer)] for _ in range(_TURNS)
    ]
    return median(turn[0] for turn in turns), median(turn[1] for turn in turns)
