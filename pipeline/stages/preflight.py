"""Checks on the whole of `params.yaml`, which every long stage makes before it starts."""

import psutil

from pipeline import limits, paths
from pipeline.config import (
    BEST,
    Dataset,
    Job,
    Params,
    PartName,
    PretrainedImages,
    Shape,
    load_params,
    look_up,
)
from pipeline.data.sources import open_source, public_name
from pipeline.data.splits import split_classes, turns
from pipeline.errors import UserError, listing
from pipeline.methods.best import Best
from pipeline.methods.losses import EmbeddingMethod
from pipeline.methods.method import Method
from pipeline.methods.registry import METHODS, build_method
from pipeline.stages.variants import all_ablation_jobs

# Rough peak memory in float32: of an input pixel in training, and of a pair of images in scoring.
_BYTES_PER_PIXEL, _BYTES_PER_PAIR = 800, 8
_MAIN, _BASELINE, _OWN = "under methods", "in a row of baselines", "in the block called best"


def checked_params() -> Params:
    params = load_params(paths.PARAMS)
    for name, dataset in params.datasets.items():
        if public_name(dataset.source):
            open_source(dataset.source)
        if _is_frozen(dataset) and dataset.quarter_turns:
            raise UserError(
                f"params.yaml: datasets.{name}.quarter_turns: frozen features can't turn"
            )
    for method in params.methods:
        _check_place(method, "methods", _MAIN)
    for name, row in params.baselines.items():
        _check_place(row.method, f"baselines.{name}.method", _BASELINE)
        _require_conv4(params, row.study, f"baselines.{name}.study")
        if row.against not in params.methods:
            raise UserError(
                f"params.yaml: baselines.{name}.against: {row.against} is not in methods"
            )
    for name in params.best:
        _require_conv4(params, name, f"best.{name}")
    for name, study in params.studies.items():
        at = f"studies.{name}.methods"
        for method in study.methods:
            build_method(method, params.job(name, method).settings, f"{at}.{method}")
        for method in study.graph.encoders:
            _check_place(method, f"studies.{name}.graph.encoders", _MAIN)
        if missing := [method for method in params.methods if method not in study.methods]:
            raise UserError(f"params.yaml: {at}: add the settings of {listing(missing)}")
    for job in params.jobs + all_ablation_jobs(params):
        built = build_method(job.method, job.settings, job.settings_at)
        _check_method(job, built)
        _check_episodes(params, job, built)
    for name in params.searches:
        _check_search(params, name)
    return params


def episode_memory(dataset: Dataset, shape: Shape, updated: int, size: int | None = None) -> int:
    """Peak bytes, when an update learns from so many episodes, of images resized to `size`."""
    size = 0 if _is_frozen(dataset) else size or dataset.images.size
    pixels = updated * shape.images * size**2
    return pixels * _BYTES_PER_PIXEL + shape.images**2 * _BYTES_PER_PAIR


def _check_search(params: Params, name: str) -> None:
    for method, ranges in params.searches[name].methods.items():
        at = f"searches.{name}.methods"
        _check_place(method, at, _MAIN)
        for end in (0, 1):
            build_method(method, {key: ends[end] for key, ends in ranges.items()}, f"{at}.{method}")


def _is_frozen(dataset: Dataset) -> bool:
    return isinstance(dataset.images, PretrainedImages) and dataset.images.frozen


def _require_conv4(params: Params, study: str, at: str) -> None:
    if isinstance(params.datasets[params.studies[study].dataset].images, PretrainedImages):
        raise UserError(f"params.yaml: {at}: its encoder is pretrained")


def _check_place(method: str, at: str, expected: str) -> None:
    embeds = issubclass(look_up("method", method, METHODS, at), EmbeddingMethod)
    place = _OWN if method == BEST else _MAIN if embeds else _BASELINE
    if place != expected:
        raise UserError(f"params.yaml: {at}: {method} belongs {place}")


def _check_method(job: Job, method: Method) -> None:
    for part, ways in (("validation", [job.validation.way]), ("test", job.test.way)):
        if method.adapts and ways != [job.train.way]:
            raise UserError(
                f"params.yaml: {job.at}.{part}.way: {job.method} can only classify the "
                f"{job.train.way} ways that it trains on. Give each way a row under baselines."
            )
    counts = {"train.episodes": job.train.episodes, "validation.every": job.validation.every}
    for key, count in counts.items():
        if count % method.episodes_per_update:
            raise UserError(
                f"params.yaml: {job.at}.{key}: an update takes {method.episodes_per_update} "
                f"episodes, so give a multiple of that (got {count})"
            )


def _check_episodes(params: Params, job: Job, method: Method) -> None:
    study = params.studies[job.study]
    dataset = params.datasets[study.dataset]
    if not dataset.source.is_dir() and not public_name(dataset.source):
        return  # only its own fetch needs the folder: a teammate or a GPU box may not have it
    source = open_source(dataset.source)
    classes = split_classes(study.dataset, source, dataset)
    size, size_at = None, f"datasets.{study.dataset}.images"
    if isinstance(method, Best):
        size, size_at = method.size, job.settings_at
    largest = job.test.shapes[-1]
    uses: list[tuple[str, PartName, Shape]] = [
        ("train", "train", job.train),
        ("validation", "validation", job.validation),
        ("test", "test", largest),
    ]
    if study.graph.covers(job.method):  # `tune` tries the test's shots on validation classes
        uses.append(("test", "validation", largest.model_copy(update={"way": job.validation.way})))
    for key, part, shape in uses:
        at = f"params.yaml: {job.at}.{key}"
        if shape.images > limits.EPISODE_IMAGES:
            raise UserError(
                f"{at}: an episode of {shape.images:,} images is over the limit of "
                f"{limits.EPISODE_IMAGES:,}. Lower way, shot or query."
            )
        if shape.way > (available := len(classes[part]) * len(turns(dataset.quarter_turns))):
            raise UserError(
                f"{at}.way: {shape.way} classes an episode, but {study.dataset} has {available} "
                f"{part} classes ({listing(classes[part], 3)}). Lower it, or change the split."
            )
        needed = shape.shot + shape.query
        sizes = {class_name: source.class_sizes[class_name] for class_name in classes[part]}
        if small := [f"{c} has {size}" for c, size in sizes.items() if size < needed]:
            raise UserError(
                f"{at}: shot + query needs {needed} images a class, but {listing(small)}. "
                "Lower shot or query, or add images."
            )
        updated = method.episodes_per_update * (part == "train")
        memory = episode_memory(dataset, shape, updated, size)
        if memory > (installed := psutil.virtual_memory().total):
            raise UserError(
                f"{at}: an episode of {shape.images:,} images needs about {memory / 1e9:,.0f} GB, "
                f"and this machine has {installed / 1e9:.0f}. Lower way, shot or query, "
                f"or {size_at}.size."
            )
