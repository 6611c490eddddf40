"""Dividing classes between training, validation and test."""

import hashlib

from pipeline.config import Dataset, PartName
from pipeline.data.prepared import Index
from pipeline.data.sources.source import Source
from pipeline.errors import UserError
from pipeline.files import Record

QUARTER_TURNS = ("", " turned 90°", " turned 180°", " turned 270°")


class Split(Record):
    """A study's data. It holds the fingerprint, so later stages need depend on nothing else."""

    dataset: str
    title: str
    index: Index
    quarter_turns: bool
    classes: dict[PartName, list[str]]

    @property
    def description(self) -> str:
        size, index = self.index.preprocessing.size, self.index
        data = f"{self.title} at {size}×{size} ({index.variant}; fingerprint {index.fingerprint})"
        return f"{data}, with {backbone}" if (backbone := index.preprocessing.backbone) else data


def split_classes(name: str, source: Source, dataset: Dataset) -> dict[PartName, list[str]]:
    split, at = dataset.split, f"params.yaml: datasets.{name}.split"
    if split == "given":
        if source.given_split is None:
            raise UserError(
                f"{at}: {name} comes with no split of its classes, such as train/, val/ and test/ "
                "folders with different classes in each. Give seed, train and validation."
            )
        return dict(source.given_split)
    total, held = len(source.class_sizes), split.train + split.validation
    if held >= total:
        raise UserError(f"{at}: train and validation take {held} classes of {total}; leave some")
    # Ordered by a hash, since NumPy does not promise the same shuffle from release to release.
    shuffled = sorted(
        source.class_sizes, key=lambda c: hashlib.sha256(f"{split.seed}/{c}".encode()).digest()
    )
    return {
        "train": sorted(shuffled[: split.train]),
        "validation": sorted(shuffled[split.train : held]),
        "test": sorted(shuffled[held:]),
    }


def turns(quarter_turns: bool) -> tuple[str, ...]:
    """The suffixes of the classes that each class of a split gives."""
    return QUARTER_TURNS if quarter_turns else QUARTER_TURNS[:1]
