"""What a search gives. Its report and its MLflow runs are made from this alone."""

from collections.abc import Iterable

from pipeline.config import Search
from pipeline.files import Record
from pipeline.records import TrainingRecord, kept_point


class Trial(TrainingRecord):
    diverged: bool = False

    @property
    def episodes(self) -> int:
        return self.curve[-1].episode if self.curve else 0

    @property
    def outcome(self) -> str:
        if self.diverged:
            return "diverged"
        return "finished" if self.episodes == self.recipe.train.episodes else "stopped early"

    def accuracy(self, episodes: int) -> float:
        """Of the checkpoint that a training of this length would keep."""
        return kept_point([point for point in self.curve if point.episode <= episodes]).accuracy

    def __str__(self) -> str:
        settings = (f"{key}={value:g}" for key, value in self.recipe.settings.items())
        return " ".join([self.recipe.method, *settings])


def ranked(trials: Iterable[Trial], method: str, episodes: int) -> list[Trial]:
    """The method's trials that got this far, the best first."""
    rivals = (t for t in trials if t.recipe.method == method and t.episodes >= episodes)
    return sorted(rivals, key=lambda trial: -trial.accuracy(episodes))


class SearchResult(Record):
    key: str  # names the search in MLflow
    study: str
    search: Search
    trials: list[Trial]

    @property
    def best(self) -> dict[str, Trial]:
        """For each method that had a trial finish."""
        rankings = {m: ranked(self.trials, m, self.search.rounds[-1]) for m in self.search.methods}
        return {method: ranking[0] for method, ranking in rankings.items() if ranking}
