"""Write a baseline's rows, with a main method's lead over it, and bring MLflow up to date."""

from pipeline import paths, tracking
from pipeline.config import BASELINES, load_params
from pipeline.files import write_text
from pipeline.reporting import tables
from pipeline.stages.inputs import read_runs
from pipeline.stages.track import track_job


def report_baseline(name: str) -> None:
    params = load_params(paths.PARAMS)
    job, row = params.job(BASELINES, name), params.baselines[name]
    rivals = read_runs(params.job(row.study, row.against))
    table = tables.baseline_table(read_runs(job), rivals, row.shortened)
    table.insert(0, "study", row.study)
    rows = tables.to_csv(table, decimals=4)  # the claims are judged on these figures
    write_text(paths.baseline_table(name), rows)
    write_text(paths.metrics(f"{BASELINES}/{name}"), tables.to_metrics(table, beside=rows))
    print(f"Wrote {paths.baseline_table(name)}")
    with tracking.best_effort():
        track_job(job)
