"""Timing calls by turns, each in a fresh process, since an allocator setting can't be undone."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from importlib import import_module
from io import StringIO
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

from pipeline.training.allocator import keep_freed_memory

ROUNDS = 2


class Call(NamedTuple):
    side: str  # a module here, named so that only its own process imports it
    function: str
    arguments: tuple[object, ...]
    our_allocator: bool = False


def by_turns(*calls: Call) -> list[float]:
    """Each call's median seconds. Turns spread a change in the machine's pace over them all."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, seconds, strict=True):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                own.extend(process.submit(_run, call).result())
    return [median(own) for own in seconds]


def _run(call: Call) -> list[float]:
    if call.our_allocator:
        keep_freed_memory()
    with redirect_stderr(StringIO()):
        return getattr(import_module(f"benchmarks.{call.side}"), call.function)(*call.arguments)
