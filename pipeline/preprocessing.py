"""What is done to an image before an encoder sees it. Prepared data and models both carry this."""

from typing import Literal

from pipeline.config import Settings


class Preprocessing(Settings):
    """Resize to `size` × `size` with Lanczos, with no crop, and scale to [0, 1]."""

    size: int
    channels: Literal[1, 3]
    # Dark ink on white becomes light on black, so that zero padding looks like more paper.
    invert: bool
