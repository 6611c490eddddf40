"""Timing commands as a user runs them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from pipeline.new_project import init

FEWSHOT = (sys.executable, "-m", "pipeline")
DVC = (sys.executable, "-m", "dvc")


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory, with whatever it has mapped from files and read


def run(folder: Path, *command: str) -> Cost:
    quiet = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=quiet, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    assert process.stderr is not None
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)  # only this gives one child's own peak
    if status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{errors.decode()}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1000)


def finished_project(folder: Path) -> int:
    """Make a new project, and run its study briefly. Returns its number of stages."""
    init(folder)
    params = yaml.safe_load((folder / "params.yaml").read_bytes())
    study = params["studies"]["glyphs"]
    study["train"]["episodes"] = study["test"]["episodes"] = 10
    study["graph"]["validation_episodes"] = 10
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    run(folder, *DVC, "repro")
    return len(yaml.safe_load((folder / "dvc.lock").read_bytes())["stages"])


def empty_project(folder: Path, stages: int) -> None:
    """Each stage reads the parameters and one file, and writes an empty one."""
    init(folder)
    stage = {
        "cmd": "touch data/${item}",
        "deps": ["data/README.md"],
        "params": ["methods"],
        "outs": ["data/${item}"],
    }
    pipeline = {"stages": {"empty": {"foreach": list(range(stages)), "do": stage}}}
    (folder / "dvc.yaml").write_text(yaml.safe_dump(pipeline))
    run(folder, *DVC, "repro")
