"""All that knows MLflow: one experiment for each study, one run for each trained model.

A run is found again by its recipe's key, so logging twice adds nothing. Nothing else in the
pipeline reads the store, and a store that fails never costs a training.
"""

import hashlib
import logging
import os
import platform
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from pipeline.errors import UserError
from pipeline.records import CurvePoint, Recipe, TrainingRecord, best_point

if TYPE_CHECKING:
    from mlflow import MlflowClient

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own defaults wait some minutes for a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


class Run:
    def __init__(self, recipe: Recipe) -> None:
        self._client, experiment = _open_experiment(recipe.study)
        self._experiment, self._recipe = experiment, recipe
        found = self._client.search_runs([experiment], f"tags.recipe = '{recipe.key}'")
        self._dvc_experiment = os.environ.get("DVC_EXP_NAME")
        self._id = found[0].info.run_id if found else self._create()
        if self._dvc_experiment:  # several experiments can share one trained model
            self._client.set_tag(self._id, f"dvc.experiment.{self._dvc_experiment}", "true")

    def _create(self) -> str:
        from mlflow.entities import Param

        recipe = self._recipe
        settings = [f"{key}={value}" for key, value in recipe.settings.items()]
        # The UI shows only a name's first twenty or so characters.
        name = " ".join([recipe.method, f"seed{recipe.seed}", *settings])
        tags = {"recipe": recipe.key, "mlflow.source.name": "fewshot train"}
        if commit := _commit():
            tags["mlflow.source.git.commit"] = commit
        if self._dvc_experiment:
            name = f"{self._dvc_experiment}: {name}"
        run_id: str = self._client.create_run(
            self._experiment, tags=tags, run_name=name
        ).info.run_id
        params = recipe.model_dump(exclude={"settings", "train", "validation"}) | recipe.settings
        params |= {f"train.{key}": value for key, value in recipe.train}
        params |= {f"validation.{key}": value for key, value in recipe.validation}
        self._client.log_batch(run_id, params=[Param(k, str(v)) for k, v in params.items()])
        return run_id

    def start(self) -> None:
        """Mark it running, and end any run that a kill left so in this model's place."""
        model = f"{platform.node()} {Path.cwd()} {self._recipe.method} {self._recipe.seed}"
        place = hashlib.sha256(model.encode()).hexdigest()[:16]
        query = f"tags.place = '{place}' and attributes.status = 'RUNNING'"
        for abandoned in self._client.search_runs([self._experiment], query):
            self._client.set_terminated(abandoned.info.run_id, "KILLED")
        self._client.set_tag(self._id, "place", place)
        self._client.update_run(self._id, "RUNNING")

    def end(self, status: str) -> None:
        if self._client.get_run(self._id).info.status != status:
            self._client.set_terminated(self._id, status)

    def log_curve(self, curve: list[CurvePoint]) -> None:
        logged = {point.step for point in self._client.get_metric_history(self._id, "train/loss")}
        for point in curve:
            if point.episode not in logged:
                values = {"train/loss": point.loss, "validation/accuracy": point.accuracy}
                self._log_metrics(values, point.episode)

    def log_model(self, record: TrainingRecord, weights: Path) -> None:
        self.log_curve(record.curve)
        if "validation/best" not in self._client.get_run(self._id).data.metrics:
            best = best_point(record.curve)
            self._log_metrics({"validation/best": best.accuracy}, best.episode)
        self.log_files([weights], "model")

    def log_files(self, files: Iterable[Path], folder: str) -> None:
        for file in files:
            self._client.log_artifact(self._id, str(file), folder)

    def log_evaluation(self, settings: str, metrics: Mapping[str, float]) -> None:
        """MLflow can't change a parameter, so evaluations are steps, each described by a tag."""
        if self._dvc_experiment:
            settings = f"{self._dvc_experiment}: {settings}"
        data = self._client.get_run(self._id).data
        step = sum(tag.startswith("evaluation.") for tag in data.tags)
        same_figures = all(data.metrics.get(name) == value for name, value in metrics.items())
        if not (same_figures and data.tags.get(f"evaluation.{step}") == settings):
            self._log_metrics(metrics, step + 1)
            self._client.set_tag(self._id, f"evaluation.{step + 1}", settings)

    def _log_metrics(self, values: Mapping[str, float], step: int) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self._client.log_batch(self._id, [Metric(k, v, now, step) for k, v in values.items()])


class LiveRun:
    """The run of a training in progress. After one failure it does nothing more."""

    def __init__(self, recipe: Recipe) -> None:
        self._run: Run | None = None
        with best_effort():
            run = Run(recipe)
            run.start()
            self._run = run

    def log_curve(self, curve: list[CurvePoint]) -> None:
        self._attempt(lambda run: run.log_curve(curve))

    def log_model(self, record: TrainingRecord, weights: Path) -> None:
        self._attempt(lambda run: run.log_model(record, weights))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        status = "FINISHED" if kind is None else "KILLED" if kind is KeyboardInterrupt else "FAILED"
        self._attempt(lambda run: run.end(status))

    def _attempt(self, action: Callable[[Run], None]) -> None:
        run, self._run = self._run, None
        if run is not None:
            with best_effort():
                action(run)
                self._run = run


@contextmanager
def required() -> Iterator[None]:
    """Turn whatever MLflow, its database or its server raises into one line."""
    try:
        yield
    except Exception as error:
        reason = shorten(str(error), 160) or type(error).__name__
        raise UserError(
            f"MLflow is unavailable ({reason}). Once it is back, `fewshot track` logs the runs."
        ) from None


@contextmanager
def best_effort() -> Iterator[None]:
    try:
        with required():
            yield
    except UserError as error:
        print(error, file=sys.stderr)


@cache
def _open_experiment(study: str) -> tuple["MlflowClient", str]:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    # A DVC experiment runs in a copy that is deleted afterwards.
    root = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    store, server = root / "mlflow.db", os.environ.get("MLFLOW_TRACKING_URI")
    artifacts = None if server else str(root / "mlruns" / study)
    with FileLock(root / "mlflow.db.lock"):  # two first runs would both create the tables
        client = MlflowClient(server or f"sqlite:///{store}")
        experiment = client.get_experiment_by_name(study)
        if experiment is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return client, client.create_experiment(study, artifacts, tags)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        if artifacts and experiment.artifact_location != artifacts:
            _follow_move(store, experiment.experiment_id, experiment.artifact_location, artifacts)
    return client, experiment.experiment_id


def _follow_move(store: Path, experiment: str, old: str, new: str) -> None:
    """MLflow keeps absolute artifact paths, and has no call to change them."""
    with closing(sqlite3.connect(store)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            database.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?",
                (old, new, experiment),
            )


def _commit() -> str:
    if not shutil.which("git"):
        return ""
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
