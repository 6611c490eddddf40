"""An ablation's trainings: `best` on a short schedule, whole and with each change."""

from typing import Any

from pipeline.config import BEST, WHOLE, Job, Params, Training, parse
from pipeline.errors import UserError, unknown


def ablation_jobs(params: Params, study: str) -> dict[str, Job]:
    """By variant. Each validates only at its end."""
    job, plan, jobs = params.job(BEST, study), params.best[study].ablation, {}
    known = [*Training.model_fields, *job.settings]
    for variant in (WHOLE, *plan.variants):
        changes, at = plan.variants.get(variant, {}), f"{job.at}.ablation.variants.{variant}"
        if stray := [key for key in changes if key not in known]:
            raise UserError(f"params.yaml: {at}: {unknown('key', stray[0], known)}")
        train = parse(
            Training, _changed(dict(job.train) | {"episodes": plan.episodes}, changes), at
        )
        own = {
            "name": f"{study}.ablation/{variant}",
            "variant": variant,
            "seeds": plan.seeds,
            "train": train,
            "validation": job.validation.model_copy(update={"every": train.episodes}),
            "settings": _changed(job.settings, changes),
            "at": at,
            "settings_at": at,
        }
        jobs[variant] = job.model_copy(update=own)
    return jobs


def all_ablation_jobs(params: Params) -> list[Job]:
    return [job for study in params.best for job in ablation_jobs(params, study).values()]


def _changed(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A block that names only keys which are there changes just those. Any other replaces it."""
    changed = {}
    for key, old in values.items():
        new = changes.get(key, old)
        in_part = isinstance(old, dict) and isinstance(new, dict) and new.keys() <= old.keys()
        changed[key] = old | new if in_part else new
    return changed
