"""How often `predict --unknown` is wrong: python -m benchmarks.unknown MODEL FOLDER [SIZE]

FOLDER has a folder for each class, none of them seen in training or validation.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from pipeline.config import Shape
from pipeline.data.episodes import sample_episodes
from pipeline.data.folders import find_classes, flatten_classes
from pipeline.prediction.embedder import Embedder
from pipeline.prediction.labeller import Labeller

KNOWN, STRANGERS, QUERY, EPISODES = 5, 5, 5, 1000


def main(model: str, folder: str, size: str = "0") -> None:
    classes = find_classes(Path(folder))
    embedder = Embedder(model, size=int(size) or None)
    embeddings = embedder.embed(flatten_classes(classes)[0])
    sizes = np.array([len(files) for files in classes.values()])
    for shot in (1, 5) if embedder.calibration else (3, 5):  # a timm model needs same-class pairs
        shape, far = Shape(way=KNOWN + STRANGERS, shot=shot, query=QUERY), []
        labels = torch.arange(KNOWN).repeat_interleave(shot)
        for block in sample_episodes(sizes, shape, 0, EPISODES):
            for support, query in zip(block.support, block.query, strict=True):
                labeller = Labeller(
                    embeddings[support[: len(labels)]], labels, embedder.calibration
                )
                far.append(labeller.is_unknown(embeddings[query], labeller.threshold([])))
        known, strangers = (100 * torch.stack(far).float()).tensor_split([KNOWN * QUERY], dim=1)
        print(
            f"{KNOWN}-way {shot}-shot: {known.mean():.1f}% of known images called unknown, "
            f"{100 - strangers.mean():.1f}% of strangers given a class"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
