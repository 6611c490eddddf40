"""The `fewshot` command. Each command imports its own code, so that none waits for the others'."""

import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.errors import UserError

app = typer.Typer(
    help="Few-shot image classification with margin losses. `dvc repro` runs the stages in order.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
stage = partial(app.command, rich_help_panel="Stages")

Dataset = Annotated[str, typer.Argument(help="A key of `datasets` in params.yaml.")]
Study = Annotated[str, typer.Argument(help="A key of `studies` in params.yaml.")]
Group = Annotated[str, typer.Argument(help="A study, or the word `baselines` or `best`.")]
Name = Annotated[str, typer.Argument(help="One of the study's methods, or a row of that block.")]
Row = Annotated[str, typer.Argument(help="A key of `baselines` in params.yaml.")]


@stage()
def fetch(dataset: Dataset) -> None:
    """Take a data set from $FEWSHOT_DATA, or download it."""
    from pipeline.stages.fetch import fetch

    fetch(dataset)


@stage()
def prepare(dataset: Dataset) -> None:
    """Decode and resize a data set into one array."""
    from pipeline.stages.prepare import prepare

    prepare(dataset)


@stage()
def split(study: Study) -> None:
    """Divide the classes between training, validation and test."""
    from pipeline.stages.split import split

    split(study)


@stage()
def train(group: Group, name: Name) -> None:
    """Train a method with each of its seeds, or resume doing so."""
    from pipeline.stages.train import train

    train(group, name)


@stage()
def evaluate(group: Group, name: Name) -> None:
    """Score a method's models on the test episodes."""
    from pipeline.stages.evaluate import evaluate

    evaluate(group, name)


@stage()
def tune(group: Group, name: Name) -> None:
    """Choose the graph classifiers' settings on validation classes."""
    from pipeline.stages.tune import tune

    tune(group, name)


@stage()
def propagate(group: Group, name: Name) -> None:
    """Score the graph classifiers on the test episodes."""
    from pipeline.stages.propagate import propagate

    propagate(group, name)


@stage()
def figures(study: Study) -> None:
    """Draw a study's figures."""
    from pipeline.stages.figures import figures

    figures(study)


@stage()
def report(study: Study) -> None:
    """Write a study's tables and page, and log its results to MLflow."""
    from pipeline.stages.report import report

    report(study)


@stage("report_baseline")
def report_baseline(row: Row) -> None:
    """Write a baseline's table, and log its results to MLflow."""
    from pipeline.stages.report_baseline import report_baseline

    report_baseline(row)


@stage("report_best")
def report_best(study: Study) -> None:
    """Write the test results of our own recipe, and log them to MLflow."""
    from pipeline.stages.report_best import report_best

    report_best(study)


@stage()
def ablate(study: Study) -> None:
    """Train our own recipe briefly, whole and with each part changed."""
    from pipeline.stages.ablate import ablate

    ablate(study)


@stage("report_ablation")
def report_ablation(study: Study) -> None:
    """Write the page on our own recipe's pace and parts, on validation classes."""
    from pipeline.stages.report_ablation import report_ablation

    report_ablation(study)


@stage()
def search(study: Study) -> None:
    """Search for the best margins and scales, here or on the cluster at $RAY_ADDRESS."""
    from pipeline.stages.search import search

    search(study)


@stage("report_search")
def report_search(study: Study) -> None:
    """Write a search's table, figure and best values."""
    from pipeline.stages.report_search import report_search

    report_search(study)


@stage()
def overview() -> None:
    """Write reports/README.md and reports/results.csv from the studies' reports."""
    from pipeline.stages.overview import overview

    overview()


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to make it.")]) -> None:
    """Make a project: Git, DVC, the code, and params.yaml with the offline study."""
    from pipeline.new_project import init

    init(folder)


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them, to label.")],
    model: Annotated[str, typer.Option(help="A trained model's file, or a timm name.")],
    support: Annotated[Path, typer.Option(help="A folder with a folder of examples a class.")],
    classifier: Annotated[
        Literal["prototype", "relation"], typer.Option(help="`relation` labels them together.")
    ] = "prototype",
    unknown: Annotated[
        bool, typer.Option("--unknown", help="Say so if far from every class.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    sheet: Annotated[Path | None, typer.Option(help="Write a contact sheet to this PNG.")] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A timm model's weights, from a file.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=16, max=1024, help="A timm model's input size.")
    ] = None,
) -> None:
    """Label images from a few examples of each class. Prints CSV, or a table on a terminal."""
    from pipeline.prediction.command import predict

    predict(paths, model, support, classifier, unknown, as_json, sheet, weights, size)


@app.command()
def compare(
    revision: Annotated[str, typer.Argument(help="A commit, branch or tag.")],
    check: Annotated[
        bool, typer.Option("--check", help="Fail if reports/ is stale against params.yaml.")
    ] = False,
) -> None:
    """Print Markdown for a pull request: the parameters and accuracies changed since a commit."""
    from pipeline.review.compare import compare

    compare(revision, check)


@app.command()
def track() -> None:
    """Put every evaluated model in MLflow, once, from the result files."""
    from pipeline.stages.track import track

    track()


def main() -> None:
    try:
        app(prog_name="fewshot")
    except UserError as error:
        sys.exit(f"error: {error}")
    except FileNotFoundError as error:
        sys.exit(
            f"error: {error.filename or error} is missing. `dvc repro` makes a stage's inputs."
        )
    except (MemoryError, RuntimeError) as error:
        # torch has no exception of its own for a CPU's memory.
        if not isinstance(error, MemoryError) and not re.search(
            "allocate|out of memory", str(error)
        ):
            raise
        sys.exit("error: Out of memory. Lower way, shot or query, or the images' size.")
    except OSError as error:
        sys.exit(f"error: {error}. Once that is mended, `dvc repro` goes on from here.")
