"""`best`, our own recipe for Conv-4: its settings, and how its network looks at an image."""

from typing import Annotated, Any, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Discriminator, Field, NonNegativeFloat, PositiveFloat, Tag, model_validator
from torch import Tensor, nn

from pipeline.config import Distinct, ImageSize, Settings, Shape
from pipeline.methods.losses import EmbeddingMethod, PrototypicalMargin
from pipeline.models.conv4 import FILTERS, Conv4
from pipeline.preprocessing import Preprocessing

Share = Annotated[float, Field(ge=0, le=1)]


class ClassLoss(Settings):
    """Softmax over all the training classes, of `scale` × the cosine with a learned vector each."""

    scale: PositiveFloat


class Jitter(Settings):
    """Each training image is a random view. All but `crop` are the most either way."""

    crop: Annotated[float, Field(gt=0, le=1)]  # the share of a side in view, before the zoom
    zoom: Share  # on a log scale
    stretch: Share  # of each axis, on a log scale, and the shear
    shift: Share  # of a side
    degrees: Annotated[float, Field(ge=0, le=180)]
    colour: Share  # the change in each of saturation, contrast and brightness


class Views(Settings):
    """An embedding joins those of every size and turn."""

    sizes: Distinct[ImageSize]
    turns: bool
    mirror: bool  # whether each is an average with its mirror image's
    regions: Annotated[int, Field(ge=1)]  # a side, over which the last maps are averaged
    centre: bool  # whether to subtract the training images' mean

    @model_validator(mode="after")
    def _regions_fit(self) -> Self:
        if self.regions > (side := max(self.sizes) // 16):
            raise ValueError(f"the last maps are at most {side}×{side}, so lower regions")
        return self


def _kind_of_objective(value: object) -> str | None:
    keys = set(dict(value)) if isinstance(value, dict | Settings) else None
    return "<margin>" if keys == {"margin", "alpha"} else "<classes>" if keys == {"scale"} else None


class Best(EmbeddingMethod):
    objective: Annotated[
        Annotated[PrototypicalMargin, Tag("<margin>")] | Annotated[ClassLoss, Tag("<classes>")],
        Discriminator(
            _kind_of_objective,
            custom_error_type="objective",
            custom_error_message="give margin and alpha, or scale alone",
        ),
    ]
    muon_rate: PositiveFloat | None  # for the filters; with none, Adam trains them too
    weight_decay: NonNegativeFloat
    one_cycle: bool
    size: ImageSize  # of the training images
    jitter: Jitter
    mirrored: Literal["same_class", "new_class", "never"]
    views: Views

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> "Viewer":
        return Viewer(preprocessing.channels, self.views)

    def training_loss(self, network: nn.Module, images: Tensor, shape: Shape) -> Tensor:
        raise TypeError("its loss needs the images' classes: train it with BestTrainer")


class Viewer(nn.Module):
    """A Conv-4 that embeds several views of an image, at unit length."""

    def __init__(self, channels: int, views: Views) -> None:
        super().__init__()
        self.backbone, self.views = Conv4(channels), views
        self._turns = range(4 if views.turns else 1)
        shape = len(views.sizes) * len(self._turns), FILTERS * views.regions**2
        self.centre = nn.Buffer(torch.zeros(shape))

    def forward(self, images: Tensor) -> Tensor:
        return F.normalize(F.normalize(self.each_view(images) - self.centre, dim=2).flatten(1))

    def each_view(self, images: Tensor) -> Tensor:
        """(images, views, features), not centred."""
        resized = (F.interpolate(images, size, mode="bilinear") for size in self.views.sizes)
        embeddings = []
        for view in (each.rot90(turn, (2, 3)) for each in resized for turn in self._turns):
            features = self.pooled(view, self.views.regions)
            if self.views.mirror:
                features += self.pooled(view.flip(3), self.views.regions)
            embeddings.append(F.normalize(features))
        return torch.stack(embeddings, dim=1)

    def pooled(self, images: Tensor, regions: int = 1) -> Tensor:
        """The last maps' means over a grid of regions, which gives any size the same width."""
        side = images.shape[-1] // 16
        features = self.backbone(images.contiguous(memory_format=torch.channels_last)).float()
        return F.adaptive_avg_pool2d(features.view(-1, FILTERS, side, side), regions).flatten(1)
