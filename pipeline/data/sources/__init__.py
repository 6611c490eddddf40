"""The data sets that `source` can name in `params.yaml`."""

from functools import cache
from pathlib import Path

from pipeline.config import look_up
from pipeline.data.sources.glyphs import GLYPHS
from pipeline.data.sources.mini_imagenet import MINI_IMAGENET
from pipeline.data.sources.omniglot import OMNIGLOT
from pipeline.data.sources.own_folder import own_folder
from pipeline.data.sources.source import Source

SOURCES = {"glyphs": GLYPHS, "omniglot": OMNIGLOT, "mini_imagenet": MINI_IMAGENET}


def public_name(source: Path) -> str | None:
    """A public set is named by the folder of its code here, so DVC can watch any source alike."""
    return source.name if source.parent == Path("pipeline/data/sources") else None


@cache
def open_source(source: Path) -> Source:
    if name := public_name(source):
        return look_up("data set", name, SOURCES, at="source")
    return own_folder(source)
