"""Score one method's models on the study's test classes."""

import numpy as np

from pipeline import paths
from pipeline.data.parts import open_part
from pipeline.data.splits import Split
from pipeline.evaluation.clusters import cluster_quality, sample_positions
from pipeline.evaluation.results import Result
from pipeline.evaluation.scoring import embed
from pipeline.evaluation.testing import score_with_confusion
from pipeline.files import atomic, write_text
from pipeline.methods.classifiers import classifier_of
from pipeline.methods.losses import build_method
from pipeline.models.store import load_model
from pipeline.records import TrainingRecord
from pipeline.stages.preflight import checked_params
from pipeline.training.runtime import Runtime


def evaluate(study_name: str, method_name: str) -> None:
    study = checked_params().study(study_name)
    runtime = Runtime.start("float32")
    split = Split.read(paths.split(study_name))
    part = open_part(split, "test", runtime.device)
    upright = part.class_sizes[: len(split.classes["test"])]
    sample_classes, positions = sample_positions(upright, study.test.seed)

    for seed in study.seeds:
        name = study_name, method_name, seed
        encoder, card = load_model(paths.model(*name))
        method = build_method(card.method, card.settings)
        embeddings = embed(encoder.to(runtime.device), part)
        classifier = classifier_of(method)
        scores, confusions = zip(
            *(
                score_with_confusion(method.classifier, classifier, embeddings, part, s, study.test)
                for s in study.test.shapes
            ),
            strict=True,
        )
        sample = embeddings.cpu().numpy()[positions]
        result = Result(
            training=TrainingRecord.model_validate_json(paths.training_record(*name).read_bytes()),
            baselines=list(method.baselines),
            test=study.test,
            scores=list(scores),
            confusion=max(confusions, key=lambda c: (c.shape.way, -c.shape.shot)),  # the hardest
            clusters=cluster_quality(sample),
        )
        write_text(paths.result(*name), result.model_dump_json())
        if seed == study.seeds[0]:
            with atomic(paths.sample(study_name, method_name)) as path, path.open("wb") as file:
                np.savez(file, embeddings=sample, names=np.array(part.class_names)[sample_classes])
        summary = ", ".join(f"{score.shape} {score.accuracies.mean():.2f}%" for score in scores)
        print(f"{study_name} {method_name} seed {seed}: {summary}")
