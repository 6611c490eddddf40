"""Model files: safetensors weights, and a card in the header with all that their use needs."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from pipeline.errors import UserError
from pipeline.files import atomic
from pipeline.preprocessing import Preprocessing

FORMAT_VERSION = 1
# One key, because safetensors writes several in no fixed order.
_CARD = "fewshot-margin"


class Calibration(BaseModel):
    """Set on validation classes, for `predict`."""

    scale: float  # turns squared distances to the class means into logits
    threshold: float  # an image whose mean cosine with every class is below it is unknown


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    architecture: dict[str, Any]
    preprocessing: Preprocessing
    method: str
    settings: dict[str, Any]
    trained_on: str
    calibration: Calibration | None = None


def save_model(path: Path, network: nn.Module, card: Card) -> None:
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(weights, {_CARD: card.model_dump_json()}))


def read_model(path: str | Path) -> tuple[dict[str, Tensor], Card]:
    try:
        with safe_open(path, "pt") as file:
            fields = json.loads((file.metadata() or {})[_CARD])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if fields["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} is from a newer fewshot-margin. Upgrade to open it.")
        return weights, Card.model_validate(fields)
    except (SafetensorError, KeyError, ValueError):
        raise UserError(f"{path} is damaged, or is no fewshot-margin model file.") from None
