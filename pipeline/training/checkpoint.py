"""The state that lets a killed training go on."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pipeline.files import atomic


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    # A digest of all that decides the training's course. State under another key is stale.
    key: str

    def load(self, device: torch.device) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        saved = torch.load(self.path, map_location=device, weights_only=True)
        return saved["state"] if saved["key"] == self.key else None

    def save(self, state: dict[str, Any]) -> None:
        # Through memory, since torch reports a full disk as an internal error.
        content = io.BytesIO()
        torch.save({"key": self.key, "state": state}, content)
        with atomic(self.path) as scratch:
            scratch.write_bytes(content.getbuffer())
