"""Choose the graph classifiers' settings on validation classes, for each encoder, way and shot."""

from functools import partial

from pipeline import paths
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choice, Choices
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.transductive import choose, on_all_cores
from pipeline.methods.registry import load_model
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def tune(name: str) -> None:
    params = checked_params()
    study, runtime = params.study(name), Runtime.start("float32")
    part = open_part(Split.read(paths.split(name)), "validation", runtime.device)
    sizes, shapes = part.class_sizes, study.test.shapes
    choices = []
    for method in params.graph_encoders(name):
        network = load_model(paths.model(name, method, study.seeds[0])).network
        search = partial(choose, study.graph.grid, embed(network.to(runtime.device), part), sizes)
        winners = on_all_cores(
            partial(
                search,
                # There may be fewer validation classes than test classes.
                shape.model_copy(update={"way": min(shape.way, len(sizes))}),
                study.validation.seed,
                study.graph.validation_episodes,
            )
            for shape in shapes
        )
        for shape, best in zip(shapes, winners, strict=True):
            for classifier, (settings, accuracy) in best.items():
                print(f"{name} {method} {shape} {classifier}: {accuracy:.2f}% with {settings}")
                choices.append(
                    Choice(
                        method=method,
                        classifier=classifier,
                        shape=shape,
                        settings=settings,
                        accuracy=accuracy,
                    )
                )
    Choices(choices=choices).write(paths.graph_choices(name))
