"""What the paper holds fixed: λ, the SNR estimator, and the absence of enhancement."""

from mmf.adaptation.interpolation import PAPER_WEIGHT
from mmf.experiments.multiple_model.settings import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner


def report_weights(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    systems = {
        weight: recipe.system("paper")
        if weight == PAPER_WEIGHT
        else recipe.system("paper", interpolation_weight=weight)
        for weight in recipe.weights
    }
    rows = [{"λ": weight, **outcome.averages} for weight, outcome in recipe.evaluate(runner, systems).items()]
    with report.figure("weights", "WER over λ, the selected set's share, with Z-JAC") as figure:
        axes = figure.subplots()
        for name in ("A", "B", "C", "average"):
            axes.plot(recipe.weights, [row[name] for row in rows], marker="o", label=name)
        axes.axvline(PAPER_WEIGHT, color="grey", linestyle=":", label="the paper's λ")
        axes.set(xlabel="λ", ylabel="WER (%)")
        axes.legend()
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
