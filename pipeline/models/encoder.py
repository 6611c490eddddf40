"""Images in, float32 embeddings out."""

import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.models.conv4 import FILTERS, Conv4
from pipeline.models.pretrained import Pretrained
from pipeline.preprocessing import Preprocessing


class Encoder(nn.Module):
    def __init__(self, preprocessing: Preprocessing, unit_length: bool = False) -> None:
        super().__init__()
        self.unit_length = unit_length
        self.width = FILTERS * (preprocessing.size // 16) ** 2  # of Conv-4
        pretrained = preprocessing.backbone
        self.backbone = Pretrained(pretrained) if pretrained else Conv4(preprocessing.channels)

    def forward(self, images: Tensor) -> Tensor:
        features = self.backbone(images).float()
        return F.normalize(features, dim=1) if self.unit_length else features
