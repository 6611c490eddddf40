"""The images of one part of a split, ready to be gathered into batches."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from pipeline import paths
from pipeline.config import PartName
from pipeline.data.prepared import FEATURES, WEIGHTS, map_images, read_index
from pipeline.data.splits import Split, turns
from pipeline.errors import UserError


class Part:
    """Images are addressed by position: class after class, in the order of `class_names`."""

    def __init__(
        self, images: NDArray[np.uint8], split: Split, name: PartName, device: torch.device
    ) -> None:
        sizes, classes = split.index.class_sizes, split.classes[name]
        suffixes = turns(split.quarter_turns)
        self.class_names = [class_name + suffix for suffix in suffixes for class_name in classes]
        self.class_sizes = np.array([sizes[class_name] for class_name in classes] * len(suffixes))
        self.preprocessing = split.index.preprocessing
        self.device = device
        self._class_ends = torch.as_tensor(self.class_sizes.cumsum(), device=device)

        ends = dict(zip(sizes, np.cumsum(list(sizes.values())), strict=True))
        self._rows = torch.cat([torch.arange(ends[c] - sizes[c], ends[c]) for c in classes])
        # torch warns that the mapping is read-only, and nothing here writes to it.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._pixels = torch.from_numpy(images)
        if device.type != "cpu":
            self._pixels = self._pixels[self._rows].to(device)
            self._rows = torch.arange(len(self._rows), device=device)

        size = self.preprocessing.size
        grid = torch.arange(size * size, device=device).view(size, size)
        self._turned = torch.stack([grid.rot90(turn).flatten() for turn in range(len(suffixes))])

    def __len__(self) -> int:
        return len(self._rows) * len(self._turned)

    def classes(self, positions: Tensor) -> Tensor:
        """Each image's place in `class_names`."""
        return torch.bucketize(positions, self._class_ends, right=True)

    def images(self, positions: Tensor) -> Tensor:
        """The network's inputs: images, or a frozen encoder's features of them."""
        pixels = self._pixels.index_select(0, self._rows[positions % len(self._rows)])
        if len(self._turned) > 1:
            order = self._turned.index_select(0, positions // len(self._rows))
            flat = pixels.flatten(1, 2)
            pixels = flat.gather(1, order[..., None].expand_as(flat)).view_as(pixels)
        return pixels if pixels.ndim == 2 else to_network_input(pixels)


def to_network_input(pixels: Tensor) -> Tensor:
    """From uint8 (n, size, size, channels) to a channels-last (n, channels, ...) in [0, 1]."""
    return pixels.permute(0, 3, 1, 2).float().div_(255)


def open_part(split: Split, name: PartName, device: torch.device) -> Part:
    return Part(map_inputs(split), split, name, device)


def map_inputs(split: Split) -> NDArray[np.uint8]:
    """The whole data set's images, or a frozen encoder's features of them."""
    folder = paths.prepared(split.dataset)
    if read_index(folder).fingerprint != split.index.fingerprint:
        raise UserError(f"{folder} has changed since it was split. Run `dvc repro` again.")
    backbone = split.index.preprocessing.backbone
    frozen = backbone is not None and backbone.frozen
    return np.load(folder / FEATURES, mmap_mode="r") if frozen else map_images(folder)


def pretrained_weights(split: Split) -> dict[str, Tensor] | None:
    if not split.index.preprocessing.backbone:
        return None
    return load_file(paths.prepared(split.dataset) / WEIGHTS)
