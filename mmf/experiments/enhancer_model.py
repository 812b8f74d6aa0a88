"""Trains the network behind the enhancement method "best"."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from mmf.enhancement import EnhancerModel
from mmf.experiments.material import training_material
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage, read_result
from mmf.training.material import Material

_LOSS_POINTS = 100


@dataclass(frozen=True)
class EnhancerRecipe:
    """`model` is the folder to write: by default, `model` beside the report."""

    steps: PositiveInt
    batch_seconds: PositiveFloat = 35
    learning_rate: PositiveFloat = 4e-3
    hold_out: bool = True  # the development speakers, to tune on them
    seed: NonNegativeInt = 0
    start: Path | None = None  # the folder of a network to train further
    model: Path | None = None


def run(recipe: EnhancerRecipe, runner: Runner, report: Report) -> None:
    stage = Stage(_train_enhancer, material=training_material(recipe.hold_out), recipe=replace(recipe, model=None))
    (folder,) = runner.run([stage])
    model = EnhancerModel.load(folder / "model")
    model.save(recipe.model or report.folder / "model")
    report.table("training", "Training", [{"steps": recipe.steps, "network, kB": len(model.network.onnx) // 1000}])
    if losses := read_result(folder):
        curve = np.c_[np.arange(recipe.steps)[-len(losses) :], losses]
        with report.figure("loss", "Training loss, since the run last resumed", height=3) as figure:
            points = [part.mean(axis=0) for part in np.array_split(curve, min(_LOSS_POINTS, len(curve)))]
            figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "mean loss"}).plot(*np.transpose(points), "-")


def _train_enhancer(out: Path, material: Path, recipe: EnhancerRecipe, checkpoint: Path) -> list[float]:
    from mmf.training.enhancer.fitting import train_enhancer
    from mmf.training.loop import Plan

    plan = Plan(
        recipe.steps, recipe.learning_rate, weight_decay=0.06, cool_down=0.85, largest_gradient=1, seed=recipe.seed
    )
    start = EnhancerModel.load(recipe.start) if recipe.start else None
    model, losses = train_enhancer(Material.load(material), plan, recipe.batch_seconds, checkpoint, start)
    model.save(out / "model")
    return losses
