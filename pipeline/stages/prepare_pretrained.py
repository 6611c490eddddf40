"""`prepare` for a pretrained encoder: its own preprocessing, its weights, and frozen features."""

from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from safetensors.torch import save

from pipeline.config import PretrainedImages
from pipeline.data.parts import to_network_input
from pipeline.data.prepared import FEATURES, Index, map_images, write_prepared
from pipeline.files import atomic
from pipeline.models.pretrained import load_pretrained
from pipeline.training.runtime import Runtime

_BATCH = 32


@torch.no_grad()
def prepare_pretrained(images: PretrainedImages, raw: Path, folder: Path) -> Index:
    network, preprocessing = load_pretrained(
        images.pretrained, images.weights, images.size, images.frozen
    )
    weights = save(
        {name: value.clone().contiguous() for name, value in network.body.state_dict().items()}
    )
    index = write_prepared(raw, preprocessing, folder, weights)
    if images.frozen:
        device, pixels = Runtime.start("float32").device, map_images(folder)
        network.to(device)
        features = [
            network.extract(
                to_network_input(torch.tensor(pixels[start : start + _BATCH], device=device))
            ).cpu()
            for start in track(
                range(0, len(pixels), _BATCH), "Features", console=Console(stderr=True)
            )
        ]
        with atomic(folder / FEATURES) as scratch, scratch.open("wb") as file:
            np.save(file, torch.cat(features).numpy())
    return index
