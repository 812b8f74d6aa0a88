"""What models trained for one noise gain: in a new noise, by `mmf adapt`, and in the known ones."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mmf.database import Database
from mmf.experiments.digits.data_stages import load_noise
from mmf.experiments.digits.evaluation import Outcome, System
from mmf.experiments.multiple_model import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.formats.tables import Row
from mmf.training.new_noise import add_noise_type, train_specialist


def report_adaptation(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    rows: list[Row] = []
    pooled: dict[str, dict[str, dict]] = {}
    for noise in recipe.benchmark.noise_names()["B"]:
        conditions = [each for each in recipe.conditions(sets="B") if each.noise == noise]
        recording = recipe.benchmark.training_noise(noise)
        for method in ("paper", "best"):
            before = replace(recipe.system(method), database=recipe.best_database())
            after = replace(before, database=Stage(adapted, database=before.database, name=noise, recording=recording))
            outcomes = recipe.evaluate(runner, {"before": before, "after": after}, conditions)
            rows.append(_row(noise, method, outcomes))
            for name, outcome in outcomes.items():
                pooled.setdefault(method, {}).setdefault(name, {}).update(outcome.decoded)
    rows += [
        _row("all", method, {name: Outcome(each) for name, each in both.items()}) for method, both in pooled.items()
    ]
    report.table("adapt", "WER (%) in a new noise, before and after adapting to an earlier part of its recording", rows)


def with_specialists(recipe: MultipleModelRecipe) -> System:
    """`best`, selecting among networks trained further in each known noise."""
    general = recipe.system("best")
    recordings = {name: recipe.benchmark.training_noise(name) for name in recipe.known_noises}
    return replace(general, database=Stage(specialised, database=general.database, recordings=recordings))


def _row(noise: str, method: str, outcomes: Mapping[str, Outcome]) -> Row:
    rates = {name: outcome.pooled().wer for name, outcome in outcomes.items()}
    return {"noise": noise, "method": method, **rates, **outcomes["after"].difference_from(outcomes["before"])}


def specialised(out: Path, database: Path, recordings: Mapping[str, Path]) -> None:
    general = Database.load(database)
    networks = {name: train_specialist(general, load_noise(folder)) for name, folder in recordings.items()}
    replace(general, neural=general.neural and replace(general.neural, specialists=networks)).save(out)


def adapted(out: Path, database: Path, name: str, recording: Path) -> None:
    add_noise_type(Database.load(database), name, [load_noise(recording)]).save(out)
