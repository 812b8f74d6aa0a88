"""Trains the network behind the enhancement method "best"."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from mmf.corpora import sentences
from mmf.enhancement import EnhancerModel
from mmf.errors import require
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.training.enhancer.examples import SAMPLE_RATE

_LOSS_POINTS = 100


@dataclass(frozen=True)
class EnhancerRecipe:
    """`model` is the folder to write: by default, `model` beside the report."""

    steps: PositiveInt
    clips: PositiveInt
    learning_rate: PositiveFloat
    parts: Annotated[tuple[Literal["train", "development"], ...], Field(min_length=1)] = ("train",)
    seed: NonNegativeInt = 0
    model: Path | None = None


def run(recipe: EnhancerRecipe, runner: Runner, report: Report) -> None:
    settings = {name: value for name, value in vars(recipe).items() if name != "model"}
    (folder,) = runner.run([Stage(_train_enhancer, **settings)])
    EnhancerModel.load(folder / "model").save(recipe.model or report.folder / "model")
    log = json.loads((folder / "log.json").read_text())
    report.table("training", "Training", [log["summary"]], decimals=1)
    with report.figure("loss", "Training loss", height=3) as figure:
        groups = np.array_split(np.arange(recipe.steps), min(_LOSS_POINTS, recipe.steps))
        axes = figure.subplots()
        axes.plot([steps.mean() for steps in groups], [np.take(log["losses"], steps).mean() for steps in groups])
        axes.set(xlabel="step", ylabel="mean loss")


def _train_enhancer(out: Path, parts: tuple[str, ...], steps: int, clips: int, learning_rate: float, seed: int) -> None:
    require("torch", "train")
    require("onnx", "train")
    from mmf.training.enhancer.fit import train_enhancer

    books, census = (
        [utterance for part in parts for utterance in sentences.speech(part, corpus, SAMPLE_RATE)]
        for corpus in ("librispeech", "an4")
    )
    noises = [clip for part in parts for clips in sentences.noises(part, SAMPLE_RATE).values() for clip in clips]
    began = time.process_time()
    # Read sentences hold more of the language than spelt names do, so they count twice.
    model, losses = train_enhancer([books, books, census], noises, steps, clips, learning_rate, seed)
    model.save(out / "model")
    summary = {
        "speech, min": sum(map(len, books + census)) / SAMPLE_RATE / 60,
        "recorded noise, min": sum(map(len, noises)) / SAMPLE_RATE / 60,
        "steps": steps,
        "CPU time, min": (time.process_time() - began) / 60,
        "network, kB": len(model.network.onnx) // 1000,
    }
    (out / "log.json").write_text(json.dumps({"summary": summary, "losses": losses}))
