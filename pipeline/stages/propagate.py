"""Score the graph classifiers on a study's test episodes, with the settings that `tune` chose."""

from functools import partial

from torch import Tensor

from pipeline import paths
from pipeline.config import Shape
from pipeline.data.episodes import sample_episodes
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choices, GraphResults, GraphScores, Queries
from pipeline.evaluation.results import Score
from pipeline.evaluation.scoring import count_correct, embed
from pipeline.evaluation.transductive import SAMPLERS, count_each_correct, example, on_all_cores
from pipeline.methods.classifiers import classifier_of
from pipeline.methods.method import Method
from pipeline.methods.registry import load_model
from pipeline.records import Recipe, TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def propagate(name: str) -> None:
    params = checked_params()
    study, runtime = params.study(name), Runtime.start("float32")
    part = open_part(Split.read(paths.split(name)), "test", runtime.device)
    choices = Choices.read(paths.graph_choices(name))
    test, episodes = study.test, min(study.test.episodes, study.graph.test_episodes)

    def score(
        recipe: Recipe, method: Method, embeddings: Tensor, shape: Shape, queries: Queries
    ) -> GraphScores:
        blocks = partial(SAMPLERS[queries], part.class_sizes, shape, test.seed, episodes)
        chosen, inductive = choices.of(recipe.method, shape), classifier_of(method)
        assert inductive is not None
        counts = [
            count_correct(inductive, embeddings, blocks()),
            *count_each_correct(list(chosen.items()), embeddings, blocks()),
        ]
        scores = [
            Score(classifier=classifier, shape=shape, correct=correct.tolist())
            for classifier, correct in zip([method.classifier, *chosen], counts, strict=True)
        ]
        return GraphScores(recipe=recipe, queries=queries, scores=scores)

    runs, drawn = [], None
    for method_name in params.graph_encoders(name):
        for seed in study.seeds:
            network, method, _ = load_model(paths.model(name, method_name, seed))
            recipe = TrainingRecord.read(paths.training_record(name, method_name, seed)).recipe
            embeddings = embed(network.to(runtime.device), part)
            runs += on_all_cores(
                partial(score, recipe, method, embeddings, shape, queries)
                for shape in test.shapes
                for queries in SAMPLERS
            )
            print(f"{name} {method_name} seed {seed}: scored")
            if drawn is None:
                shape = test.shapes[0]
                first = next(sample_episodes(part.class_sizes, shape, test.seed, 1))
                settings = choices.of(method_name, shape)["relation"]
                drawn = example(method_name, embeddings, first, shape, settings)
    results = GraphResults(choices=choices.choices, runs=runs, example=drawn)
    results.write(paths.graph_results(name))
