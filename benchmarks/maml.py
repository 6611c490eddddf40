"""MAML's update beside a plain loop over tasks. Both use the authors' batch norm."""

import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.workloads import INTERVALS, MamlWork
from pipeline.methods.baselines.maml import Maml
from pipeline.preprocessing import Preprocessing
from pipeline.training.runtime import Runtime

_INNER_RATE = 0.05


def ours(work: MamlWork) -> list[float]:
    runtime = Runtime.start("auto")
    method = Maml(
        filters=work.filters,
        strided=work.strided,
        tasks=work.tasks,
        inner_rate=_INNER_RATE,
        inner_steps=work.steps,
        test_steps=work.steps,
        first_order=False,
        query_statistics=True,
    )
    preprocessing = Preprocessing(size=work.size, channels=work.channels, invert=False)
    network = method.network(method.architecture(work.shape.way), preprocessing).to(runtime.device)

    def loss(images: Tensor) -> Tensor:
        with runtime.autocast():
            return method.training_loss(network, images, work.shape)

    return _time_updates(loss, network, work)


def plain(work: MamlWork) -> list[float]:
    shape, device = work.shape, Runtime.start("float32").device
    network = nn.Sequential()
    for width in (work.channels, *[work.filters] * 3):
        network.append(nn.Conv2d(width, work.filters, 3, 1 + work.strided, 1))
        network.extend([nn.BatchNorm2d(work.filters, track_running_stats=False), nn.ReLU()])
        network.append(nn.Identity() if work.strided else nn.MaxPool2d(2))
    side = 1 if work.strided else work.size // 16
    head = nn.Linear(work.filters * side**2, shape.way)
    network.extend([nn.AdaptiveAvgPool2d(side), nn.Flatten(), head]).to(device)

    def cross_entropy(weights: dict[str, Tensor], images: Tensor) -> Tensor:
        labels = torch.arange(shape.way, device=device).repeat_interleave(len(images) // shape.way)
        return F.cross_entropy(torch.func.functional_call(network, weights, images), labels)

    def task_loss(images: Tensor) -> Tensor:
        support, query = images.tensor_split([shape.way * shape.shot])
        weights: dict[str, Tensor] = dict(network.named_parameters())
        for _ in range(work.steps):
            inner = cross_entropy(weights, support)
            gradients = torch.autograd.grad(inner, list(weights.values()), create_graph=True)
            steps = zip(weights.items(), gradients, strict=True)
            weights = {name: weight - _INNER_RATE * g for (name, weight), g in steps}
        return cross_entropy(weights, query)

    return _time_updates(
        lambda tasks: torch.stack(list(map(task_loss, tasks))).mean(), network, work
    )


def _time_updates(
    loss: Callable[[Tensor], Tensor], network: nn.Module, work: MamlWork
) -> list[float]:
    optimiser = torch.optim.Adam(network.parameters())
    size = (work.tasks, work.shape.images, work.size, work.size, work.channels)
    images = torch.rand(size, device=next(network.parameters()).device).movedim(4, 2)
    seconds = []
    for _ in range(2 + INTERVALS):
        start = time.perf_counter()
        optimiser.zero_grad()
        (value := loss(images)).backward()
        optimiser.step()
        value.item()  # waits for a GPU
        seconds.append(time.perf_counter() - start)
    return seconds[2:]
