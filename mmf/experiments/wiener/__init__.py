"""The a priori SNR paper's comparison, on the open benchmark's digit strings: its three tables and two figures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt

from mmf.audio import Mixture
from mmf.corpora.digits import SAMPLE_RATE, Split
from mmf.corpora.location import corpus_folder
from mmf.enhancement import EnhancerModel, enhance, quality
from mmf.enhancement.classical import ESTIMATORS
from mmf.enhancement.learned import BUNDLED_FOLDER
from mmf.experiments.mixtures import noisy_digits
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage, read_result
from mmf.experiments.wiener.figures import draw_spectrograms, draw_traces
from mmf.formats.tables import Row
from mmf.noise.tracking import TRACKERS
from mmf.units import Decibels, Floats


class _Measure(NamedTuple):
    title: str
    function: Callable[..., float]
    sign: int  # 1 if higher is better
    papers_best: tuple[str, ...]


_MEASURES = {
    "segmental-snr": _Measure("Segmental SNR, dB", quality.segmental_snr, 1, ("tsnr", "noncausal")),
    "log-spectral-distance": _Measure(
        "Log-spectral distance, dB", quality.log_spectral_distance, -1, ("mtsnr", "noncausal")
    ),
    "log-likelihood-ratio": _Measure("Log-likelihood ratio", quality.log_likelihood_ratio, -1, ("mtsnr",)),
}
_PAPERS_TRACKER = "pauses"


@dataclass(frozen=True)
class WienerRecipe:
    """A noise is a Moodist scene, or "white"."""

    noises: Annotated[tuple[str, ...], Field(min_length=1)]
    snrs: Annotated[tuple[Decibels, ...], Field(min_length=1)]
    figure_noise: str
    figure_snr: Decibels
    split: Split = "test"
    seed: NonNegativeInt = 0


def run(recipe: WienerRecipe, runner: Runner, report: Report) -> None:
    data: dict[str, Any] = {"split": recipe.split, "seed": recipe.seed}
    corpora = [corpus_folder("an4"), corpus_folder("moodist")]
    (shown,) = noisy_digits(**data, noise=recipe.figure_noise, snrs=(recipe.figure_snr,)).values()
    stages = [
        Stage(_score_enhancers, corpora, model=BUNDLED_FOLDER, noise=noise, snrs=recipe.snrs, **data)
        for noise in recipe.noises
    ]
    scores = [score for folder in runner.run(stages) for score in read_result(folder)]

    report.text(
        f"{len(shown)} digit strings of the {recipe.split} speakers, through G.712. "
        "Segmental SNR is better when higher, and the other two when lower. "
        "`best` has its own tracker, and its training included white noise and the scenes' first halves."
    )
    report.table("ranking", "Means over all conditions, and the paper's ranking", list(_rankings(scores)))
    for name, measure in _MEASURES.items():
        chosen = [each for each in scores if each["measure"] == name and each["tracker"] == _PAPERS_TRACKER]
        rows = [{"noise": each["noise"], "SNR, dB": f"{each['snr']:g}", **each["means"]} for each in chosen]
        report.table(name, f"{measure.title}, with the paper's tracker", rows)
    mixture = max(shown, key=lambda each: len(each.speech))
    condition = f"{recipe.figure_noise} at {recipe.figure_snr:g} dB"
    with report.figure("traces", f"A priori SNR estimates, {condition}", 9, 5) as figure:
        draw_traces(figure, mixture, _PAPERS_TRACKER)
    with report.figure("spectrograms", f"Spectrograms, {condition}", 8, 9) as figure:
        draw_spectrograms(figure, mixture, _PAPERS_TRACKER)


def _score_enhancers(_out: Path, model: Path, noise: str, **data: Any) -> list[dict[str, Any]]:
    learned = EnhancerModel.load(model)
    scores = []
    for snr, mixtures in noisy_digits(noise=noise, **data).items():
        noisy, best = _mean_scores(mixtures), _mean_scores(mixtures, model=learned)
        for tracker in TRACKERS:
            classical = {method: _mean_scores(mixtures, method=method, tracker=tracker) for method in ESTIMATORS}
            for index, name in enumerate(_MEASURES):
                means = {system: each[index] for system, each in {"noisy": noisy, **classical, "best": best}.items()}
                scores.append({"measure": name, "tracker": tracker, "noise": noise, "snr": snr, "means": means})
    return scores


def _mean_scores(mixtures: list[Mixture], **options: Any) -> Floats:
    """One for each of `_MEASURES`. With no options, the mixtures are scored as they are."""
    scores = []
    for mixture in mixtures:
        output = enhance(mixture.samples, SAMPLE_RATE, **options) if options else mixture.samples
        scores.append([measure.function(mixture.speech, output, SAMPLE_RATE) for measure in _MEASURES.values()])
    return np.mean(scores, axis=0)


def _rankings(scores: list[dict[str, Any]]) -> Iterator[Row]:
    for name, measure in _MEASURES.items():
        for tracker in sorted(TRACKERS):
            cells = [each["means"] for each in scores if (each["measure"], each["tracker"]) == (name, tracker)]
            means = {system: float(np.mean([cell[system] for cell in cells])) for system in cells[0]}
            agreeing = sum(set(_leaders(cell, measure)) == set(measure.papers_best) for cell in cells)
            yield {
                "measure": measure.title,
                "tracker": tracker,
                **means,
                "paper's best": ", ".join(measure.papers_best),
                "best here": ", ".join(_leaders(means, measure)),
                "conditions that agree": f"{agreeing} of {len(cells)}",
            }


def _leaders(means: dict[str, float], measure: _Measure) -> list[str]:
    """The best classical estimators, as many as the paper names."""
    return sorted(ESTIMATORS, key=lambda method: -measure.sign * means[method])[: len(measure.papers_best)]
