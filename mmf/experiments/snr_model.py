"""Trains the bundled SNR estimators."""

import math
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from mmf.corpora import fsdd, sentences, splits
from mmf.corpora.location import corpora_root
from mmf.experiments.global_snr.examples import read_examples, regression_examples, training_scenes
from mmf.experiments.global_snr.trials import CHANNELS, MEASURES, ClipKind, errors, measure, read_results
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.files import storage
from mmf.formats.tables import Row
from mmf.snr.estimate import MODEL_KIND, MODEL_VERSION
from mmf.training.snr.network import NetworkSettings, export_estimator, train_network
from mmf.training.snr.regression import ExampleSettings, train_regression
from mmf.training.snr.scenes import SAMPLE_RATE
from mmf.units import Samples, Seconds

_DEVELOPMENT_CLIPS = 48
_FSDD_TAKES = 15
_WEIGHTS = "weights.safetensors"
_NOISE_PIECE: Seconds = 25  # a long recording holds more variety, so its pieces are drawn as recordings of their own


@dataclass(frozen=True)
class SnrModelRecipe:
    """With `hold_out`, the development speakers and noises are scored instead of trained on: tune that way."""

    models: Path  # receives the folders snr-default and snr-regression
    hold_out: bool = False
    network: NetworkSettings = field(default_factory=NetworkSettings)
    refinement: NetworkSettings | None = None  # a second phase, from the weights of the first
    regression: ExampleSettings = field(default_factory=ExampleSettings)  # its count is for each speech corpus


def run(recipe: SnrModelRecipe, runner: Runner, report: Report) -> None:
    corpora, parts = corpora_root(), ("train",) if recipe.hold_out else ("train", "development")
    scenes = [each for each in training_scenes(corpora) if not (recipe.hold_out and each in splits.DEVELOPMENT_NOISES)]
    common = {"corpora": corpora, "parts": parts, "settings": recipe.regression}
    examples = {
        scene: [Stage(regression_examples, scene=scene, corpus=corpus, **common) for corpus in sentences.SPEECH_CORPORA]
        for scene in scenes
    }
    weights = None
    for settings in filter(None, (recipe.network, recipe.refinement)):
        weights = Stage(_snr_weights, corpora=corpora, parts=parts, settings=settings, start=weights)
    stages = {
        "default": Stage(_export_default, weights=weights),
        "regression": Stage(_train_regression, examples=examples, seed=recipe.regression.seed),
    }
    rows = []
    for name, folder in zip(stages, runner.run(stages.values()), strict=True):
        storage.save(
            recipe.models / f"snr-{name}", MODEL_KIND, MODEL_VERSION, storage.load(folder, MODEL_KIND, MODEL_VERSION)
        )
        rows.append({"model": f"snr-{name}", "kB": sum(file.stat().st_size for file in folder.iterdir()) // 1000})
    report.text(f"Speakers: {' and '.join(parts)}. Noises: the first halves of {', '.join(scenes)}.")
    report.table("models", "Models", rows)
    if recipe.hold_out:
        report.table("development", "Mean absolute error on development data, dB", _development(stages, runner))


def _development(models: dict[str, Stage], runner: Runner) -> list[Row]:
    kinds = [
        ClipKind("development", noise, channel, part="development")
        for noise in splits.DEVELOPMENT_NOISES
        for channel in CHANNELS
    ]
    estimators = {**models, "wada": "wada", "nist": "nist"}
    arguments = {
        "kinds": kinds,
        "clips": _DEVELOPMENT_CLIPS,
        "estimators": estimators,
        "keep_features": False,
    }
    results = read_results(runner.run([Stage(measure, corpora=corpora_root(), **arguments)])[0])
    means = {name: errors(results[name], results["truth"]).mean(axis=(0, 1)).tolist() for name in estimators}
    return [{"estimator": name, **dict(zip(MEASURES, each, strict=True))} for name, each in means.items()]


def _train_regression(out: Path, examples: dict[str, list[Path]], seed: int) -> None:
    train_regression({scene: read_examples(folders) for scene, folders in examples.items()}, seed=seed).save(out)


def _export_default(out: Path, weights: Path) -> None:
    export_estimator(load_file(weights / _WEIGHTS)).save(out)


def _snr_weights(
    out: Path, corpora: Path, parts: tuple[str, ...], settings: NetworkSettings, start: Path | None
) -> None:
    utterances = [sentences.utterances(part, corpus, corpora) for part in parts for corpus in sentences.SPEECH_CORPORA]
    speakers: dict[str | None, list[Samples]] = {}
    for each in chain(*utterances, fsdd.utterances(corpora / "fsdd", _FSDD_TAKES)):
        speakers.setdefault(each.speaker, []).append(each.open().mono(SAMPLE_RATE))
    noises = [
        piece
        for part in parts
        for recording in chain(*sentences.noises(part, SAMPLE_RATE, corpora).values())
        for piece in np.array_split(recording, math.ceil(len(recording) / SAMPLE_RATE / _NOISE_PIECE))
    ]
    earlier = load_file(start / _WEIGHTS) if start else None
    save_file(train_network(list(speakers.values()), noises, settings, earlier), out / _WEIGHTS)
