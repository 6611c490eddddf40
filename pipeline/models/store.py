"""Model files: safetensors weights, and a card in the header with all that their use needs."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from pipeline.errors import UserError
from pipeline.files import atomic
from pipeline.models.encoder import Architecture, Encoder
from pipeline.preprocessing import Preprocessing
from pipeline.records import Recipe

FORMAT_VERSION = 1
# One key, because safetensors writes several in no fixed order.
_CARD = "fewshot-margin"


class Card(BaseModel):
    format_version: int
    architecture: Architecture
    preprocessing: Preprocessing
    method: str
    settings: dict[str, Any]
    trained_on: str


def save_model(path: Path, encoder: Encoder, recipe: Recipe) -> None:
    card = Card(
        format_version=FORMAT_VERSION,
        architecture=encoder.architecture,
        preprocessing=encoder.preprocessing,
        method=recipe.method,
        settings=recipe.settings,
        trained_on=recipe.data,
    )
    weights = {name: value.cpu().contiguous() for name, value in encoder.state_dict().items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(weights, {_CARD: card.model_dump_json()}))


def load_model(path: str | Path) -> tuple[Encoder, Card]:
    """The encoder, on the CPU and in evaluation mode, and its card."""
    try:
        with safe_open(path, "pt") as file:
            fields = json.loads((file.metadata() or {})[_CARD])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if fields["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} is from a newer fewshot-margin. Upgrade to open it.")
        card = Card.model_validate(fields)
    except (SafetensorError, KeyError, ValueError):
        raise UserError(f"{path} is damaged, or is no fewshot-margin model file.") from None
    encoder = Encoder(card.architecture, card.preprocessing)
    encoder.load_state_dict(weights)
    return encoder.eval(), card
