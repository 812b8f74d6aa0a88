"""The bundled estimators and the baselines, on speakers and noises that none of them was trained on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmf.corpora import splits
from mmf.experiments.figures import draw_lines
from mmf.experiments.global_snr.extremes import report_extremes
from mmf.experiments.global_snr.trials import (
    CHANNELS,
    CLIPS_A_ROUND,
    ERROR_AXIS,
    MEASURES,
    ClipKind,
    Estimators,
    Results,
    Rounds,
    errors,
    mean_error,
    measure,
)
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.files.storage import BUNDLED
from mmf.formats.tables import Row
from mmf.training.snr.mixtures import PAPER_SNRS
from mmf.units import Floats

_UNSEEN, _IMPULSIVE = "unseen noise, 0 to 0.5 s of silence", "impulsive noise"


@dataclass(frozen=True)
class BenchmarkSettings:
    """Rounds for each noise and channel."""

    main_rounds: Rounds = 6
    other_rounds: Rounds = 2
    impulsive_rounds: Rounds = 12
    models: Path = BUNDLED  # holds snr-default and snr-regression


def run_benchmark(settings: BenchmarkSettings, runner: Runner, report: Report) -> None:
    suites, models = _suites(settings), {name: settings.models / f"snr-{name}" for name in ("default", "regression")}
    estimators: Estimators = {**models, "wada": "wada", "nist": "nist"}
    sizes = [(kinds, rounds * CLIPS_A_ROUND) for kinds, rounds in suites.values()]
    results = dict(zip(suites, measure(runner, sizes, estimators), strict=True))

    def scores(found: Results, chosen: Any = ..., which: int = 0) -> dict[str, float]:
        return {name: float(errors(found[name], found["truth"])[chosen][..., which].mean()) for name in estimators}

    for which, name in enumerate(MEASURES):
        rows = [
            {
                "condition": title,
                "clips": found["speaker"].size,
                **scores(found, which=which),
                "default, 95% interval": _interval(errors(found["default"], found["truth"])[..., which], found),
            }
            for title, found in results.items()
        ]
        report.table(f"benchmark-{name.replace('_', '-')}", f"Error in `{name}`", rows)
    report.text("Intervals are from a bootstrap over speakers. Each condition is half wide-band and half G.712.")

    breakdown = []
    for title in (_UNSEEN, _IMPULSIVE):
        found, kinds = results[title], suites[title][0]
        labels = [np.array([getattr(each, field) for each in kinds]) for field in ("noise", "channel")]
        for by, values in zip(("noise", "channel", "speech"), [*labels, found["corpus"]], strict=True):
            breakdown += [
                {"condition": title.split(",")[0], "by": by, "value": str(value), **scores(found, values == value)}
                for value in dict.fromkeys(values.flat)
            ]
    report.table("benchmark-breakdown", "Error by noise, channel and speech corpus", breakdown)
    report.table(
        "benchmark-uncertainty", "The default's uncertainty", [_calibration(*each) for each in results.items()]
    )
    report_extremes(models["default"], runner, report)

    unseen = results[_UNSEEN]
    with report.figure("benchmark-unseen", "Unseen noise, 0 to 0.5 s of silence", 10, 4) as figure:
        left, right = figure.subplots(1, 2)
        misses = {name: errors(unseen[name], unseen["truth"])[..., 0] for name in estimators}
        at_snrs = [unseen["truth"][..., 0] == snr for snr in PAPER_SNRS]
        by_snr = {name: [mean_error(each, unseen, chosen) for chosen in at_snrs] for name, each in misses.items()}
        draw_lines(left, PAPER_SNRS, by_snr, xlabel="true global SNR (dB)", ylabel=ERROR_AXIS)
        for name, style in (("wada", "C2x"), ("default", "C0.")):
            right.plot(unseen["truth"][..., 1].flat, unseen[name][..., 1].flat, style, ms=3, mew=0.5, label=name)
        right.axline((0, 0), slope=1, color="black", linewidth=0.5)
        right.set(xlabel="true snr_db", ylabel="estimated snr_db", xlim=(-10, 35), ylim=(-15, 45))
        right.legend(markerscale=3)


def _suites(settings: BenchmarkSettings) -> dict[str, tuple[list[ClipKind], int]]:
    def unseen(**changes: Any) -> list[ClipKind]:
        noises = (*splits.SET_B, *splits.ESC10_UNSEEN)
        return [ClipKind("unseen", noise, channel, **changes) for noise in noises for channel in CHANNELS]

    impulsive = [ClipKind("impulsive", noise, channel) for noise in splits.ESC10_IMPULSIVE for channel in CHANNELS]
    return {
        _UNSEEN: (unseen(), settings.main_rounds),
        "trimmed, no silence": (unseen(silence=(0, 0), trimmed=True), settings.other_rounds),
        "10 s of silence": (unseen(silence=(10, 10)), settings.other_rounds),
        _IMPULSIVE: (impulsive, settings.impulsive_rounds),
        "1 s clips": (unseen(silence=(0, 0), speech_seconds=1), settings.other_rounds),
        "digit strings at 8 kHz": (unseen(speech=("digits",), sample_rate=8000), settings.other_rounds),
    }


def _interval(misses: Floats, results: Results) -> str:
    return "{1:.2f} to {2:.2f}".format(*mean_error(misses, results))


def _calibration(title: str, results: Results) -> Row:
    heard = np.isfinite(results["default"][..., 2])
    misses, stated = errors(results["default"], results["truth"])[heard], results["default"][heard][:, 2:]
    surer = stated[:, 0] <= np.median(stated)
    return {
        "condition": title,
        "no speech found, %": 100 * float(1 - heard.mean()),
        "stated": float(stated.mean()),
        "error of both SNRs": float(misses.mean()),
        "in the surer half": float(misses[surer].mean()),
        "in the other": float(misses[~surer].mean()),
        "within 3 times the stated, %": 100 * float((misses <= 3 * stated).mean()),
    }
