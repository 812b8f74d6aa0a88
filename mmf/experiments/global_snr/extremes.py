"""The stages that try an estimator on clean speech, and on noise with no speech."""

from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from mmf.audio import through_channel
from mmf.corpora import sentences
from mmf.experiments.global_snr.trials import CHANNELS, MEASURES, speech_of
from mmf.experiments.mixtures import noises_of
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage, read_result
from mmf.formats.tables import Row
from mmf.snr import estimate_snr
from mmf.snr.estimate import LOWEST_SNR
from mmf.training.augmentation import excerpt

_RATE = 16_000
_CLEAN_LIMIT = 25
_NOISE_SECONDS, _NOISE_CLIPS = 4, 20
_SPREAD = {"least": 0, "5th percentile": 5, "median": 50}


def report_extremes(estimator: Path, runner: Runner, report: Report) -> None:
    stages = [Stage(each, sentences.folders(), estimator=estimator) for each in (_clean, _noise_only)]
    clean, noise_only = map(read_result, runner.run(stages))
    report.table("benchmark-clean", "The default on clean speech, dB", clean, 1)
    report.table("benchmark-noise-only", f"The default on {_NOISE_SECONDS} s of noise alone", noise_only, 1)


def _clean(_out: Path, estimator: Path) -> list[Row]:
    rows: list[Row] = []
    for corpus, channel in product(sentences.SPEECH_CORPORA, CHANNELS):
        clips = (through_channel(each.samples, _RATE, channel) for each in speech_of(corpus, "test", _RATE))
        found = [estimate_snr(clip, _RATE, estimator=estimator) for clip in clips]
        for name in MEASURES:
            readings = np.nan_to_num(np.array([getattr(each, name) for each in found], float), nan=LOWEST_SNR)
            rows.append(
                {"speech": corpus, "channel": channel, "measure": name, "clips": len(found)}
                | {title: np.percentile(readings, share) for title, share in _SPREAD.items()}
                | {f"above {_CLEAN_LIMIT} dB, %": 100 * (readings > _CLEAN_LIMIT).mean()}
            )
    return rows


def _noise_only(_out: Path, estimator: Path) -> list[Row]:
    rows: list[Row] = []
    rng = np.random.default_rng(0)
    for name, recordings in (noises_of("unseen", _RATE) | noises_of("impulsive", _RATE)).items():
        clips = (excerpt(each, _NOISE_SECONDS * _RATE, rng) for each in islice(cycle(recordings), _NOISE_CLIPS))
        snrs = [snr for clip in clips if (snr := estimate_snr(clip, _RATE, estimator=estimator).snr_db) is not None]
        highest = max(snrs, default=None)
        rows.append({"noise": name, "clips": _NOISE_CLIPS, "taken for speech": len(snrs), "highest snr_db": highest})
    return rows
