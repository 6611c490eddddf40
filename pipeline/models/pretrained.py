"""timm's models as encoders. timm is slow to import, so only the functions that need it do."""

from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import Self

import torch
from torch import Tensor, nn

from pipeline.errors import UserError, unknown
from pipeline.preprocessing import Backbone, Preprocessing


class Pretrained(nn.Module):
    """A frozen body has a square linear head to train, which starts as the identity."""

    def __init__(self, backbone: Backbone, body: nn.Module | None = None) -> None:
        import timm

        super().__init__()
        self.frozen = backbone.frozen
        self.body = body or timm.create_model(backbone.name, **backbone.arguments)
        self.body.requires_grad_(not self.frozen)
        for name in ("mean", "std"):
            values = torch.tensor(backbone.data_config[name])[:, None, None]
            self.register_buffer(name, values, persistent=False)
        self.head: nn.Module = nn.Identity()
        if self.frozen:
            width = (
                self.eval().extract(torch.zeros(1, *backbone.data_config["input_size"])).shape[1]
            )
            self.head = head = nn.Linear(width, width, bias=False)
            nn.init.eye_(head.weight)

    def extract(self, images: Tensor) -> Tensor:
        return self.body((images - self.get_buffer("mean")) / self.get_buffer("std"))

    def forward(self, inputs: Tensor) -> Tensor:
        """`inputs` are images, or the features that a frozen body has already given for them."""
        return self.head(inputs if inputs.ndim == 2 else self.extract(inputs))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.body.train(mode and not self.frozen)
        return self


def load_pretrained(
    name: str, weights: Path | None, size: int | None, frozen: bool
) -> tuple[Pretrained, Preprocessing]:
    """From Hugging Face, or from a file of weights. `size` replaces the model's own."""
    import timm

    if not timm.is_model(name):
        raise UserError(unknown("timm model", name, timm.list_models(), most=3))
    if weights and not weights.is_file():
        raise UserError(f"There is no file {weights} to take {name}'s weights from.")
    arguments = {"num_classes": 0}
    try:
        if size and getattr(timm.models.get_pretrained_cfg(name), "fixed_input_size", False):
            arguments["img_size"] = size  # its position embeddings are resampled
        overlay = {"file": str(weights), "custom_load": False} if weights else None
        load = partial(timm.create_model, name, True, pretrained_cfg_overlay=overlay, **arguments)
        body = load()
        # timm leaves what a file lacks at random, and says nothing. Two loads then differ.
        if weights and not all(map(torch.equal, body.parameters(), load().parameters())):
            raise ValueError("it lacks some of that model's weights, or names them otherwise")
    except Exception as error:  # timm, the hub and each format of weights all have their own
        reason = shorten(str(error), 200)
        raise UserError(
            f"Could not load {name} from {weights or 'Hugging Face'}: {reason}"
        ) from None
    config = timm.data.resolve_model_data_config(body, {"img_size": size})
    if len(set(config["input_size"][1:])) > 1:
        raise UserError(f"{name}'s own input is not square. Give a size.")
    try:
        features = body.eval()(torch.zeros(1, *config["input_size"])).shape[1]
    except (RuntimeError, AssertionError, ValueError):
        raise UserError(f"{name} can't take a size of {size}. Most models take 224.") from None
    backbone = Backbone(
        features=features,
        name=name,
        frozen=frozen,
        arguments=arguments,
        data_config=config,
    )
    preprocessing = Preprocessing(
        size=config["input_size"][1], channels=3, invert=False, backbone=backbone
    )
    return Pretrained(backbone, body).eval(), preprocessing
