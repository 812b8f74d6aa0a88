"""Trains the bundled SNR estimators."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from mmf.corpora import sentences, splits
from mmf.errors import SettingError
from mmf.experiments.global_snr.examples import examples_stage, read_examples, training_scenes
from mmf.experiments.global_snr.trials import CHANNELS, MEASURES, ClipKind, Estimators, errors, measure
from mmf.experiments.material import training_material
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.files import storage
from mmf.formats.tables import Row
from mmf.snr.estimate import MODEL_KIND, MODEL_VERSION
from mmf.training.material import Material
from mmf.training.snr.regression import ExampleSettings, train_regression

_DEVELOPMENT_CLIPS = 48


@dataclass(frozen=True)
class SnrNetworkSettings:
    steps: PositiveInt
    batch_seconds: PositiveFloat = 110
    width: PositiveInt = 64
    learning_rate: PositiveFloat = 4e-3
    seed: NonNegativeInt = 0


@dataclass(frozen=True)
class SnrModelRecipe:
    """Each estimator is trained if the recipe has its table."""

    models: Path  # receives the folders snr-default and snr-regression
    hold_out: bool = False  # the development speakers and noises are scored instead of trained on: tune that way
    network: SnrNetworkSettings | None = None
    regression: ExampleSettings | None = None  # its count is for each speech corpus

    def __post_init__(self) -> None:
        if not (self.network or self.regression):
            raise SettingError("there is nothing to train without `[network]` or `[regression]`")
        if self.network and self.network.width % 2:
            raise SettingError("`network.width` must be even")


def run(recipe: SnrModelRecipe, runner: Runner, report: Report) -> None:
    stages, rows = {}, []
    if recipe.network:
        stages["default"] = Stage(_train_default, material=training_material(recipe.hold_out), settings=recipe.network)
    if recipe.regression:
        parts = ("train",) if recipe.hold_out else ("train", "development")
        scenes = [each for each in training_scenes() if not (recipe.hold_out and each in splits.DEVELOPMENT_NOISES)]
        examples = {
            scene: [examples_stage(scene, corpus, parts, recipe.regression) for corpus in sentences.SPEECH_CORPORA]
            for scene in scenes
        }
        stages["regression"] = Stage(_train_regression, examples=examples, seed=recipe.regression.seed)
        report.text(f"The regression's speakers: {' and '.join(parts)}. Noises: first halves of {', '.join(scenes)}.")
    for name, folder in zip(stages, runner.run(stages.values()), strict=True):
        contents = storage.load(folder, MODEL_KIND, MODEL_VERSION)
        storage.save(recipe.models / f"snr-{name}", MODEL_KIND, MODEL_VERSION, contents)
        rows.append({"model": f"snr-{name}", "kB": sum(file.stat().st_size for file in folder.iterdir()) // 1000})
    report.table("models", "Models", rows)
    if recipe.hold_out:
        report.table("development", "Mean absolute error on development data, dB", _development(stages, runner))


def _development(models: dict[str, Stage], runner: Runner) -> list[Row]:
    noises = splits.DEVELOPMENT_NOISES
    estimators: Estimators = {**models, "wada": "wada", "nist": "nist"}
    kinds = [ClipKind("development", noise, channel, part="development") for noise in noises for channel in CHANNELS]
    (results,) = measure(runner, [(kinds, _DEVELOPMENT_CLIPS)], estimators)
    means = {name: errors(results[name], results["truth"]).mean(axis=(0, 1)).tolist() for name in estimators}
    return [{"estimator": name, **dict(zip(MEASURES, each, strict=True))} for name, each in means.items()]


def _train_regression(out: Path, examples: dict[str, list[Path]], seed: int) -> None:
    train_regression({scene: read_examples(folders) for scene, folders in examples.items()}, seed=seed).save(out)


def _train_default(out: Path, material: Path, settings: SnrNetworkSettings, checkpoint: Path) -> None:
    from mmf.training.loop import Plan
    from mmf.training.snr.fitting import train_estimator

    plan = Plan(settings.steps, settings.learning_rate, weight_decay=0.05, cool_down=0.9, repeats=3, seed=settings.seed)
    train_estimator(Material.load(material), plan, settings.batch_seconds, settings.width, checkpoint).save(out)
