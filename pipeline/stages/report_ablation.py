"""Write the page on how `best` does on validation classes: its pace, and what each part adds."""

import json

from pipeline import paths, tracking
from pipeline.config import BEST, Job, load_params
from pipeline.data.splits import Split
from pipeline.files import write_text
from pipeline.records import TrainingRecord
from pipeline.reporting.ablation import ablation_page, draw_pace, final_table, pace_table
from pipeline.reporting.tables import to_csv
from pipeline.stages.track import track_job
from pipeline.stages.variants import ablation_jobs


def report_ablation(study: str) -> None:
    params, folder = load_params(paths.PARAMS), paths.best_report(study)
    row, variants = params.best[study], ablation_jobs(params, study)
    full = {name: params.job(study, name) for name in ("pn", "pn_m")}
    full[BEST] = params.job(BEST, study)
    records = {
        kind: {name: _records(job) for name, job in jobs.items()}
        for kind, jobs in (("full", full), ("ablation", variants))
    }
    pace = pace_table(records, Split.read(paths.split(study)).index.preprocessing.size)
    final = final_table(pace)
    write_text(folder / "validation.csv", to_csv(final))
    accuracies = final.set_index("name").groupby("kind").accuracy
    metrics = {kind: values.round(2).to_dict() for kind, values in accuracies}
    write_text(paths.metrics(f"{BEST}/{study}.validation"), json.dumps(metrics, indent=2))
    recipe = records["full"][BEST][0].recipe
    write_text(folder / "README.md", ablation_page(pace, recipe, row.ablation))
    draw_pace(pace, recipe, folder / "pace.png")
    print(f"Wrote {folder / 'README.md'}")
    with tracking.best_effort():
        for job in (full[BEST], *variants.values()):
            track_job(job)


def _records(job: Job) -> list[TrainingRecord]:
    files = (paths.training_record(job.group, job.name, seed) for seed in job.seeds)
    return [TrainingRecord.read(file) for file in files]
