"""dvc.yaml lists the code that each stage runs, so that no edit leaves a stale result."""

import ast

import pytest
import yaml

from pipeline.stages.recipes import CODE, GROUP_CODE
from tests.support import ROOT

PACKAGE = ROOT / "pipeline"
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
# These check, report or move bytes, and can't change a result.
NEUTRAL = {
    *(
        "config.py",
        "errors.py",
        "files.py",
        "limits.py",
        "paths.py",
        "methods/registry.py",
        "training/allocator.py",
        "preprocessing.py",
    ),
    *(
        "progress.py",
        "tracking.py",
        "stages/preflight.py",
        "stages/track.py",
        "search/workers.py",
        "data/download.py",
        "data/sources/__init__.py",
    ),
}
# Used for its types and readers alone. What it computes comes through an earlier stage's output.
UPSTREAM = {
    "prepare": {"data/sources/source.py", "data/splits.py", "training/runtime.py"},
    "split": {"data/prepared.py", "data/sources/source.py"},
    "train": {"data/prepared.py", "data/splits.py"},
    "evaluate": {"data/prepared.py", "data/splits.py"},
    "tune": {"data/prepared.py", "data/splits.py"},
    "propagate": {"data/prepared.py", "data/splits.py"},
    "search": {"data/prepared.py", "data/splits.py"},
    "report_search": {"evaluation/results.py", "evaluation/statistics.py"},
    "figures": {"data/episodes.py"},
    "report_baseline": {"evaluation/graph_results.py"},
    "report_ablation": {"data/splits.py", "evaluation/results.py", "evaluation/statistics.py"},
    "ablate": {"data/prepared.py", "data/splits.py"},
    "report": {"data/splits.py"},
    "overview": {
        "evaluation/graph_results.py",
        "evaluation/results.py",
        "evaluation/statistics.py",
        "records.py",
    },
}


def imported(file, skipped):
    found, pending = set(), [file]
    while pending:
        if (file := pending.pop()) in found | skipped:
            continue
        found.add(file)
        for node in ast.walk(ast.parse((PACKAGE / file).read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pipeline"):
                module = ROOT.joinpath(*node.module.split("."))
                files = [module.with_suffix(".py"), *(module / f"{n.name}.py" for n in node.names)]
                path_list = [path for path in files if path.exists()] or [module / "__init__.py"]
                pending += [path.relative_to(PACKAGE).as_posix() for path in path_list]
    return found


def listed(stage):
    dependencies = STAGES[stage].get("do", STAGES[stage])["deps"]
    paths = [ROOT / name for name in dependencies if name.startswith("pipeline/")]
    files = [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return {file.relative_to(PACKAGE).as_posix() for file in files}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(stage):
    command = STAGES[stage].get("do", STAGES[stage])["cmd"].split()[3]
    used = imported(f"stages/{command}.py", NEUTRAL | UPSTREAM.get(command, set()))
    if stage in ("train", "train_baseline"):
        used -= {file for file in used if "best" in file}  # run for `best` alone
    if stage == "train_baseline":
        used.remove("methods/losses.py")  # only the main methods are calibrated
    if stage in ("evaluate_baseline", "evaluate_best"):
        used.remove("evaluation/generalisation.py")  # for a study's own methods
    if stage == "evaluate_baseline":
        used.remove("methods/classifiers.py")  # each baseline has its own
    assert used - listed(stage) == set()


@pytest.mark.parametrize(
    ("stage", "group", "own"),
    [
        ("train", "", "methods/losses.py"),
        ("train_baseline", "baselines", "methods/baselines/${item.method}.py"),
        ("train_best", "best", "methods/best.py"),
    ],
)
def test_checkpoints_go_stale_with_the_code_that_the_stage_lists(stage, group, own):
    code = CODE + GROUP_CODE.get(group, ())
    watched = {f.relative_to(PACKAGE).as_posix() for pattern in code for f in PACKAGE.glob(pattern)}
    assert watched | {own} == listed(stage)  # a checkpoint's key adds the method's own file
