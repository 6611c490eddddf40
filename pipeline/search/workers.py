"""Where trials run: on this machine, or on the Ray cluster that `RAY_ADDRESS` names."""

import logging
import os
import re
import shutil
import socket
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten

import joblib
import numpy as np
import psutil
import torch

import pipeline
from pipeline.errors import UserError
from pipeline.search.rounds import Workers
from pipeline.search.trial import Data, Progress, advance

_PROCESS_BYTES = 500_000_000  # torch and the rest, before any training
_RESUME = "`dvc repro` goes on from the finished trials."


@contextmanager
def open_workers(data: Data, episode_bytes: int) -> Iterator[Workers]:
    memory = episode_bytes + _PROCESS_BYTES
    address = os.environ.get("RAY_ADDRESS") or "local"  # Ray's own word for no cluster
    place = _this_machine if address == "local" else partial(_cluster, address)
    with place(data, memory) as workers:
        yield workers


@contextmanager
def _this_machine(data: Data, memory: int) -> Iterator[Workers]:
    """A process for each core, as far as memory goes. They map the same file of images."""
    count = min(joblib.cpu_count(), psutil.virtual_memory().available // memory)
    if torch.cuda.is_available():
        count = min(count, _trials_per_gpu())
    pool = joblib.Parallel(max(count, 1), return_as="generator_unordered", batch_size=1)
    task = joblib.delayed(advance)
    try:
        yield lambda trials, episodes: pool(task(data, trial, episodes) for trial in trials)
    except BrokenExecutor:
        raise UserError(f"A worker was killed, perhaps for want of memory. {_RESUME}") from None


@contextmanager
def _cluster(address: str, data: Data, memory: int) -> Iterator[Workers]:
    """Ray carries the code and the data to the nodes, and reruns a task whose worker dies."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise UserError(
            "RAY_ADDRESS is set, but Ray is not installed. Install `ray[client]`."
        ) from None

    def workers(trials: Iterable[Progress], episodes: int) -> Iterator[Progress]:
        pending = [task.remote(shared, trial, episodes) for trial in trials]
        while pending:
            (done,), pending = ray.wait(pending)
            yield ray.get(done)

    _knock(address)
    try:
        with TemporaryDirectory() as folder:
            # As the working folder: a node's own clone at this one's path would shadow a module.
            shutil.copytree(pipeline.__path__[0], Path(folder, "pipeline"))
            code = {"working_dir": folder}
            ray.init(address, runtime_env=code, logging_level=logging.WARNING, log_to_driver=False)
    except Exception as error:  # a bad address, token or version each has its own
        raise UserError(f"Could not join Ray at {address}: {shorten(str(error), 300)}") from None
    try:
        # Ray would wait for ever, and without a word, for a node that fits.
        if all(node["Resources"].get("memory", 0) < memory for node in ray.nodes()):
            raise UserError(
                f"No node at {address} has the {memory / 1e9:.1f} GB that a trial needs."
            )
        gpus = 1 / _trials_per_gpu() if ray.cluster_resources().get("GPU") else 0
        task = ray.remote(num_cpus=1, num_gpus=gpus, memory=memory)(advance)
        # Ray shares a plain array between a node's workers, but would copy a mapped one to each.
        shared = ray.put(data._replace(inputs=np.asarray(data.inputs)))
        yield workers
    except (ConnectionError, ray.exceptions.RayError) as error:
        reason = shorten(str(getattr(error, "cause", error)), 200)
        raise UserError(f"The Ray cluster at {address} failed ({reason}). {_RESUME}") from None
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray would wait many minutes for a head that is not there."""
    if found := re.fullmatch(r"(?:ray://)?([\w.-]+):(\d{1,5})", address):
        try:
            socket.create_connection((found[1], int(found[2])), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise UserError(
                f"Nothing answers at {address} ({error}). Start Ray there, or unset RAY_ADDRESS."
            ) from None


def _trials_per_gpu() -> int:
    setting = os.environ.get("FEWSHOT_TRIALS_PER_GPU", "4")
    if not setting.isdecimal() or not int(setting):
        raise UserError(f"FEWSHOT_TRIALS_PER_GPU is {setting!r}. Give a whole number from 1 up.")
    return int(setting)
