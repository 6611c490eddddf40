"""Each command's time and memory as the input grows: python -m benchmarks.scaling [FACTOR ...]

A factor of 1 is as many images and test episodes as Omniglot's study has, in other shapes.
With no factors it takes 0.1, 1 and 10, and writes reports/benchmark_scaling.csv.
"""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml
from PIL import Image

from benchmarks.commands import DVC, FEWSHOT, Cost, run
from benchmarks.output import report
from pipeline import paths
from pipeline.new_project import init

_CLASSES, _CLASS_SIZE, _TEST_EPISODES = 1100, 30, 10_000
_STAGES = (
    *(f"{stage} mine" for stage in ("fetch", "prepare", "split")),
    *(f"{stage} mine pn_m" for stage in ("train", "evaluate", "tune", "propagate")),
    *(f"{stage} mine" for stage in ("figures", "report")),
    "overview",
)


def write_images(folder: Path, classes: int) -> None:
    """Each class is one pattern under noise."""
    random = np.random.default_rng(0)
    for number in range(classes):
        (folder / str(number)).mkdir(parents=True)
        pattern = random.integers(64, size=(6, 8, 3), dtype=np.uint8)
        noise = random.integers(192, size=(_CLASS_SIZE, 6, 8, 3), dtype=np.uint8)
        for place, pixels in enumerate(pattern + noise):
            Image.fromarray(pixels).resize((64, 48)).save(folder / str(number) / f"{place}.jpg")


def write_params(file: Path, classes: int, episodes: int) -> None:
    params = yaml.safe_load(file.read_bytes())
    dataset, study = params["datasets"]["glyphs"], params["studies"]["glyphs"]
    dataset["source"], dataset["images"] = "../images", {"size": 36, "colour": "rgb"}
    dataset["split"] |= {"train": classes * 6 // 10, "validation": classes // 5}
    study |= {"dataset": "mine", "seeds": [0]}
    study["train"] |= {"way": 13, "shot": 3, "query": 4, "episodes": 200}
    study["test"] |= {"way": [7, 17], "shot": [2, 7], "query": 3, "episodes": episodes}
    study["graph"]["test_episodes"] = episodes // 10
    params |= {"methods": ["pn_m"], "datasets": {"mine": dataset}, "studies": {"mine": study}}
    file.write_text(yaml.safe_dump(params))


def measure(folder: Path, factor: float) -> Iterator[tuple[str, Cost]]:
    classes, project = int(_CLASSES * factor), folder / "project"
    write_images(folder / "images", classes)
    with redirect_stdout(io.StringIO()):
        init(project)
    write_params(project / paths.PARAMS, classes, int(_TEST_EPISODES * factor))
    for stage in _STAGES:
        yield stage.split()[0], run(project, *FEWSHOT, *stage.split())
    yield "dvc commit", run(project, *DVC, "commit", "--force")
    yield "dvc repro with nothing to do", run(project, *DVC, "repro")
    run(project, "git", "add", "--all")
    run(project, "git", "-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-m", "x")
    yield "compare", run(project, *FEWSHOT, "compare", "HEAD", "--check")
    write_images(folder / "examples", 17)
    model = str(paths.model("mine", "pn_m", 0))
    options = "--model", model, "--support", "../examples"
    yield "predict", run(project, *FEWSHOT, "predict", *options, "../images")


def rows(factors: Iterable[float]) -> Iterator[str]:
    for factor in factors:
        images = int(_CLASSES * factor) * _CLASS_SIZE
        with TemporaryDirectory() as folder:
            for name, cost in measure(Path(folder), factor):
                yield f"{name},{images},{cost.seconds:.1f},{cost.megabytes:.0f}"


def main(*factors: str) -> None:
    lines = rows(map(float, factors or ("0.1", "1", "10")))
    report("benchmark_scaling.csv", "command,images,seconds,megabytes", lines, save=not factors)


if __name__ == "__main__":
    main(*sys.argv[1:])
