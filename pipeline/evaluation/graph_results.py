"""What tuning and testing the graph classifiers give."""

from typing import Literal

from pydantic import BaseModel

from pipeline.config import GraphSettings, Shape
from pipeline.evaluation.results import Score
from pipeline.files import Record
from pipeline.records import Recipe

Queries = Literal["balanced", "dirichlet"]


class Choice(BaseModel):
    """The settings that did best on validation classes."""

    method: str
    classifier: str
    shape: Shape
    settings: GraphSettings
    accuracy: float


class Choices(Record):
    choices: list[Choice]

    def of(self, method: str, shape: Shape) -> dict[str, GraphSettings]:
        mine = (c for c in self.choices if (c.method, c.shape) == (method, shape))
        return {choice.classifier: choice.settings for choice in mine}


class GraphScores(BaseModel):
    """One model on one set of episodes. The first score is its own inductive classifier's."""

    recipe: Recipe
    queries: Queries
    scores: list[Score]


class Example(BaseModel):
    """One test episode's relations, between its support samples and then its queries."""

    method: str
    shape: Shape
    targets: list[list[float]]
    propagated: list[list[float]]


class GraphResults(Choices):
    runs: list[GraphScores]
    example: Example | None
