"""Decode a fetched data set into one array."""

from pipeline import paths
from pipeline.config import load_params, look_up
from pipeline.data.prepared import write_prepared
from pipeline.data.sources import SOURCES
from pipeline.preprocessing import Preprocessing


def prepare(dataset: str) -> None:
    size = load_params(paths.PARAMS).dataset(dataset).image_size
    source = look_up("data set", dataset, SOURCES, at="datasets")
    preprocessing = Preprocessing(size=size, channels=source.channels, invert=source.invert)
    index = write_prepared(paths.raw(dataset), preprocessing, paths.prepared(dataset))
    sizes = index.class_sizes.values()
    print(f"Prepared {sum(sizes):,} images of {len(sizes):,} classes, {index.fingerprint}")
