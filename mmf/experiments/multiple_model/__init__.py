"""The multiple-model paper's Tables 1 and 2 and Fig. 5, with further baselines and comparisons."""

from typing import cast

from mmf.database import Database
from mmf.experiments.multiple_model.comparisons import (
    report_adaptation,
    report_estimators,
    report_preprocessing,
    report_weights,
)
from mmf.experiments.multiple_model.settings import MultipleModelRecipe
from mmf.experiments.multiple_model.tables import report_by_snr, report_confusion, report_methods, report_oracles
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage

_PRETRAINED = "`best` stands on the bundled speech network, which has heard far more speech and noise than the others."
_HEARD = " It has also heard half of the development speakers, and all that this split tests of Set A's noises."


def run(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    scores_best = "best" in (*recipe.methods, *recipe.by_snr, *(own.method for own in recipe.own_methods.values()))
    if scores_best:
        report.text(_PRETRAINED + (_HEARD if recipe.benchmark is recipe.open_benchmark and recipe.is_tuning else ""))
    if recipe.methods:
        report_methods(recipe, runner, report)
    if recipe.by_snr:
        report_by_snr(recipe, runner, report)
    if "select" in recipe.methods:
        report_confusion(recipe, runner, report)
    if recipe.oracles:
        report_oracles(recipe, runner, report)
    if recipe.weights:
        report_weights(recipe, runner, report)
    if recipe.snr_estimators:
        report_estimators(recipe, runner, report)
    if recipe.preprocessing:
        report_preprocessing(recipe, runner, report)
    if recipe.adapt:
        report_adaptation(recipe, runner, report)
    if recipe.keep:  # last, since it may replace the bundled database, which other stages read
        has_network = scores_best or recipe.typed_words or recipe.training.network
        (folder,) = runner.run([cast(Stage, recipe.with_network() if has_network else recipe.gaussians())])
        Database.load(folder).save(recipe.keep.expanduser())
