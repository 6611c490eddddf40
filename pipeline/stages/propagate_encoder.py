"""The work of `propagate`, for a method that is among the graph's encoders."""

from functools import partial

from pipeline import paths
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.graph_results import Choices, GraphResults, GraphScores
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.transductive import SAMPLERS, example, on_all_cores, score
from pipeline.methods.registry import load_model
from pipeline.records import TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def propagate_encoder(group: str, name: str, chosen: Choices) -> GraphResults:
    params = checked_params()
    job = params.job(group, name)
    device = Runtime.start("float32").device
    part = open_part(Split.read(paths.split(job.study)), "test", device)
    sizes, test = part.class_sizes, job.test
    episodes = min(test.episodes, params.studies[job.study].graph.test_episodes)
    cases = [(shape, queries) for shape in test.shapes for queries in SAMPLERS]
    runs = []
    for seed in job.seeds:
        network, method, _ = load_model(paths.model(group, name, seed))
        recipe = TrainingRecord.read(paths.training_record(group, name, seed)).recipe
        embeddings = embed(network.to(device), part)
        tasks = [
            partial(
                score,
                method,
                network,
                chosen,
                embeddings,
                shape,
                partial(SAMPLERS[queries], sizes, shape, test.seed, episodes),
            )
            for shape, queries in cases
        ]
        for (_, queries), scores in zip(cases, on_all_cores(tasks, device), strict=True):
            runs.append(GraphScores(recipe=recipe, queries=queries, scores=scores))
            summary = ", ".join(f"{s.classifier} {s.accuracies.mean():.2f}%" for s in scores)
            print(f"{group} {name} seed {seed}, {scores[0].shape}, {queries}: {summary}")
        if seed == job.seeds[0]:
            drawn = example(chosen, embeddings, sizes, test.shapes[0], test.seed)
    return GraphResults(choices=chosen.choices, runs=runs, example=drawn)
