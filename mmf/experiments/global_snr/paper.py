"""The regression paper's experiments, with Moodist for NOISEX-92, and ESC-10 and Set B for DEMAND."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from mmf.corpora import splits
from mmf.errors import SettingError, check_choice
from mmf.experiments.figures import draw_lines, draw_matrix
from mmf.experiments.global_snr.examples import training_scenes
from mmf.experiments.global_snr.pool import Pool, regression_errors
from mmf.experiments.global_snr.trials import (
    CLIPS_A_ROUND,
    ERROR_AXIS,
    ClipKind,
    Results,
    Rounds,
    errors,
    mean_error,
    measure,
)
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.formats.tables import Row
from mmf.snr.regressors import FEATURE_SETS
from mmf.training.snr.mixtures import PAPER_SILENCE, PAPER_SNRS
from mmf.training.snr.regression import RIDGE, fit_weights
from mmf.units import Floats

_BASELINES = ("wada", "nist")
_POOL_ORDERS = 3
_Seconds = Annotated[float, Field(ge=0, le=40)]


@dataclass(frozen=True)
class PaperSettings:
    scenes: tuple[str, ...] = ()  # none named: all that may be trained on
    librispeech_examples: int = 480  # for each scene
    an4_examples: int = 324
    ridge: Annotated[float, Field(ge=0)] = RIDGE
    rounds: Rounds = 8
    sweep_scenes: tuple[str, ...] = ("highway", "crowd", "inside-a-train", "typewriter")
    sweep_rounds: Rounds = 2
    speech_seconds: tuple[_Seconds, ...] = (3, 6, 12, 24)
    silence_seconds: tuple[_Seconds, ...] = (0, 1, 3, 6, 10, 15)
    pool_sizes: tuple[Annotated[int, Field(ge=1)], ...] = (1, 2, 4, 8, 12, 18)


def run_paper(settings: PaperSettings, runner: Runner, report: Report) -> None:
    experiments = _Experiments(settings, runner, report)
    report.text(
        "# The regression paper's experiments\n\nSpeech is wide-band, with 3 to 10 s of silence added. Models are "
        "trained on the first half of a scene and tested on the second. `known` uses the noise's own model; `left "
        "out` lets a selector choose among the other noises' models."
    )
    experiments.by_noise_and_snr()
    experiments.feature_sets()
    experiments.model_by_noise()
    experiments.sweeps()
    experiments.cross_corpus()


class _Experiments:
    def __init__(self, settings: PaperSettings, runner: Runner, report: Report) -> None:
        self.settings, self.runner, self.report = settings, runner, report
        permitted = training_scenes()
        self.scenes = list(settings.scenes or permitted)
        for scene in self.scenes:
            check_choice("scene", scene, permitted)
        for scene in settings.sweep_scenes:
            check_choice("sweep scene", scene, self.scenes)
        if len(self.scenes) < max((2, *settings.pool_sizes)):
            raise SettingError("`scenes` must hold at least two, and as many as the largest of `pool_sizes`")
        counts = {"librispeech": settings.librispeech_examples, "an4": settings.an4_examples}
        self.pool = Pool(self.scenes, counts, settings.ridge, runner)
        others = [[other for other in self.scenes if other != scene] for scene in self.scenes]
        self.left_out = dict(zip(self.scenes, self.pool.choosing_among(others), strict=True))
        self.main = self._measure([_padded("known", scene) for scene in self.scenes], settings.rounds)

    def by_noise_and_snr(self) -> None:
        """Figures 2 to 4."""
        misses = self._compare(self.scenes, self.main)
        columns = {name: each[..., 0] for name, each in misses.items()} | {"known, snr_db": misses["known"][..., 1]}
        self.report.table("paper-by-noise", "Error by noise (Figure 2)", _by_noise(self.scenes, columns))
        snrs = self.main["truth"][0, :, 0]
        grids = {
            name: np.stack([each[:, snrs == snr, 0].mean(axis=1) for snr in PAPER_SNRS], axis=1)
            for name, each in misses.items()
        }
        rows = [
            {"SNR": snr} | {name: float(grid[:, index].mean()) for name, grid in grids.items()}
            for index, snr in enumerate(PAPER_SNRS)
        ]
        self.report.table("paper-by-snr", "Error by SNR (Figure 4)", rows)
        with self.report.figure("paper-by-noise-and-snr", "Error by noise and SNR (Figure 3)", 11, 5.5) as figure:
            for axes, (name, grid) in zip(figure.subplots(1, len(grids), sharey=True), grids.items(), strict=True):
                draw_matrix(axes, grid, self.scenes, PAPER_SNRS)
                axes.set(title=name, xlabel="true SNR (dB)")

    def feature_sets(self) -> None:
        """Table III, and the complete set without the ridge."""
        ridge, everything = self.settings.ridge, slice(None)
        variants = {name: (span, ridge) for name, span in (FEATURE_SETS | {"complete": everything}).items()}
        columns = {}
        for name, (span, penalty) in (variants | {"complete, no ridge": (everything, 0)}).items():
            weights = np.array(
                [fit_weights(each.ratios[:, span], each.targets, penalty) for each in self.pool.examples.values()]
            )
            estimates = self.main["ratios"][..., span] @ weights[:, :-1] + weights[:, -1:]
            columns[name] = errors(estimates, self.main["truth"])[..., 0]
        self.report.table("paper-feature-sets", "Error by feature set (Table III)", _by_noise(self.scenes, columns))

    def model_by_noise(self) -> None:
        """Figure 1."""
        models = [[self.pool.known(scene)] * len(self.scenes) for scene in self.scenes]
        matrix = np.stack([regression_errors(model, self.main)[..., 0].mean(axis=1) for model in models], axis=1)
        with self.report.figure("paper-model-by-noise", "Every model in every noise (Figure 1)", 9, 7) as figure:
            axes = figure.subplots()
            draw_matrix(axes, matrix, self.scenes, self.scenes)
            axes.set(xlabel="model", ylabel="test noise")

    def sweeps(self) -> None:
        """Figures 5, 6, 8 and 9."""
        settings = self.settings
        lengths = self._sweep({each: {"speech_seconds": each} for each in settings.speech_seconds})
        silences = self._sweep({each: {"silence": (each, each), "trimmed": True} for each in settings.silence_seconds})
        tables = {
            "paper-utterance-length": ("Error by length of speech (Figures 5 and 8)", "speech (s)", lengths),
            "paper-silence-length": (
                "Error by silence around trimmed speech (Figures 6 and 9)",
                "silence (s)",
                silences,
            ),
        }
        with self.report.figure("paper-lengths", f"Lengths, in {', '.join(settings.sweep_scenes)}", 10, 4) as figure:
            for axes, (table, (title, label, sweep)) in zip(figure.subplots(1, 2), tables.items(), strict=True):
                rows = [{"seconds": key} | {name: each[0] for name, each in row.items()} for key, row in sweep.items()]
                self.report.table(table, title, rows)
                series = {name: [row[name] for row in sweep.values()] for name in ("known", "left out", *_BASELINES)}
                draw_lines(axes, list(sweep), series, xlabel=label, ylabel=ERROR_AXIS)

    def cross_corpus(self) -> None:
        """Figures 7 and 10."""
        groups = dict.fromkeys((*splits.SET_B, *splits.ESC10_UNSEEN), "unseen")
        groups |= dict.fromkeys(splits.ESC10_IMPULSIVE, "impulsive")
        kinds = [replace(_padded(group, noise), speech=("an4",)) for noise, group in groups.items()]
        results = self._measure(kinds, self.settings.rounds)
        pool = Pool(self.scenes, {"librispeech": self.settings.librispeech_examples}, self.settings.ridge, self.runner)

        def selected(choices: list[list[str]]) -> Floats:
            found = [regression_errors([each] * len(groups), results) for each in pool.choosing_among(choices)]
            return np.mean(found, axis=0)[..., 0]

        baselines = {name: errors(results[name], results["truth"])[..., 0] for name in _BASELINES}
        rows = _by_noise(list(groups), {"selected": selected([self.scenes])} | baselines)
        title = "Trained on LibriSpeech with Moodist, tested on AN4 with other noises (Figure 10)"
        self.report.table("paper-cross-corpus", title, rows)

        rng, noise_groups, rows = np.random.default_rng(0), np.array(list(groups.values())), []
        orders = [rng.permutation(self.scenes).tolist() for _ in range(_POOL_ORDERS)]
        for size in self.settings.pool_sizes:
            misses = selected([[scene for scene in self.scenes if scene in order[:size]] for order in orders])
            rows.append(
                {"models": size}
                | {each: float(misses[noise_groups == each].mean()) for each in ("unseen", "impulsive")}
            )
        self.report.table(
            "paper-pool-size", f"The same by pool size, over {_POOL_ORDERS} random pools (Figure 7)", rows
        )

    def _measure(self, kinds: list[ClipKind], rounds: int) -> Results:
        baselines = {name: name for name in _BASELINES}
        return measure(self.runner, [(kinds, rounds * CLIPS_A_ROUND)], baselines, keep_features=True)[0]

    def _compare(self, scenes: list[str], results: Results) -> dict[str, Floats]:
        return {
            "known": regression_errors([self.pool.known(scene) for scene in scenes], results),
            "left out": regression_errors([self.left_out[scene] for scene in scenes], results),
        } | {name: errors(results[name], results["truth"]) for name in _BASELINES}

    def _sweep(self, changes: dict[float, dict]) -> dict[float, dict[str, tuple[float, float, float]]]:
        scenes, found = list(self.settings.sweep_scenes), {}
        for seconds, change in changes.items():
            kinds = [replace(_padded("known", scene), **change) for scene in scenes]
            results = self._measure(kinds, self.settings.sweep_rounds)
            misses = self._compare(scenes, results)
            found[float(seconds)] = {name: mean_error(each[..., 0], results) for name, each in misses.items()}
        return found


def _padded(group: str, noise: str) -> ClipKind:
    return ClipKind(group, noise, silence=PAPER_SILENCE)


def _by_noise(noises: list[str], columns: dict[str, Floats]) -> list[Row]:
    """From (noises, clips) errors, with a last row for their mean."""
    chosen = {noise: slice(index, index + 1) for index, noise in enumerate(noises)} | {"mean": slice(None)}
    return [
        {"noise": noise, **{name: float(each[span].mean()) for name, each in columns.items()}}
        for noise, span in chosen.items()
    ]
