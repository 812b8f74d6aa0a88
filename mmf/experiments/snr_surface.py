"""The multiple-model paper's Figs. 2 to 4: WER over training and test SNR, and how many sets are worth keeping."""

from dataclasses import dataclass
from itertools import combinations, cycle
from typing import Annotated

import numpy as np
from pydantic import Field

from mmf.database import Condition
from mmf.experiments.digits.evaluation import System, evaluate
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.figures import MARKERS, draw_lines
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.methods import METHODS
from mmf.scoring import AuroraCondition
from mmf.units import Decibels, Floats


@dataclass(frozen=True)
class SurfaceRecipe(DigitRecipe):
    snrs_db: Annotated[tuple[Decibels, ...], Field(min_length=2, max_length=18)] = tuple(range(0, 31, 2))


def run(recipe: SurfaceRecipe, runner: Runner, report: Report) -> None:
    snrs = [float(snr) for snr in sorted(set(recipe.snrs_db))]
    audio = {
        noise: {
            each: recipe.benchmark.mixed_test_audio(each) for each in (AuroraCondition("A", noise, snr) for snr in snrs)
        }
        for noise in recipe.known_noises
    }
    penalties = [METHODS["select"].insertion_penalty]
    tests = {}
    for condition in (Condition(noise, snr) for noise in audio for snr in snrs):
        system = System(recipe.gathered_database([condition]), "select", penalties, known=condition._asdict())
        tests[condition] = system, audio[condition.noise]
    outcomes = evaluate(runner, tests)
    surfaces = {
        noise: np.array([[each.wer for each in outcomes[noise, snr].scores.values()] for snr in snrs])
        for noise in audio
    }
    _report_surfaces(surfaces, snrs, report)
    _report_best_points(surfaces, snrs, report)
    _report_search(surfaces, snrs, report)


def best_subset(surface: Floats, snrs: list[Decibels], count: int) -> tuple[float, list[Decibels]]:
    """Try every choice of `count` training SNRs, each test SNR using the nearest; `surface` is (training, test)."""
    subsets = np.array(list(combinations(range(len(snrs)), count)))
    distances = np.abs(np.subtract.outer(snrs, snrs))
    nearest = np.take_along_axis(subsets, distances[subsets].argmin(axis=1), axis=1)
    rates = surface[nearest, np.arange(len(snrs))].mean(axis=1)
    return float(rates.min()), [snrs[index] for index in subsets[rates.argmin()]]


def _report_surfaces(surfaces: dict[str, Floats], snrs: list[Decibels], report: Report) -> None:
    title = "Fig. 2: WER over training and test SNR; the line joins each test SNR's best set"
    with report.figure("fig2", title, 9, 3.75 * (lines := (len(surfaces) + 1) // 2)) as figure:
        panels = [figure.add_subplot(lines, 2, place + 1) for place in range(len(surfaces))]
        for axes, (noise, surface) in zip(panels, surfaces.items(), strict=True):
            mesh = axes.pcolormesh(snrs, snrs, np.maximum(surface, 1), norm="log", vmin=1, vmax=100)
            axes.plot(snrs, np.take(snrs, surface.argmin(axis=0)), "w.-")
            axes.set(title=noise, xlabel="test SNR (dB)", ylabel="training SNR (dB)")
        figure.colorbar(mesh, ax=panels, label="WER (%)")
    rows = [
        {"noise": noise, "training SNR": snr, **{f"{test:g}": float(wer) for test, wer in zip(snrs, row, strict=True)}}
        for noise, surface in surfaces.items()
        for snr, row in zip(snrs, surface, strict=True)
    ]
    report.data("fig2", rows)
    report.text("The paper finds the best sets along the diagonal, in a wide and flat valley.")


def _report_best_points(surfaces: dict[str, Floats], snrs: list[Decibels], report: Report) -> None:
    best = {noise: np.take(snrs, surface.argmin(axis=1)) for noise, surface in surfaces.items()}
    with report.figure("fig3", "Fig. 3: the test SNR at which each set does best") as figure:
        axes = figure.subplots()
        axes.plot(snrs, snrs, ":", color="grey", label="matched")
        for (noise, points), marker in zip(best.items(), cycle(MARKERS)):
            axes.plot(snrs, points, marker, fillstyle="none", label=noise)
        axes.set(xlabel="training SNR (dB)", ylabel="best test SNR (dB)")
        axes.legend(loc="lower right")
    above = np.mean([points > snrs for points in best.values()])
    report.text(f"{above:.0%} of the best points lie above the diagonal. In the paper most do, above all at low SNR.")


def _report_search(surfaces: dict[str, Floats], snrs: list[Decibels], report: Report) -> None:
    counts = range(1, len(snrs) + 1)
    found = {noise: [best_subset(surface, snrs, count) for count in counts] for noise, surface in surfaces.items()}
    means = np.mean([[wer for wer, _ in subsets] for subsets in found.values()], axis=0)
    with report.figure("fig4", "Fig. 4: the lowest WER with each number of sets") as figure:
        lowest = {noise: [wer for wer, _ in subsets] for noise, subsets in found.items()}
        draw_lines(figure.subplots(), counts, lowest, xlabel="model sets", ylabel="WER (%), mean over test SNRs")
    rows = [
        {
            "sets": count,
            "mean WER": float(mean),
            "more errors than with all, %": float(100 * (mean / means[-1] - 1)) if means[-1] else None,
            **{noise: " ".join(f"{snr:g}" for snr in subsets[count - 1][1]) for noise, subsets in found.items()},
        }
        for count, mean in zip(counts, means, strict=True)
    ]
    report.table("fig4", "The training SNRs (dB) that the search picks", rows)
    report.text(
        "The paper picks about 5, 10 and 20 dB for three sets, with 4% more errors than all 16. As in the paper, "
        "the search sees the test results, so a small subset can seem better than all; nothing else uses its choice."
    )
