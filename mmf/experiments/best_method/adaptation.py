"""What `mmf adapt` gains in a noise that the database did not know."""

from dataclasses import replace
from pathlib import Path

from mmf.database import Database
from mmf.experiments.digits.data_stages import load_noise
from mmf.experiments.multiple_model import Recipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.training.new_noise import add_noise_type


def report_adaptation(recipe: Recipe, runner: Runner, report: Report) -> None:
    rows = []
    for noise in recipe.benchmark.noise_names()["B"]:
        conditions = [each for each in recipe.conditions(sets="B") if each.noise == noise]
        recording = recipe.benchmark.training_noise(noise)
        for method in ("paper", "best"):
            before = replace(recipe.system(method), database=recipe.best_database())
            after = replace(before, database=Stage(adapted, database=before.database, name=noise, recording=recording))
            outcomes = recipe.evaluate(runner, {"before": before, "after": after}, conditions)
            rates = {name: outcome.pooled().wer for name, outcome in outcomes.items()}
            difference = outcomes["after"].difference_from(outcomes["before"])
            rows.append({"noise": noise, "method": method, **rates, **difference})
    report.table("adapt", "WER (%) in a new noise, before and after adapting to an earlier part of its recording", rows)


def adapted(out: Path, database: Path, name: str, recording: Path) -> None:
    add_noise_type(Database.load(database), name, [load_noise(recording)]).save(out)
