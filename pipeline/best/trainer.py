"""What `best` changes in the training loop: the images, the loss and the optimisers."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pipeline.best.jitter import jittered
from pipeline.best.muon import FilterMuon
from pipeline.methods.best import Best, ClassLoss, Viewer
from pipeline.methods.method import labels_in_order, split_episode
from pipeline.models.conv4 import FILTERS
from pipeline.training.loop import Trainer

_WARM_UP = 0.1  # of a one-cycle schedule
_CENTRING_IMAGES, _CENTRING_BATCH = 1024, 64


class BestTrainer(Trainer):
    method: Best
    network: Viewer
    _capturable = False  # torch's Muon reads its rate on the CPU

    def _learned(self) -> nn.Module:
        """The class vectors serve training alone, and stay out of the model's file."""
        learned = nn.ModuleDict({"network": self.network})
        if isinstance(self.method.objective, ClassLoss):
            classes = len(self.part.class_sizes) * (1 + (self.method.mirrored == "new_class"))
            learned["classes"] = nn.Linear(FILTERS, classes, bias=False)
        return learned

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        method, weights = self.method, list(self.learned.parameters())
        norms, vectors, filters = ([w for w in weights if w.ndim == n] for n in (1, 2, 4))
        groups: list[dict[str, object]] = [
            {"params": norms, "weight_decay": 0},
            {"params": vectors if method.muon_rate else vectors + filters},
        ]
        rate, decay = self.schedule.learning_rate, method.weight_decay
        adam = torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
        return [adam, FilterMuon(filters, method.muon_rate, decay)] if method.muon_rate else [adam]

    def _rate_factor(self, episode: int) -> float:
        done = (episode + 0.5) / self.schedule.episodes
        rise_and_fall = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        return super()._rate_factor(episode) * (rise_and_fall if self.method.one_cycle else 1)

    def _loss(self, positions: Tensor) -> Tensor:
        method, shape, positions = self.method, self.schedule, positions.flatten()
        mirror, ink = self._mirror(), self.part.preprocessing.invert
        images = jittered(self.part.images(positions), method.jitter, mirror, method.size, ink)
        with self.runtime.autocast():
            embeddings = F.normalize(self.network.pooled(images))
        if not isinstance(method.objective, ClassLoss):
            support, query = split_episode(embeddings[None], shape)
            return method.objective.loss(support[0], query[0])
        labels = self.part.classes(positions)
        if method.mirrored == "new_class":
            labels = 2 * labels + mirror
        vectors = F.normalize(self.learned.get_parameter("classes.weight"))
        return F.cross_entropy(method.objective.scale * embeddings @ vectors.T, labels)

    def _mirror(self) -> Tensor:
        """Which of an episode's images to flip: half of them, or those of half its classes."""
        shape, device = self.schedule, self.runtime.device
        flips = torch.rand(shape.images, device=device) < 0.5 * (self.method.mirrored != "never")
        if self.method.mirrored != "new_class":
            return flips
        counts = shape.way * shape.shot, shape.way * shape.query
        return flips[torch.cat([labels_in_order(shape.way, count, device) for count in counts])]

    def _validate(self, validate: Callable[[nn.Module], float]) -> float:
        if self.method.views.centre:
            self._recentre()
        return super()._validate(validate)

    @torch.no_grad()
    def _recentre(self) -> None:
        spread = torch.linspace(0, len(self.part) - 1, _CENTRING_IMAGES, dtype=torch.float64)
        batches = spread.long().to(self.runtime.device).split(_CENTRING_BATCH)
        views = [self.network.eval().each_view(self.part.images(batch)) for batch in batches]
        self.network.centre.copy_(torch.cat(views).mean(0))
