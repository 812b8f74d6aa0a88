"""The regression paper's estimators for any choice of training noises and speech."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mmf.experiments.global_snr.examples import examples_stage, read_examples
from mmf.experiments.global_snr.trials import Results, errors
from mmf.experiments.stages import Runner, Stage
from mmf.runtime.onnx_model import OnnxModel
from mmf.snr.regression import RegressionEstimator
from mmf.training.snr.mixtures import PAPER_SILENCE
from mmf.training.snr.regression import ExampleSettings, fit_weights
from mmf.training.snr.selector import train_selector
from mmf.units import Floats

_SELECTOR_FILE = "selector.onnx"


class Pool:
    """A linear model for each scene, trained on `counts[corpus]` examples from each speech corpus."""

    def __init__(self, scenes: Sequence[str], counts: Mapping[str, int], ridge: float, runner: Runner) -> None:
        self._runner = runner
        self._stages = {scene: [_examples(scene, *each) for each in counts.items()] for scene in scenes}
        runner.run(stage for stages in self._stages.values() for stage in stages)
        self.examples = {scene: read_examples(runner.run(stages)) for scene, stages in self._stages.items()}
        self._weights = {scene: fit_weights(each.ratios, each.targets, ridge) for scene, each in self.examples.items()}

    def known(self, scene: str) -> RegressionEstimator:
        return RegressionEstimator((scene,), self._weights[scene][None], None)

    def choosing_among(self, choices: Sequence[Sequence[str]]) -> list[RegressionEstimator]:
        """An estimator for each list of scenes, with a selector that has seen only those."""
        stages = [Stage(_selector, examples=[self._stages[scene] for scene in scenes]) for scenes in choices]
        files = [folder / _SELECTOR_FILE for folder in self._runner.run(stages)]
        return [
            RegressionEstimator(
                tuple(scenes),
                np.array([self._weights[scene] for scene in scenes]),
                OnnxModel(file.read_bytes()) if file.exists() else None,
            )
            for scenes, file in zip(choices, files, strict=True)
        ]


def regression_errors(estimators: Sequence[RegressionEstimator], results: Results) -> Floats:
    """(kinds, clips, MEASURES), with one estimator for each kind of clip."""
    inputs = zip(estimators, results["ratios"], results["percentiles"], strict=True)
    return errors(np.array([estimator.predict(*features) for estimator, *features in inputs]), results["truth"])


def _examples(scene: str, corpus: str, count: int) -> Stage:
    settings = ExampleSettings(count, PAPER_SILENCE, as_in_paper=True)
    return examples_stage(scene, corpus, ("train", "development"), settings)


def _selector(out: Path, examples: list[list[Path]]) -> None:
    if network := train_selector([read_examples(folders).percentiles for folders in examples]):
        (out / _SELECTOR_FILE).write_bytes(network.onnx)
