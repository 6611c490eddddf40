"""Decode a fetched data set into one array, and run a frozen encoder over it."""

from pipeline import paths
from pipeline.config import Conv4Images, load_params
from pipeline.data.prepared import write_prepared
from pipeline.preprocessing import Preprocessing


def prepare(dataset: str) -> None:
    images = load_params(paths.PARAMS).dataset(dataset).images
    raw, folder = paths.raw(dataset), paths.prepared(dataset)
    if isinstance(images, Conv4Images):
        preprocessing = Preprocessing(
            size=images.size,
            channels=3 if images.colour == "rgb" else 1,
            invert=images.colour == "ink",
        )
        index = write_prepared(raw, preprocessing, folder)
    else:
        from pipeline.stages.prepare_pretrained import prepare_pretrained  # imports torch

        index = prepare_pretrained(images, raw, folder)
    sizes = index.class_sizes.values()
    print(
        f"Prepared {sum(sizes):,} images in {len(sizes):,} classes "
        f"of {min(sizes)} to {max(sizes)}, with {len(index.duplicates)} sets of duplicates"
    )
