"""easyfsl's side, used as its tutorials do, but with the images already decoded and in memory."""

import time
from typing import Any

import torch
from easyfsl.datasets import FeaturesDataset
from easyfsl.methods import PrototypicalNetworks
from easyfsl.samplers import TaskSampler
from easyfsl.utils import evaluate as evaluate_model
from torch import Tensor, nn
from torch.utils.data import DataLoader, Sampler
from tqdm import tqdm

from benchmarks.workloads import INTERVALS, TEST_EPISODES, EvaluationWork, TrainingWork

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# easyfsl 1.5 passes an argument that torch has since dropped.
Sampler.__init__ = lambda self, data_source=None: None  # type: ignore[method-assign, misc]


def train(work: TrainingWork) -> list[float]:
    """Seconds an episode, in each interval."""
    images = torch.from_numpy(work.images()).permute(0, 3, 1, 2).contiguous() / 255
    loader = _loader(images, work, max(work.episodes // 8, 1))
    model = PrototypicalNetworks(_conv4(work.channels)).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    seconds = []
    for _ in range(1 + INTERVALS):
        start = time.perf_counter()
        for support, support_labels, query, query_labels, _ in (bar := tqdm(loader)):
            optimiser.zero_grad()
            model.process_support_set(support.to(DEVICE), support_labels.to(DEVICE))
            loss = nn.functional.cross_entropy(model(query.to(DEVICE)), query_labels.to(DEVICE))
            loss.backward()
            optimiser.step()
            bar.set_postfix(loss=loss.item())
        seconds.append((time.perf_counter() - start) / len(loader))
    return seconds[1:]


def evaluate(work: EvaluationWork) -> list[float]:
    loader = _loader(torch.from_numpy(work.embeddings()), work, TEST_EPISODES)
    start = time.perf_counter()
    evaluate_model(PrototypicalNetworks(), loader, DEVICE, use_tqdm=False)
    return [time.perf_counter() - start]


def _loader(items: Tensor, work: TrainingWork | EvaluationWork, episodes: int) -> DataLoader[Any]:
    labels = [item // work.class_size for item in range(len(items))]
    dataset = FeaturesDataset(labels, items, [str(label) for label in range(work.classes)])
    sampler = TaskSampler(dataset, work.shape.way, work.shape.shot, work.shape.query, episodes)
    return DataLoader(dataset, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn)


def _conv4(channels: int) -> nn.Module:
    blocks = (
        nn.Sequential(
            nn.Conv2d(width, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2)
        )
        for width in (channels, 64, 64, 64)
    )
    return nn.Sequential(*blocks, nn.Flatten())
