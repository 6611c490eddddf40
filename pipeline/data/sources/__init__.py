"""The data sets, by the name that `params.yaml` gives them."""

from pipeline.data.sources.glyphs import GLYPHS
from pipeline.data.sources.mini_imagenet import MINI_IMAGENET
from pipeline.data.sources.omniglot import OMNIGLOT

SOURCES = {"glyphs": GLYPHS, "omniglot": OMNIGLOT, "mini_imagenet": MINI_IMAGENET}
