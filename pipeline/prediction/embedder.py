"""Images to embeddings, a batch at a time, preprocessed as the model's training images were."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from pipeline.data.decoding import UnreadableImageError, decode, preprocess
from pipeline.data.parts import to_network_input
from pipeline.errors import UserError
from pipeline.methods.losses import EmbeddingMethod
from pipeline.methods.registry import load_model
from pipeline.models.pretrained import load_pretrained
from pipeline.models.store import Calibration
from pipeline.training.runtime import Runtime

Picture = str | os.PathLike[str] | Image.Image | NDArray[np.uint8]
_PIXELS_PER_BATCH = 400_000
_CHANNELS = {(), (1,), (3,), (4,)}
_FILE_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".json")


class Embedder:
    def __init__(
        self, model: str | Path, weights: Path | None = None, size: int | None = None
    ) -> None:
        """`model` is a trained model's file, or a timm name, to which the other two apply."""
        self._device = Runtime.start("float32").device
        self.calibration: Calibration | None = None
        self._to_unit_length = False  # a trained model sees to that itself
        network: nn.Module
        if Path(model).is_file():
            if weights or size:
                raise UserError(f"{model} has its own weights and size; those are for timm models.")
            network, method, card = load_model(model)
            if not isinstance(method, EmbeddingMethod):
                raise UserError(f"{model} is a {card.method} baseline. Use a main method's model.")
            self._preprocessing, self.calibration = card.preprocessing, card.calibration
        elif Path(model).is_dir() or Path(model).suffix in _FILE_SUFFIXES:
            raise UserError(f"{model} is not a file. Models are data/models/*/*/seedN.safetensors.")
        else:
            network, self._preprocessing = load_pretrained(str(model), weights, size, frozen=True)
            self._to_unit_length = True
        self._network = network.to(self._device)

    def stream(
        self, pictures: Iterable[Picture], unreadable: list[str]
    ) -> Iterator[tuple[list[Picture], Tensor]]:
        """Batches of readable pictures and their embeddings. The others join `unreadable`."""
        remaining = iter(pictures)
        batch_size = _PIXELS_PER_BATCH // self._preprocessing.size**2 + 1
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            while batch := list(islice(remaining, batch_size)):
                readable, arrays = [], []
                for picture, pixels in zip(batch, pool.map(self._read, batch), strict=True):
                    if isinstance(pixels, str):
                        unreadable.append(f"  {picture}: {pixels}")
                    else:
                        readable.append(picture)
                        arrays.append(pixels)
                if readable:
                    yield readable, self._embed(np.stack(arrays))

    def embed(self, pictures: Iterable[Picture]) -> Tensor:
        unreadable: list[str] = []
        batches = [embeddings for _, embeddings in self.stream(pictures, unreadable)]
        refuse_unreadable(unreadable)
        if not batches:
            raise UserError("There are no images to read.")
        return torch.cat(batches)

    @torch.no_grad()
    def _embed(self, pixels: NDArray[np.uint8]) -> Tensor:
        features = self._network(to_network_input(torch.from_numpy(pixels).to(self._device))).cpu()
        return F.normalize(features) if self._to_unit_length else features

    def _read(self, picture: Picture) -> NDArray[np.uint8] | str:
        """The pixels, or the reason why there are none."""
        if isinstance(picture, np.ndarray):
            if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in _CHANNELS:
                raise UserError(
                    "Each image array must be uint8, (height, width) or (height, width, channels). "
                    f"One is {picture.dtype}, {picture.shape}."
                )
            picture = Image.fromarray(picture.squeeze(2) if picture.shape[2:] == (1,) else picture)
        if isinstance(picture, Image.Image):
            return preprocess(picture, self._preprocessing)
        try:
            with Path(picture).open("rb") as file:
                return decode(file, self._preprocessing)
        except UnreadableImageError as error:
            return str(error)
        except OSError as error:
            return error.strerror or "can't be opened"


def refuse_unreadable(unreadable: list[str]) -> None:
    if unreadable:
        raise UserError("\n".join(["Remove or replace these, which can't be read:", *unreadable]))
