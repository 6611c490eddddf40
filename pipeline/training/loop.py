"""The one training loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.config import Training
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import Part
from pipeline.errors import UserError
from pipeline.methods.method import Method
from pipeline.records import CurvePoint, kept_point
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.cuda_graph import GraphedStep
from pipeline.training.runtime import Runtime

_GPU_UPDATES_PER_CHECK = 50  # reading a loss makes the CPU wait for the GPU


class DivergedError(UserError):
    pass


class Observer(Protocol):
    def advanced(self, episode: int) -> None: ...

    def validated(self, curve: list[CurvePoint]) -> None: ...


class Trainer:
    _capturable = True  # whether a CUDA graph can hold its step

    def __init__(
        self,
        method: Method,
        schedule: Training,
        part: Part,
        runtime: Runtime,
        seed: int,
        pretrained: dict[str, Tensor] | None = None,
    ) -> None:
        self.method, self.schedule, self.part = method, schedule, part
        self.runtime, self.seed = runtime, seed
        self._on_gpu = runtime.device.type == "cuda"
        self.architecture = method.architecture(schedule.way)
        with self._seeded(episode=None):
            self.network = method.network(self.architecture, part.preprocessing)
            self.learned = self._learned().to(runtime.device)
        if pretrained:
            self.network.get_submodule("backbone.body").load_state_dict(pretrained)
        self.optimisers = self._optimisers()
        for group in self._groups():
            group["full_rate"] = float(group["lr"])
        captured = self._on_gpu and self._capturable
        self._take_step = GraphedStep(self._step) if captured else self._step

    def fit(
        self,
        validate: Callable[[nn.Module], float],
        every: int,
        checkpoint: Checkpoint,
        observer: Observer,
    ) -> list[CurvePoint]:
        """Train to the schedule's end, and leave the network as it was when it validated best."""
        curve: list[CurvePoint] = []
        state = checkpoint.load(self.runtime.device)
        if state and self._passes(state["curve"][-1]["episode"], every):
            self.learned.load_state_dict(state["weights"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved)
            curve, kept_weights = [CurvePoint(**point) for point in state["curve"]], state["kept"]
        elif self.part.preprocessing.backbone:  # training can harm it, so the start competes too
            curve, kept_weights = [self._untrained(validate)], deepcopy(self.network.state_dict())

        while (start := curve[-1].episode if curve else 0) < self.schedule.episodes:
            stop = min(start + every, self.schedule.episodes)
            with self._seeded(start):
                loss = self._train(start, stop, observer)
            curve.append(CurvePoint(episode=stop, loss=loss, accuracy=self._validate(validate)))
            if kept_point(curve).episode == stop:
                kept_weights = deepcopy(self.network.state_dict())
            checkpoint.save(
                {
                    "weights": self.learned.state_dict(),
                    "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
                    "curve": [point.model_dump() for point in curve],
                    "kept": kept_weights,
                }
            )
            observer.validated(curve)

        self.network.eval().load_state_dict(kept_weights)
        return curve

    def _passes(self, episode: int, every: int) -> bool:
        """Whether this schedule validates there. The state may be from one of another length."""
        last = self.schedule.episodes
        return episode == last or (episode < last and episode % every == 0)

    def _validate(self, validate: Callable[[nn.Module], float]) -> float:
        with self.runtime.autocast():
            return validate(self.network.eval())

    @torch.no_grad()
    def _untrained(self, validate: Callable[[nn.Module], float]) -> CurvePoint:
        self.network.eval()
        loss = self._loss(next(self._updates(0, self.method.episodes_per_update)))
        return CurvePoint(episode=0, loss=loss.item(), accuracy=self._validate(validate))

    def _train(self, start: int, stop: int, observer: Observer) -> float:
        """Learn from these episodes, and return their mean loss."""
        self.network.train()
        first_episodes = range(start, stop, self.method.episodes_per_update)
        losses = torch.zeros(len(first_episodes), device=self.runtime.device)
        check_every = _GPU_UPDATES_PER_CHECK if self._on_gpu else 1
        for update, positions in enumerate(self._updates(start, stop)):
            episode = first_episodes[update]
            self._scale_rates(self._rate_factor(episode))
            losses[update] = self._take_step(positions)
            if (update + 1) % check_every == 0 or update + 1 == len(losses):
                _require_finite(losses, first_episodes)
                observer.advanced(episode + len(positions))
        return losses.mean().item()

    def _updates(self, start: int, stop: int) -> Iterator[Tensor]:
        """The positions of each update's images: (episodes, samples)."""
        blocks = sample_episodes(self.part.class_sizes, self.schedule, self.seed, stop, start)
        episodes = chain.from_iterable(
            torch.from_numpy(np.hstack([block.support, block.query])).to(self.runtime.device)
            for block in blocks
        )
        while batch := list(islice(episodes, self.method.episodes_per_update)):
            yield torch.stack(batch)

    def _learned(self) -> nn.Module:
        return self.network

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        # The rate is a tensor so that a captured step sees it change.
        rate = torch.tensor(self.schedule.learning_rate, device=self.runtime.device)
        return [
            torch.optim.Adam(self.network.parameters(), rate, fused=True, capturable=self._on_gpu)
        ]

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def _scale_rates(self, factor: float) -> None:
        for group in self._groups():
            rate = factor * group["full_rate"]
            group["lr"] = group["lr"].fill_(rate) if self._capturable else rate

    def _rate_factor(self, episode: int) -> float:
        halve_every = self.schedule.halve_every
        return 0.5 ** (episode // halve_every) if halve_every else 1

    def _loss(self, positions: Tensor) -> Tensor:
        images = self.part.images(positions.flatten()).unflatten(0, positions.shape)
        with self.runtime.autocast():
            return self.method.training_loss(self.network, images, self.schedule)

    def _step(self, positions: Tensor) -> Tensor:
        loss = self._loss(positions)
        self.learned.zero_grad()
        loss.backward()
        if limit := self.method.largest_gradient_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), limit)
        for optimiser in self.optimisers:
            optimiser.step()
        return loss.detach()

    @contextmanager
    def _seeded(self, episode: int | None) -> Iterator[None]:
        """Seed the starting weights, or a method's own draws from an episode on.

        Each stretch has its own seed, so a checkpoint needs no generator's state.
        """
        device = self.runtime.device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(self.seed if episode is None else hash((self.seed, episode)))
            yield


def _require_finite(losses: Tensor, first_episodes: range) -> None:
    if not losses.isfinite().all():
        episode = first_episodes[int(losses.isfinite().int().argmin())] + 1
        raise DivergedError(
            f"The loss turned NaN or infinite at episode {episode:,}, so no model was written. "
            "Lower train.learning_rate, or the method's own scale or rate."
        )
