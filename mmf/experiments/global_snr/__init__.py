"""Global SNR estimation: the bundled estimators' benchmark, and the regression paper's experiments."""

from dataclasses import dataclass

from mmf.experiments.global_snr.benchmark import BenchmarkSettings, run_benchmark
from mmf.experiments.global_snr.paper import PaperSettings, run_paper
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner


@dataclass(frozen=True)
class GlobalSnrRecipe:
    """Each half runs if the recipe has its table."""

    benchmark: BenchmarkSettings | None = None
    paper: PaperSettings | None = None


def run(recipe: GlobalSnrRecipe, runner: Runner, report: Report) -> None:
    report.text(
        "Errors are mean absolute errors in dB, over true global SNRs of −5 to 20 dB, on the test speakers. "
        "They are errors in `global_snr_db` unless they say `snr_db`. A clip in which an estimator finds no speech "
        "is scored as if it had read −30 dB."
    )
    if recipe.benchmark:
        run_benchmark(recipe.benchmark, runner, report)
    if recipe.paper:
        run_paper(recipe.paper, runner, report)
