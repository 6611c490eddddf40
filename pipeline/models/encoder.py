"""The network that a method trains: images in, float32 embeddings out."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.config import Settings
from pipeline.models.conv4 import Conv4
from pipeline.preprocessing import Preprocessing


class Architecture(Settings):
    backbone: Literal["conv4"]
    unit_length: bool


class Encoder(nn.Module):
    def __init__(self, architecture: Architecture, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.architecture = architecture
        self.preprocessing = preprocessing
        self.backbone = Conv4(preprocessing.channels)

    def forward(self, images: Tensor) -> Tensor:
        features = self.backbone(images).float()
        return F.normalize(features, dim=1) if self.architecture.unit_length else features
