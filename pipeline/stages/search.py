"""Search for the best settings of a study's methods, on validation classes."""

import hashlib
import inspect

import pipeline.search.trial
from pipeline import paths
from pipeline.config import Params, Search, look_up
from pipeline.data.parts import map_inputs, pretrained_weights
from pipeline.data.splits import Split
from pipeline.errors import UserError
from pipeline.methods.registry import build_method
from pipeline.records import Recipe
from pipeline.search.results import SearchResult, Trial
from pipeline.search.rounds import run_rounds
from pipeline.search.space import candidates
from pipeline.search.trial import Data
from pipeline.search.workers import open_workers
from pipeline.stages.preflight import checked_params, episode_memory
from pipeline.stages.recipes import recipe_for
from pipeline.tracking import LiveRun, Run


def search(study: str) -> None:
    params = checked_params()
    plan, every = look_up("search", study, params.searches), params.study(study).validation.every
    if any(episodes % every for episodes in plan.rounds):
        raise UserError(
            f"params.yaml: searches.{study}.rounds: the study validates every {every} episodes, "
            f"so give multiples of that (got {plan.rounds})"
        )
    split = Split.read(paths.split(study))
    recipes = _recipes(params, study, plan, split)
    everything = [
        plan.model_dump_json(),
        inspect.getsource(pipeline.search.trial),
        *(r.key for r in recipes),
    ]
    key = hashlib.sha256("".join(everything).encode()).hexdigest()[:16]
    data = Data(split, map_inputs(split), pretrained_weights(split))
    memory = episode_memory(params.datasets[split.dataset], recipes[0].train, updated=1)

    def advanced(trial: Trial) -> None:
        score = "diverged" if trial.diverged else f"{trial.accuracy(trial.episodes):.2f}%"
        print(f"  {trial}: {score}", flush=True)
        run.attempt(lambda parent: parent.log_trial(trial))

    with (
        LiveRun(lambda: Run.of_search(study, key, plan)) as run,
        open_workers(data, memory) as workers,
    ):
        trials = run_rounds(plan, recipes, workers, paths.search_state(study) / key, advanced)
    SearchResult(key=key, study=study, search=plan, trials=trials).write(paths.search(study))


def _recipes(params: Params, study: str, plan: Search, split: Split) -> list[Recipe]:
    """The study's own schedule, cut at the last round. The workers fill in their runtime."""
    job = params.job(study, params.methods[0])
    schedule = job.train.model_copy(update={"episodes": plan.rounds[-1]})
    return [
        recipe_for(
            job.model_copy(update={"method": name, "train": schedule}),
            build_method(name, settings),
            plan.seed,
            split,
            runtime="",
        )
        for name, ranges in plan.methods.items()
        for settings in candidates(ranges, plan.trials, plan.seed)
    ]
