"""A study killed at 20 seeded moments, two in each of its stages, and by Ctrl-C in its training."""

import os
import random
import signal
import time
import warnings

import pytest

from tests.support import Project, edit_params

pytestmark = pytest.mark.slow
STAGES = 10


def new_project(folder):
    project = Project.create(folder)
    edit_params(folder, {"methods": ["pn_m"]})
    return project


def stage_starts(process):
    return (time.monotonic() for line in process.stdout if line.startswith("Running stage"))


def runs(project):
    return [
        (run.info.run_name, run.info.status, run.data.params, run.data.metrics)
        for run in project.tracked()[1]
    ]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A finished project, and when each of its stages began and the last one ended."""
    project = new_project(tmp_path_factory.mktemp("unbroken") / "project")
    with project.start("dvc", "repro") as process:
        times = [*stage_starts(process), time.monotonic()]
    assert (process.returncode, len(times)) == (0, STAGES + 1)
    return project, times


@pytest.mark.parametrize(
    ("kill", "how"), [*((kill, signal.SIGKILL) for kill in range(2 * STAGES)), (23, signal.SIGINT)]
)
def test_the_next_repro_ends_as_an_unbroken_one(unbroken, tmp_path, kill, how):
    (reference, times), stage = unbroken, kill % STAGES
    project = new_project(tmp_path / "project")
    with project.start("dvc", "repro") as process:
        starts = stage_starts(process)
        for _ in range(stage + 1):
            next(starts)
        time.sleep(random.Random(kill).uniform(0, 0.9 * (times[stage + 1] - times[stage])))
        os.killpg(process.pid, how)
        process.communicate()
    assert process.returncode != 0

    # DVC empties this file to rewrite it, and can't start if killed just then.
    if (locks := project.folder / ".dvc/tmp/rwlock").read_bytes() == b"":
        warnings.warn("the kill emptied DVC's rwlock: removed, as the docs say", stacklevel=1)
        locks.unlink()
    project.repro()
    assert project.files("reports") == reference.files("reports")
    assert runs(project) == runs(reference)
    assert {status for _, status, *_ in runs(project)} == {"FINISHED"}
