"""Train `best` briefly, whole and with each part changed. Only validation classes are scored."""

from pipeline.stages.preflight import checked_params
from pipeline.stages.train import train_job


def ablate(study: str) -> None:
    # Their checkpoints are kept, so that a new variant costs only its own training.
    for job in checked_params().ablation(study).values():
        train_job(job)
