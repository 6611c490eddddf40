"""All that knows MLflow: one experiment for each study, one run for each model or search.

A run is found again by its recipe's key, so logging twice adds nothing. Nothing else in the
pipeline reads the store, and a store that fails never costs a training.
"""

import hashlib
import logging
import os
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from pipeline.config import Search
from pipeline.errors import UserError
from pipeline.files import atomic
from pipeline.records import CurvePoint, Recipe, TrainingRecord, kept_point
from pipeline.search.results import Trial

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
    def __init__(
        self,
        study: str,
        key: str,
        name: str,
        params: Mapping[str, object],
        tags: Mapping[str, str],
    ) -> None:
        """Find the run with this key, or else create it."""
        self._client, self._experiment = _open_experiment(study)
        from mlflow.entities import Param  # only once telemetry is off

        self._key, self._dvc_experiment = key, os.environ.get("DVC_EXP_NAME")
        with _store_lock():  # parallel DVC experiments can train the same model
            found = self._client.search_runs([self._experiment], f"tags.recipe = '{key}'")
            self._id = found[0].info.run_id if found else self._create(name, tags)
            if not (found and found[0].data.params):  # a kill can come between the two calls
                self._client.log_batch(
                    self._id, params=[Param(k, str(v)) for k, v in params.items()]
                )
        if self._dvc_experiment:  # several experiments can share one trained model
            allowed = re.sub(r"[^\w.-]", "_", self._dvc_experiment)  # in a tag's key
            self._client.set_tag(self._id, f"dvc.experiment.{allowed}", "true")

    @classmethod
    def of(cls, recipe: Recipe, parent: Self | None = None, variant: str = "") -> Self:
        settings = [f"{k}={v}" for k, v in recipe.settings.items() if not isinstance(v, dict)]
        params: dict[str, object] = {}
        for key, value in (recipe.model_dump(exclude={"settings"}) | recipe.settings).items():
            is_block = isinstance(value, dict)
            params |= {f"{key}.{k}": v for k, v in value.items()} if is_block else {key: value}
        if parent:
            name, tags = " ".join([recipe.method, *settings]), {"mlflow.parentRunId": parent._id}
            # A trial's next round may run on other hardware.
            key = recipe.model_copy(update={"runtime": parent._key}).key
            return cls(recipe.study, key, name, params, tags)
        # The UI shows only a name's first twenty or so characters.
        name = " ".join(filter(None, [recipe.method, variant, f"seed{recipe.seed}", *settings]))
        return cls(recipe.study, recipe.key, name, params, {})

    @classmethod
    def of_search(cls, study: str, key: str, search: Search) -> Self:
        params = search.model_dump(exclude={"methods"}) | {
            f"{method}.{name}": list(ends)
            for method, ranges in search.methods.items()
            for name, ends in ranges.items()
        }
        return cls(study, key, f"search {key[:6]}", params, {})

    def _create(self, name: str, own_tags: Mapping[str, str]) -> str:
        tags = {"recipe": self._key, "mlflow.source.name": "fewshot", **own_tags}
        if commit := _commit():
            tags["mlflow.source.git.commit"] = commit
        if self._dvc_experiment:
            name = f"{self._dvc_experiment}: {name}"
        return self._client.create_run(self._experiment, tags=tags, run_name=name).info.run_id

    def start(self, role: str) -> None:
        """Mark it running, and end any run that a kill left so in this role, in this folder."""
        place = hashlib.sha256(f"{platform.node()} {Path.cwd()} {role}".encode()).hexdigest()[:16]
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
        self._log_best(record.curve)
        self.log_files([weights], "model")

    def log_trial(self, trial: Trial, final: bool = False) -> None:
        """As a run under this one, which is left ended, since the trial may get no other round."""
        run = self.of(trial.recipe, parent=self)
        run.log_curve(trial.curve)
        if trial.curve:
            run._log_best(trial.curve)
        if final:
            self._client.set_tag(run._id, "outcome", trial.outcome)
        run.end("FAILED" if trial.diverged else "FINISHED")

    def _log_best(self, curve: list[CurvePoint]) -> None:
        best = kept_point(curve)
        if self._client.get_run(self._id).data.metrics.get("validation/best") != best.accuracy:
            self._log_metrics({"validation/best": best.accuracy}, best.episode)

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
    """The run of work in progress. After one failure it does nothing more."""

    def __init__(self, work: Recipe | Callable[[], Run], variant: str = "") -> None:
        """`work` is a training's recipe, or opens a search's run."""
        self._run: Run | None = None
        with best_effort():
            if isinstance(work, Recipe):
                run, role = Run.of(work, variant=variant), f"{work.method} {work.seed}"
            else:
                run, role = work(), "search"
            run.start(role)
            self._run = run

    def log_curve(self, curve: list[CurvePoint]) -> None:
        self.attempt(lambda run: run.log_curve(curve))

    def log_model(self, record: TrainingRecord, weights: Path) -> None:
        self.attempt(lambda run: run.log_model(record, weights))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        status = "FINISHED" if kind is None else "KILLED" if kind is KeyboardInterrupt else "FAILED"
        self.attempt(lambda run: run.end(status))

    def attempt(self, action: Callable[[Run], None]) -> None:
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
    root = _project_root()
    store, server = root / "mlflow.db", os.environ.get("MLFLOW_TRACKING_URI")
    artifacts = None if server else str(root / "mlruns" / study)
    with _store_lock():  # two first runs would both create the tables
        if not server and not store.exists():
            # A store whose migrations were cut short never opens, so it is made elsewhere.
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder, atomic(store) as scratch:
                MlflowClient(_sqlite(Path(folder, "new.db")))
                shutil.copyfile(f"{folder}/new.db", scratch)
        client = MlflowClient(server or _sqlite(store))
        experiment = client.get_experiment_by_name(study)
        if experiment is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return client, client.create_experiment(study, artifacts, tags)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        if artifacts and experiment.artifact_location != artifacts:
            _follow_move(store, experiment.experiment_id, experiment.artifact_location, artifacts)
    return client, experiment.experiment_id


def _sqlite(file: Path) -> str:
    # SQLAlchemy reads these two as a URL's own.
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")


def _project_root() -> Path:
    """A DVC experiment runs in a copy that is deleted afterwards."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def _store_lock() -> FileLock:
    return FileLock(_project_root() / "mlflow.db.lock")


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
