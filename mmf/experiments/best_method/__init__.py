"""What `best` gains over the baselines, and how it behaves off the benchmark."""

from dataclasses import dataclass

from mmf.errors import SettingError
from mmf.experiments import multiple_model
from mmf.experiments.best_method.adaptation import report_adaptation
from mmf.experiments.best_method.rejection import report_rejection
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner

_BASELINES = ("mtr", "cmvn-mtr")


@dataclass(frozen=True)
class Recipe(multiple_model.Recipe):
    methods: tuple[str, ...] = ()
    margins: bool = False  # `best` against both multi-style baselines, set by set
    rejection: bool = False  # noise alone, other speech, and the calibration of confidence
    adapt: bool = False  # each Set B noise, before and after `mmf adapt`

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.training.network is None or self.aurora2:
            raise SettingError("this experiment needs `[training.network]` and the open benchmark")


def run(recipe: Recipe, runner: Runner, report: Report) -> None:
    multiple_model.run(recipe, runner, report)
    if recipe.margins:
        _report_margins(recipe, runner, report)
    if recipe.rejection:
        report_rejection(recipe, runner, report)
    if recipe.adapt:
        report_adaptation(recipe, runner, report)


def _report_margins(recipe: Recipe, runner: Runner, report: Report) -> None:
    systems = {name: recipe.system(name) for name in (*_BASELINES, "best")}
    systems["the network alone"] = recipe.system("best", interpolation_weight=0)
    outcomes = recipe.evaluate(runner, systems)
    best = outcomes.pop("best")
    rows = [{"system": "best", **best.summary()}]
    rows += [{"system": name, **each.summary(), **best.difference_from(each)} for name, each in outcomes.items()]
    report.table("margins", "WER (%), and how `best` differs from each system", rows)
