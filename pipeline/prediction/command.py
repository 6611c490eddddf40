"""`fewshot predict`: from folders and files to printed predictions."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from torch import Tensor

from pipeline.data.decoding import decode
from pipeline.data.folders import find_examples, find_images, flatten_classes
from pipeline.errors import UserError, listing
from pipeline.prediction.embedder import Embedder, Picture, refuse_unreadable
from pipeline.prediction.labeller import (
    MOST_RELATED_IMAGES,
    UNKNOWN,
    ClassifierName,
    Labeller,
    require_few_enough,
)
from pipeline.prediction.output import Prediction, print_csv, print_json, print_table
from pipeline.preprocessing import Preprocessing

MOST_ON_A_SHEET = 200
Batches = Iterable[tuple[list[Picture], Tensor]]


def predict(
    places: list[Path],
    model: str,
    support: Path,
    classifier: ClassifierName,
    unknown: bool,
    as_json: bool,
    sheet: Path | None,
    weights: Path | None,
    size: int | None,
) -> None:
    classes = find_examples(support)
    examples, example_classes = flatten_classes(classes)
    _check_paths(places, sheet, examples)
    if classifier == "relation":
        require_few_enough(len(examples) + len(list(islice(_files(places), MOST_RELATED_IMAGES))))

    embedder, numbers = Embedder(model, weights, size), {c: n for n, c in enumerate(classes)}
    labels = torch.tensor([numbers[name] for name in example_classes])
    labeller = Labeller(embedder.embed(examples), labels, embedder.calibration)
    threshold = labeller.threshold(classes) if unknown else None
    unreadable: list[str] = []
    batches = _with_progress(embedder.stream(_files(places), unreadable))
    if classifier == "relation":
        batches = _as_one(batches)

    names, first = list(classes), list[Prediction]()

    def predictions() -> Iterator[Prediction]:
        for files, query in batches:
            scores, best = (x.tolist() for x in labeller.probabilities(query, classifier).topk(2))
            far = (
                [False] * len(files) if threshold is None else labeller.is_unknown(query, threshold)
            )
            for file, top, (a, b), is_far in zip(files, scores, best, far, strict=True):
                ranked = (names[a], round(top[0], 4), names[b], round(top[1], 4))
                row = Prediction(str(file), *((UNKNOWN, None, *ranked[:2]) if is_far else ranked))
                if len(first) < MOST_ON_A_SHEET:
                    first.append(row)
                yield row

    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    (print_json if as_json else print_table if sys.stdout.isatty() else print_csv)(predictions())
    if sheet and first:
        _draw_sheet(first, sheet)
    refuse_unreadable(unreadable)


def _check_paths(places: list[Path], sheet: Path | None, examples: list[Path]) -> None:
    if missing := [str(place) for place in places if not place.exists()]:
        raise UserError(f"There is no file or folder {listing(missing)}.")
    if next(_files(places), None) is None:
        raise UserError(f"There are no images in {listing(map(str, places))}.")
    if sheet and sheet.suffix.lower() != ".png":
        raise UserError(f"The contact sheet is a PNG, so name it {sheet.stem}.png.")
    if sheet and sheet.exists() and any(map(sheet.samefile, (*examples, *_files(places)))):
        raise UserError(f"{sheet} is one of the images. Write the contact sheet elsewhere.")


def _files(places: list[Path]) -> Iterator[Path]:
    for place in places:
        yield from find_images(place) if place.is_dir() else [place]


def _with_progress(batches: Batches) -> Batches:
    with Progress(
        "{task.completed:,} images",
        TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task("", total=None)
        for files, embeddings in batches:
            progress.advance(task, len(files))
            yield files, embeddings


def _as_one(batches: Batches) -> Batches:
    if kept := list(batches):
        yield [file for files, _ in kept for file in files], torch.cat([rows for _, rows in kept])


def _draw_sheet(predictions: list[Prediction], path: Path) -> None:
    from pipeline.reporting.contact_sheet import THUMBNAIL, draw_contact_sheet  # slow to import

    rows = sorted(predictions, key=lambda row: (row.score is None, row.label, -(row.score or 0)))
    thumbnails = []
    for row in rows:
        with Path(row.file).open("rb") as file:
            thumbnails.append(decode(file, Preprocessing(size=THUMBNAIL, channels=3, invert=False)))
    captions = [row.label if row.score is None else f"{row.score:.2f} {row.label}" for row in rows]
    note = f"The first {len(rows)} images, by label and then by score."
    draw_contact_sheet(thumbnails, captions, path, note)
