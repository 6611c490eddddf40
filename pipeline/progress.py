"""A training's progress on standard error: a line for each validation, and a bar on a terminal."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pipeline.records import CurvePoint
from pipeline.tracking import LiveRun


class TrainingProgress:
    """Watches a `Trainer`, and passes its curve on to MLflow."""

    def __init__(self, title: str, episodes: int, run: LiveRun) -> None:
        self._title, self._episodes, self._run = title, episodes, run
        self._console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task(title, total=episodes)
        self._first: tuple[int, float] | None = None

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def advanced(self, episode: int) -> None:
        if self._first is None:  # a resumed training starts part of the way in
            self._first = episode, time.monotonic()
            self._bar.reset(self._task, completed=episode)
        self._bar.update(self._task, completed=episode)

    def validated(self, curve: list[CurvePoint]) -> None:
        assert self._first is not None
        point, (first_episode, first_time) = curve[-1], self._first
        pace = (time.monotonic() - first_time) / max(point.episode - first_episode, 1)
        left = timedelta(seconds=round(pace * (self._episodes - point.episode)))
        self._console.print(
            f"{self._title}: episode {point.episode:,}/{self._episodes:,}, loss {point.loss:.4f}, "
            f"validation {point.accuracy:.2f}%, {left} left"
        )
        self._run.log_curve(curve)
