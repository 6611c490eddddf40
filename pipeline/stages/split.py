"""Divide a study's classes between training, validation and test."""

from pipeline import paths
from pipeline.config import load_params
from pipeline.data.prepared import read_index
from pipeline.data.sources import open_source
from pipeline.data.splits import Split, split_classes


def split(study: str) -> None:
    params = load_params(paths.PARAMS)
    name = params.study(study).dataset
    dataset = params.datasets[name]
    source = open_source(dataset.source)
    result = Split(
        dataset=name,
        title=source.title,
        index=read_index(paths.prepared(name)),
        quarter_turns=dataset.quarter_turns,
        classes=split_classes(name, source, dataset),
    )
    result.write(paths.split(study))
    print(", ".join(f"{len(names):,} {part} classes" for part, names in result.classes.items()))
