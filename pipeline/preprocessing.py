"""What is done to an image before an encoder sees it. Prepared data and models both carry this."""

from typing import Any, Literal

from pipeline.config import Settings


class Backbone(Settings):
    """A pretrained timm model, which brings its own resizing, crop and normalisation."""

    name: str
    frozen: bool
    features: int
    arguments: dict[str, Any]  # for `timm.create_model`
    data_config: dict[str, Any]  # from `timm.data.resolve_model_data_config`

    def __str__(self) -> str:
        return f"pretrained {self.name}, {'frozen' if self.frozen else 'fine-tuned'}"


class Preprocessing(Settings):
    """Without a backbone: a Lanczos resize to `size` × `size` with no crop."""

    size: int
    channels: Literal[1, 3]
    # Dark ink on white becomes light on black, so that zero padding looks like more paper.
    invert: bool
    backbone: Backbone | None = None
