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

    classifier: str
    shape: Shape
    settings: GraphSettings
    accuracy: float


class Choices(Record):
    """For one method. There are none if it is not among the graph's encoders."""

    choices: list[Choice]

    def of(self, shape: Shape) -> dict[str, GraphSettings]:
        return {c.classifier: c.settings for c in self.choices if c.shape == shape}


class GraphScores(BaseModel):
    """One model on one set of episodes. The first score is its own inductive classifier's."""

    recipe: Recipe
    queries: Queries
    scores: list[Score]


class Example(BaseModel):
    """One test episode's relations, between its support samples and then its queries."""

    shape: Shape
    targets: list[list[float]]
    propagated: list[list[float]]


class GraphResults(Choices):
    runs: list[GraphScores]
    example: Example | None
