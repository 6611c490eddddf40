"""The one training loop."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from pipeline.config import Training
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.errors import UserError
from pipeline.methods.losses import Method
from pipeline.models.encoder import Architecture, Encoder
from pipeline.records import CurvePoint, best_point
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.cuda_graph import GraphedStep
from pipeline.training.runtime import Runtime

_GPU_EPISODES_PER_CHECK = 50  # reading a loss makes the CPU wait for the GPU


class Observer(Protocol):
    def advanced(self, episode: int) -> None: ...

    def validated(self, curve: list[CurvePoint]) -> None: ...


class Trainer:
    def __init__(
        self, method: Method, schedule: Training, part: Part, runtime: Runtime, seed: int
    ) -> None:
        self.method, self.schedule, self.part = method, schedule, part
        self.runtime, self.seed = runtime, seed
        on_gpu = runtime.device.type == "cuda"
        architecture = Architecture(backbone="conv4", unit_length=method.unit_length)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.encoder = Encoder(architecture, part.preprocessing).to(runtime.device)
        # The rate is a tensor so that a captured step sees it change.
        rate = torch.tensor(schedule.learning_rate, device=runtime.device)
        self.optimiser = torch.optim.Adam(
            self.encoder.parameters(), rate, fused=True, capturable=on_gpu
        )
        self._take_step = GraphedStep(self._step) if on_gpu else self._step
        self._check_every = _GPU_EPISODES_PER_CHECK if on_gpu else 1

    def fit(
        self,
        validate: Callable[[Encoder], float],
        every: int,
        checkpoint: Checkpoint,
        observer: Observer,
    ) -> list[CurvePoint]:
        """Train to the schedule's end, and leave the encoder as it was when it validated best."""
        curve: list[CurvePoint] = []
        if state := checkpoint.load(self.runtime.device):
            self.encoder.load_state_dict(state["weights"])
            self.optimiser.load_state_dict(state["optimiser"])
            curve, best_weights = [CurvePoint(**point) for point in state["curve"]], state["best"]

        while (start := curve[-1].episode if curve else 0) < self.schedule.episodes:
            stop = min(start + every, self.schedule.episodes)
            loss = self._train(start, stop, observer)
            with self.runtime.autocast():
                accuracy = validate(self.encoder.eval())
            curve.append(CurvePoint(episode=stop, loss=loss, accuracy=accuracy))
            if best_point(curve).episode == stop:
                best_weights = deepcopy(self.encoder.state_dict())
            checkpoint.save(
                {
                    "weights": self.encoder.state_dict(),
                    "optimiser": self.optimiser.state_dict(),
                    "curve": [point.model_dump() for point in curve],
                    "best": best_weights,
                }
            )
            observer.validated(curve)

        self.encoder.eval().load_state_dict(best_weights)
        return curve

    def _train(self, start: int, stop: int, observer: Observer) -> float:
        """Take a step for each of these episodes, and return their mean loss."""
        self.encoder.train()
        losses = torch.zeros(stop - start, device=self.runtime.device)
        for episode, positions in enumerate(self._episodes(start, stop), start):
            halvings = episode // self.schedule.halve_every if self.schedule.halve_every else 0
            self.optimiser.param_groups[0]["lr"].fill_(self.schedule.learning_rate * 0.5**halvings)
            losses[episode - start] = self._take_step(positions)
            if (done := episode + 1) % self._check_every == 0 or done == stop:
                _require_finite(losses, start)
                observer.advanced(done)
        return losses.mean().item()

    def _episodes(self, start: int, stop: int) -> Iterator[Tensor]:
        for block in sample_episodes(self.part.class_sizes, self.schedule, self.seed, stop, start):
            positions = np.concatenate([block.support, block.query], axis=1)
            yield from torch.from_numpy(positions).to(self.runtime.device)

    def _step(self, positions: Tensor) -> Tensor:
        way, shot = self.schedule.way, self.schedule.shot
        with self.runtime.autocast():
            embeddings = self.encoder(self.part.images(positions))
        support, query = embeddings.tensor_split([way * shot])
        loss = self.method.loss(support.unflatten(0, (way, shot)), query)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.detach()


def _require_finite(losses: Tensor, start: int) -> None:
    if not losses.isfinite().all():
        first = start + 1 + int(losses.isfinite().int().argmin())
        raise UserError(
            f"The loss turned NaN or infinite at episode {first:,}, so no model was written. "
            "Lower train.learning_rate or the method's scale."
        )
