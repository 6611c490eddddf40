"""Checks on the whole of `params.yaml`, which every long stage makes before it starts."""

import psutil

from pipeline import paths
from pipeline.config import Params, PartName, Shape, load_params, look_up
from pipeline.data.sources import SOURCES
from pipeline.data.splits import split_classes, turns
from pipeline.errors import UserError, listing
from pipeline.methods.losses import METHODS, build_method

# Peak memory in float32, measured: an input pixel in training, and a pair of images in scoring.
_BYTES_PER_PIXEL, _BYTES_PER_PAIR = 800, 8


def checked_params() -> Params:
    params = load_params(paths.PARAMS)
    for name in params.datasets:
        look_up("data set", name, SOURCES, at="datasets")
    for method in params.methods:
        look_up("method", method, METHODS, at="methods")
    for name in params.studies:
        _check_methods(params, name)
        _check_episodes(params, name)
    return params


def _check_methods(params: Params, name: str) -> None:
    methods, at = params.studies[name].methods, f"studies.{name}.methods"
    for method, settings in methods.items():
        build_method(method, settings, at)
    if missing := [method for method in params.methods if method not in methods]:
        raise UserError(f"params.yaml: {at}: add the settings of {listing(missing)}")


def _check_episodes(params: Params, name: str) -> None:
    study = params.studies[name]
    source, dataset = SOURCES[study.dataset], params.datasets[study.dataset]
    classes = split_classes(study.dataset, source, dataset)
    shapes: dict[PartName, Shape] = {
        "train": study.train,
        "validation": study.validation,
        "test": study.test.shapes[-1],
    }
    for part, shape in shapes.items():
        at = f"params.yaml: studies.{name}.{part}"
        if shape.way > (available := len(classes[part]) * len(turns(dataset.quarter_turns))):
            raise UserError(
                f"{at}.way: {shape.way} classes an episode, but {study.dataset} has {available} "
                f"{part} classes ({listing(classes[part], 3)}). Lower it, or change the split."
            )
        needed = shape.shot + shape.query
        sizes = {class_name: source.class_sizes[class_name] for class_name in classes[part]}
        if small := [f"{c} has {size}" for c, size in sizes.items() if size < needed]:
            raise UserError(
                f"{at}: shot + query needs {needed} images a class, but {listing(small, 3)}. "
                "Lower shot or query."
            )
        pixels = shape.images * dataset.image_size**2 if part == "train" else 0
        memory = pixels * _BYTES_PER_PIXEL + shape.images**2 * _BYTES_PER_PAIR
        if memory > (installed := psutil.virtual_memory().total):
            raise UserError(
                f"{at}: an episode of {shape.images:,} images needs about {memory / 1e9:,.0f} GB, "
                f"and this machine has {installed / 1e9:.0f}. Lower way, shot or query, "
                f"or datasets.{study.dataset}.image_size."
            )
