"""Trains and calibrates the speech network, and puts it into a database."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from mmf.corpora import voices
from mmf.corpora.location import corpus_folder
from mmf.database import Database
from mmf.experiments.report import Report
from mmf.experiments.speech_network import stages
from mmf.experiments.speech_network.finishing import finished
from mmf.experiments.stages import Runner, Stage
from mmf.training.loop import Plan


@dataclass(frozen=True)
class SpeechNetworkRecipe:
    database: Path  # a digit database, whose network is replaced
    steps: PositiveInt
    realign_at: PositiveInt  # the step from which the network's own timings are learnt
    learning_rate: PositiveFloat = 3e-3
    seed: NonNegativeInt = 0


def aligned_speech() -> tuple[Stage, Stage]:
    """The training material, and the timings of its speech."""
    material = Stage(stages.gather, [corpus_folder(name) for name in voices.CORPORA])
    return material, Stage(stages.align, material=material)


def run(recipe: SpeechNetworkRecipe, runner: Runner, report: Report) -> None:
    database, (material, aligned) = Database.load_with_words(recipe.database), aligned_speech()
    both = {"material": material, "plan": Plan(recipe.steps, recipe.learning_rate, seed=recipe.seed)}
    rough = Stage(stages.train, **both, aligned=aligned, until=min(recipe.realign_at, recipe.steps))
    aligned = Stage(stages.align_again, material=material, aligned=aligned, trained=rough)
    sounds, trained = runner.run(
        [material, Stage(stages.train, **both, aligned=aligned, until=recipe.steps, begun=rough)]
    )
    network = finished(stages.uncalibrated(trained), database, sounds)
    replace(database, network=network, state_network=None).save(recipe.database)
    report.text(f"The network has {network.other} states, and takes {len(network.model.onnx) // 1000} kB.")
