"""The typed, frozen view of `params.yaml`.

No choice here has a default: DVC can only see the values that the file itself holds.
"""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationError,
    model_validator,
)

from pipeline import limits
from pipeline.errors import UserError, unknown
from pipeline.files import load_yaml

T = TypeVar("T")
PartName = Literal["train", "validation", "test"]
BASELINES, BEST = "baselines", "best"
WHOLE = "whole"  # the variant of an ablation that changes nothing


def _distinct(values: list[T]) -> list[T]:
    if not values or len(set(values)) < len(values):
        raise ValueError("list at least one value, and none twice")
    return values


# A lone value stands for a list of one.
Distinct = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    AfterValidator(_distinct),
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Way = Annotated[int, Field(ge=2)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", str(key), cls.model_fields))
        return values


class RandomSplit(Settings):
    seed: Seed
    train: PositiveInt
    validation: PositiveInt


ImageSize = Annotated[int, Field(ge=16, le=1024)]


def _no_tilde(path: Path) -> Path:
    if str(path).startswith("~"):
        raise ValueError("DVC does not expand ~, so write the whole path")
    return path


class Conv4Images(Settings):
    size: ImageSize
    colour: Literal["rgb", "grey", "ink"]


class PretrainedImages(Settings):
    pretrained: str
    size: ImageSize
    frozen: bool
    weights: Annotated[Path, AfterValidator(Path.expanduser)] | None = (
        None  # in place of the download
    )


class Dataset(Settings):
    source: Annotated[Path, AfterValidator(_no_tilde)]
    images: Annotated[
        Annotated[Conv4Images, Tag("<conv4>")] | Annotated[PretrainedImages, Tag("<timm>")],
        Discriminator(
            lambda value: (
                "<timm>" if isinstance(value, dict) and "pretrained" in value else "<conv4>"
            )
        ),
    ]
    split: Annotated[
        Annotated[RandomSplit, Tag("<seeded>")] | Annotated[Literal["given"], Tag("<named>")],
        Discriminator(lambda value: "<named>" if isinstance(value, str) else "<seeded>"),
    ]
    quarter_turns: bool


class Shape(Settings):
    """The classes in an episode, and the support and query images of each."""

    way: Way
    shot: PositiveInt
    query: PositiveInt

    @property
    def images(self) -> int:
        return self.way * (self.shot + self.query)

    def __str__(self) -> str:
        return f"{self.way}-way {self.shot}-shot"


class Training(Shape):
    episodes: PositiveInt
    learning_rate: PositiveFloat
    halve_every: PositiveInt | None
    precision: Literal["auto", "float32", "bfloat16"]


class Validation(Shape):
    episodes: Annotated[int, Field(ge=1, le=limits.SCORED_EPISODES)]
    every: PositiveInt
    seed: Seed


class TestGrid(Settings):
    way: Distinct[Way]
    shot: Distinct[PositiveInt]
    episodes: Annotated[int, Field(ge=2, le=limits.SCORED_EPISODES)]


class Test(TestGrid):
    query: PositiveInt
    seed: Seed

    @property
    def shapes(self) -> list[Shape]:
        return [
            Shape(way=way, shot=shot, query=self.query)
            for way in sorted(self.way)
            for shot in sorted(self.shot)
        ]


class Tsne(Settings):
    classes: Annotated[int, Field(ge=2, le=20)]
    samples: Annotated[int, Field(ge=2, le=200)]
    perplexity: PositiveFloat
    seed: Seed


Mu = Annotated[float, Field(ge=1e-3)]  # any less is lost in float32's rounding


class GraphSettings(Settings):
    neighbours: PositiveInt | None
    width: PositiveFloat
    centre: bool
    mu: Mu
    sharpness: PositiveFloat

    def __str__(self) -> str:
        centred = "centred" if self.centre else "not centred"
        return (
            f"{self.neighbours or 'all'} neighbours; width {self.width:g}; μ {self.mu:g}; {centred}"
        )


class GraphSearch(Settings):
    encoders: list[Name]
    validation_episodes: Annotated[int, Field(ge=1, le=limits.SCORED_EPISODES)]
    test_episodes: Annotated[int, Field(ge=2)]
    neighbours: Distinct[PositiveInt | None]
    width: Distinct[PositiveFloat]
    centre: Distinct[bool]
    mu: Distinct[Mu]
    sharpness: PositiveFloat

    def covers(self, method: str) -> bool:
        return method in self.encoders or (method == BEST and bool(self.encoders))

    @property
    def grid(self) -> list[GraphSettings]:
        return [
            GraphSettings(neighbours=k, width=w, centre=c, mu=mu, sharpness=self.sharpness)
            for k, w, c, mu in product(self.neighbours, self.width, self.centre, self.mu)
        ]


class MethodEntry(BaseModel):
    """The other keys are the method's settings, which it declares and checks itself."""

    model_config = ConfigDict(frozen=True, extra="allow")
    episodes: PositiveInt | None = None  # for one that learns more slowly than the rest


class Study(Settings):
    dataset: Name
    seeds: Distinct[Seed]
    train: Training
    validation: Validation
    test: Test
    graph: GraphSearch
    methods: dict[Name, MethodEntry]

    @model_validator(mode="after")
    def _none_is_cut_short(self) -> Self:
        for method, entry in self.methods.items():
            if entry.episodes and entry.episodes < self.train.episodes:
                raise ValueError(
                    f"methods.{method}.episodes can only lengthen its training, so give "
                    f"{self.train.episodes} or more, or leave it out (got {entry.episodes})"
                )
        return self


class Baseline(Settings):
    """A method with a schedule of its own, on a study's data and the first of its test episodes."""

    study: Name
    method: Name
    settings: dict[str, Any]
    seeds: Distinct[Seed]
    train: Training
    validation: Validation
    test: TestGrid
    against: Name
    shortened: bool


class Ablation(Settings):
    episodes: PositiveInt
    seeds: Distinct[Seed]
    # Each replaces some keys of the row's `train` and `settings`.
    variants: dict[Name, dict[str, Any]]

    @model_validator(mode="after")
    def _whole_is_free(self) -> Self:
        if WHOLE in self.variants:
            raise ValueError(f"{WHOLE} is the variant that changes nothing; rename yours")
        return self


class BestRow(Settings):
    """Our own recipe, on a study's data and on its validation and test episodes."""

    seeds: Distinct[Seed]
    train: Training
    validate_every: PositiveInt
    settings: dict[str, Any]
    ablation: Ablation


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("write a range as [lowest, highest]")
    return ends


# A lone value is held fixed.
Range = Annotated[
    tuple[PositiveFloat, PositiveFloat],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value)),
    AfterValidator(_ascending),
]


