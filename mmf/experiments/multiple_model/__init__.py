"""The multiple-model paper's Tables 1 and 2 and Fig. 5, with further baselines and comparisons."""

from mmf.database import Database
from mmf.experiments.multiple_model.comparisons import report_estimators, report_preprocessing, report_weights
from mmf.experiments.multiple_model.settings import MultipleModelRecipe
from mmf.experiments.multiple_model.tables import report_by_snr, report_confusion, report_methods, report_oracles
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner


def run(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    if recipe.keep:
        Database.load(runner.run([recipe.best_database()])[0]).save(recipe.keep.expanduser())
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
