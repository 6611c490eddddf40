"""Train `best` briefly, whole and with each part changed. Only validation classes are scored."""

from pipeline.stages.preflight import checked_params
from pipeline.stages.train import train_job
from pipeline.stages.variants import ablation_jobs


def ablate(study: str) -> None:
    # Their checkpoints are kept, so that a new variant costs only its own training.
    for job in ablation_jobs(checked_params(), study).values():
        train_job(job)