class Search(Settings):
    seed: Seed
    trials: Annotated[int, Field(ge=2, le=1000)]
    rounds: Annotated[Distinct[PositiveInt], AfterValidator(sorted)]
    keep: Annotated[float, Field(gt=0, le=1)]
    methods: dict[Name, dict[str, Range]]

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if not any(low < high for own in self.methods.values() for low, high in own.values()):
            raise ValueError("give some setting a range, such as margin: [0.2, 1.5]")
        return self


class Job(Settings):
    """One method to train and test: a study's own, or a row of `baselines` or `best`."""

    group: str  # the study's name, BASELINES or BEST
    name: str
    study: str
    method: str
    settings: dict[str, Any]
    seeds: list[int]
    train: Training
    validation: Validation
    test: Test
    # The keys in params.yaml that hold the episode blocks, and the settings.
    at: str
    settings_at: str
    variant: str = ""  # in an ablation


class Params(Settings):
    methods: Annotated[list[Name], AfterValidator(_distinct)]  # DVC needs a real list
    datasets: dict[Name, Dataset]
    studies: dict[Name, Study]
    searches: dict[Name, Search]
    baselines: dict[Name, Baseline]
    best: dict[Name, BestRow] = {}
    tsne: Tsne

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, study in self.studies.items():
            if name in ("metrics", BASELINES) or (name == BEST and self.best):
                raise ValueError(f"studies.{name}: that name is taken; rename the study")
            look_up("data set", study.dataset, self.datasets, f"studies.{name}.dataset")
        for at, block in (("searches", self.searches), (BEST, self.best)):
            for name in block:
                look_up("study", name, self.studies, at)
        for name, row in self.baselines.items():
            look_up("study", row.study, self.studies, f"baselines.{name}.study")
        return self

    def job(self, group: str, name: str) -> Job:
        if group == BASELINES:
            row, at = look_up("baseline", name, self.baselines), f"baselines.{name}"
            own = dict(row) | {
                "test": self.studies[row.study].test.model_copy(update=dict(row.test))
            }
            settings_at = f"{at}.settings"
        elif group == BEST and BEST not in self.studies:
            best, at = look_up("row of best", name, self.best), f"best.{name}"
            study = self.studies[name]
            validation = study.validation.model_copy(update={"every": best.validate_every})
            own = dict(study) | dict(best) | {"study": name, "method": BEST}
            own["validation"], settings_at = validation, f"{at}.settings"
        else:
            study, at = self.study(group), f"studies.{group}"
            entry = look_up("method", name, study.methods)
            own = dict(study) | {"study": group, "method": name, "settings": entry.model_extra}
            if entry.episodes:
                own["train"] = study.train.model_copy(update={"episodes": entry.episodes})
            settings_at = f"{at}.methods.{name}"
        fields = {key: value for key, value in own.items() if key in Job.model_fields}
        return Job(group=group, name=name, at=at, settings_at=settings_at, **fields)

    @property
    def jobs(self) -> list[Job]:
        return [
            *(self.job(study, method) for study in self.studies for method in self.methods),
            *(self.job(BASELINES, name) for name in self.baselines),
            *(self.job(BEST, study) for study in self.best),
        ]

    def study(self, name: str) -> Study:
        return look_up("study", name, self.studies)

    def dataset(self, name: str) -> Dataset:
        return look_up("data set", name, self.datasets)


def look_up(kind: str, name: str, table: Mapping[str, T], at: str = "") -> T:
    """`table[name]`, or an error that offers the nearest name. `at` is the key that gave it."""
    if name not in table:
        raise UserError((f"params.yaml: {at}: " if at else "") + unknown(kind, name, table))
    return table[name]


S = TypeVar("S", bound=Settings)


def parse(kind: type[S], values: Any, at: str = "") -> S:
    """Check the values found under the key `at`, naming the path of each that is wrong."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            keys = (at, *map(str, problem["loc"]))
            path = ".".join(key for key in keys if key and not key.startswith("<"))
            message = problem["msg"].removeprefix("Value error, ")
            if not isinstance(problem["input"], dict):
                message += f" (got {problem['input']!r})"
            lines.append(": ".join(filter(None, ("params.yaml", path, message))))
        raise UserError("\n".join(lines)) from None


def load_params(path: Path) -> Params:
    return parse(Params, load_yaml(path))
