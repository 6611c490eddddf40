"""The Neural Statistician (Edwards and Storkey, 2017): a variational autoencoder of sets.

A set is the images of one class in an episode. It has a latent c, and each image a latent z.
"""

from typing import Annotated, Any, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from pipeline.config import Shape
from pipeline.methods.method import Method, split_episode
from pipeline.preprocessing import Preprocessing

_SET_LATENT, _IMAGE_LATENT, _HIDDEN = 512, 16, 256


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> "Gaussian":
        return cls(*outputs.float().chunk(2, dim=-1))

    def sample(self) -> Tensor:
        return self.mean + torch.randn_like(self.mean) * (self.log_variance / 2).exp()


def divergence(q: Gaussian, p: Gaussian) -> Tensor:
    """KL(q ‖ p), summed over the last axis."""
    ratio = (q.log_variance.exp() + (q.mean - p.mean).square()) * (-p.log_variance).exp()
    return (ratio + p.log_variance - q.log_variance - 1).sum(-1) / 2


class SetAutoencoder(nn.Module):
    def __init__(self, preprocessing: Preprocessing, filters: int) -> None:
        super().__init__()
        sizes = [-(-preprocessing.size // 2**halvings) for halvings in range(4)]
        self.features = _encoder(preprocessing.channels, filters, sizes[-1])
        self.set_head = Dense(_HIDDEN + 1, 2 * _SET_LATENT)  # q(c | set)
        self.image_head = Dense(_HIDDEN + _SET_LATENT, 2 * _IMAGE_LATENT)  # q(z | x, c)
        self.prior_head = Dense(_SET_LATENT, 2 * _IMAGE_LATENT)  # p(z | c)
        self.decoder = _decoder(preprocessing.channels, filters, sizes)  # p(x | z, c)
        self.updates = nn.Buffer(torch.zeros(()))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images).float()

    def set_posterior(self, features: Tensor, kept: Tensor | None = None) -> Gaussian:
        """From the mean of a set's features (..., members, features), and how many it has."""
        kept = torch.ones_like(features[..., :1]) if kept is None else kept
        members = kept.sum(-2)
        summary = torch.cat([(features * kept).sum(-2) / members, 1 / members], dim=-1)
        return Gaussian.of(self.set_head(summary))


class Statistician(Method):
    classifier = "divergence"

    filters: Annotated[int, Field(ge=2)]  # doubled after every third convolution
    # Updates over which the KL terms' weight rises to 1. It gives the decoder time to learn to
    # read the latents; 1 switches it off.
    warm_up: PositiveInt

    def architecture(self, way: int) -> dict[str, Any]:
        return {"filters": self.filters}

    def network(self, architecture: dict[str, Any], preprocessing: Preprocessing) -> SetAutoencoder:
        return SetAutoencoder(preprocessing, **architecture)

    def training_loss(self, network: SetAutoencoder, images: Tensor, shape: Shape) -> Tensor:
        """The negative evidence bound, per image."""
        [support], [query] = split_episode(images, shape)
        sets = torch.cat([support, query.unflatten(0, (shape.way, -1))], dim=1)
        count, members = sets.shape[:2]
        pixels = sets.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        features = network(pixels).unflatten(0, (count, members))

        # The members come in random order, so keeping the first few drops some at random.
        last_kept = torch.randint(members, (count, 1, 1), device=images.device)
        kept = torch.arange(members, device=images.device)[:, None] <= last_kept
        set_posterior = network.set_posterior(features, kept.float())
        c = set_posterior.sample()[:, None]
        each_c = c.expand(-1, members, -1)
        image_posterior = Gaussian.of(network.image_head(torch.cat([features, each_c], dim=2)))
        latents = torch.cat([image_posterior.sample(), each_c], dim=2)
        logits = network.decoder(latents.flatten(0, 1)).float()

        zero = c.new_zeros(())
        image_terms = divergence(image_posterior, Gaussian.of(network.prior_head(c))).sum()
        set_terms = divergence(set_posterior, Gaussian(zero, zero)).sum()  # once a set
        weight = (network.updates.add_(1) / self.warm_up).clamp_max(1)
        reconstruction = F.binary_cross_entropy_with_logits(logits, pixels, reduction="sum")
        return (reconstruction + weight * (image_terms + set_terms)) / len(pixels)

    def classify(self, network: SetAutoencoder, support: Tensor, query: Tensor) -> Tensor:
        """Minus KL(q(c | support) ‖ q(c | query))."""
        classes, queries = network.set_posterior(support), network.set_posterior(query[:, :, None])
        each_class = zip(*(field.split(1, dim=1) for field in classes), strict=True)
        return -torch.stack([divergence(Gaussian(*fields), queries) for fields in each_class], 2)


class Elu(nn.Module):
    """ELU through `exp`: on a CPU, torch's own takes as long as all the convolutions."""

    def forward(self, maps: Tensor) -> Tensor:
        positive = maps.relu()
        return positive + ((maps - positive).exp() - 1)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        Elu(),
    )


def _encoder(channels: int, filters: int, last_size: int) -> nn.Module:
    layers = nn.Sequential()
    for width in (filters, 2 * filters, 4 * filters):
        for stride in (1, 1, 2):
            layers.append(_convolution(channels, width, stride))
            channels = width
    dense = nn.Linear(channels * last_size**2, _HIDDEN, bias=False)
    return layers.extend([nn.Flatten(), dense, nn.BatchNorm1d(_HIDDEN), nn.ELU()])


def _decoder(channels: int, filters: int, sizes: list[int]) -> nn.Module:
    """Lighter than the encoder, since only training runs it."""
    *larger, smallest = sizes
    inputs = 2 * filters
    layers = nn.Sequential(
        Dense(_IMAGE_LATENT + _SET_LATENT, inputs * smallest**2),
        nn.Unflatten(1, (inputs, smallest, smallest)),
    )
    for size, width in zip(reversed(larger), (inputs, filters, filters // 2), strict=True):
        layers.extend([nn.Upsample(size), _convolution(inputs, width)])
        inputs = width
    pixels = nn.Conv2d(inputs, channels, 3, padding=1)
    assert pixels.bias is not None
    nn.init.constant_(pixels.bias, -2.5)  # most of a drawing is blank
    return layers.append(pixels)


class Dense(nn.Sequential):
    """One hidden layer. Without its batch norm the latents' noise drowns what they carry."""

    def __init__(self, inputs: int, outputs: int) -> None:
        hidden = nn.Linear(inputs, _HIDDEN, bias=False), nn.BatchNorm1d(_HIDDEN), nn.ELU()
        super().__init__(*hidden, nn.Linear(_HIDDEN, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows.reshape(-1, rows.shape[-1])).view(*rows.shape[:-1], -1)
