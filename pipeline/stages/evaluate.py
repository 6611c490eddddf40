"""Score one method's models on its study's test classes."""

import numpy as np

from pipeline import paths
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.clusters import cluster_quality, sample_positions
from pipeline.evaluation.generalisation import TrainingSample, score_seen
from pipeline.evaluation.results import Result
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.testing import inductive_classifier, score_all
from pipeline.files import atomic
from pipeline.methods.registry import load_model
from pipeline.records import TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def evaluate(group: str, name: str) -> None:
    job = checked_params().job(group, name)
    runtime = Runtime.start("float32")
    split = Split.read(paths.split(job.study))
    part = open_part(split, "test", runtime.device)
    upright = part.class_sizes[: len(split.classes["test"])]
    sample_classes, positions = sample_positions(upright, job.test.seed)
    trained_on = TrainingSample(split, job.test, runtime.device) if group == job.study else None

    for seed in job.seeds:
        place = group, name, seed
        network, method, _ = load_model(paths.model(*place))
        embeddings = embed(network.to(runtime.device), part)
        classifier = inductive_classifier(method, network)
        scores, confusion = score_all(method.classifier, classifier, embeddings, part, job.test)
        sample = embeddings.cpu().numpy()[positions]
        seen = []
        if trained_on:
            embeddings = embed(network, trained_on)
            seen = score_seen(method.classifier, classifier, embeddings, trained_on, job.test)
        result = Result(
            training=TrainingRecord.read(paths.training_record(*place)),
            baselines=list(method.baselines),
            transductive=method.transductive,
            test=job.test,
            scores=scores,
            seen=seen,
            confusion=confusion,
            clusters=None if method.adapts else cluster_quality(sample),
        )
        result.write(paths.result(*place))
        if seed == job.seeds[0] and group == job.study:
            with atomic(paths.sample(group, name)) as path, path.open("wb") as file:
                np.savez(file, embeddings=sample, names=np.array(part.class_names)[sample_classes])
        summary = ", ".join(f"{score.shape} {score.accuracies.mean():.2f}%" for score in scores)
        print(f"{group} {name} seed {seed}: {summary}")

    # Not at the end of `train`, where a kill while DVC caches the models would lose every seed.
    for seed in job.seeds:
        paths.checkpoint(group, name, seed).unlink(missing_ok=True)
