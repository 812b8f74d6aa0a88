"""What the paper holds fixed: λ, the SNR estimator, the absence of enhancement, and the known noises."""

from dataclasses import replace

from mmf.adaptation.interpolation import PAPER_WEIGHT
from mmf.experiments.digits.evaluation import Outcome
from mmf.experiments.digits.model_stages import with_noise_type
from mmf.experiments.figures import draw_lines
from mmf.experiments.multiple_model.settings import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage


def report_weights(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    systems = {weight: recipe.system("paper", interpolation_weight=weight) for weight in recipe.weights}
    outcomes = recipe.evaluate(runner, systems)
    sets: dict[str, dict[str, str]] = {name: {"test_set": name} for name in "ABC"} | {"average": {}}
    series = {name: [each.wer_and_interval(**parts) for each in outcomes.values()] for name, parts in sets.items()}
    with report.figure("weights", "WER over λ, the selected set's share, with Z-JAC and 95% intervals") as figure:
        axes = figure.subplots()
        axes.axvline(PAPER_WEIGHT, color="grey", linewidth=5, alpha=0.3, label="the paper's λ")
        draw_lines(axes, list(outcomes), series, xlabel="λ", ylabel="WER (%)")
    rows = [{"λ": weight, **outcome.averages} for weight, outcome in outcomes.items()]
    report.table("weights", "WER (%) over λ", rows)


def report_estimators(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    systems = {name: recipe.system("paper", snr_estimator=name) for name in recipe.snr_estimators}
    outcomes = recipe.evaluate(runner, systems)
    first = outcomes[recipe.snr_estimators[0]]
    rows = [{"estimator": name, **outcome.summary(first)} for name, outcome in outcomes.items()]
    report.table("estimators", "WER (%) of `paper` under each SNR estimator, and the difference from the first", rows)


def report_preprocessing(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    names, methods = ("clean-trained", "mtr", "paper"), (None, *recipe.preprocessing)
    systems = {(name, method): recipe.with_listening(method).system(name) for name in names for method in methods}
    outcomes = recipe.evaluate(runner, systems)
    rows = [
        {"system": name, "enhancement": method or "none", **outcome.summary(outcomes[name, None])}
        for (name, method), outcome in outcomes.items()
    ]
    report.table(
        "preprocessing", "WER (%) with enhancement in training and testing, and the difference from none", rows
    )


def report_adaptation(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    before, pairs = recipe.system("paper"), {}
    for noise in recipe.benchmark.noise_names()["B"]:
        recording = recipe.benchmark.training_noise(noise)
        adapted = Stage(with_noise_type, database=before.database, name=noise, recording=recording)
        conditions = [each for each in recipe.conditions(sets="B") if each.noise == noise]
        outcomes = recipe.evaluate(runner, {"before": before, "after": replace(before, database=adapted)}, conditions)
        pairs[noise] = tuple(outcomes.values())
    pairs["all"] = tuple(
        Outcome({condition: rows for each in side for condition, rows in each.decoded.items()})
        for side in zip(*pairs.values(), strict=True)
    )
    rows = [
        {"noise": noise, "before": old.pooled().wer, "after": new.pooled().wer, **new.difference_from(old)}
        for noise, (old, new) in pairs.items()
    ]
    report.table("adapt", "WER (%) of `paper` in a new noise, before and after `mmf adapt` hears its first half", rows)
