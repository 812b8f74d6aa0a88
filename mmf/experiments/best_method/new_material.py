"""New speakers and small training sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmf.audio import mix
from mmf.corpora import digits, fsdd
from mmf.corpora.location import corpus_folder
from mmf.experiments.digits.benchmarks import OpenBenchmark
from mmf.experiments.digits.data_stages import load_noise, save_examples
from mmf.experiments.multiple_model import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.features.settings import FeatureSettings
from mmf.runtime.seeds import seeded
from mmf.training.settings import NetworkSettings
from mmf.training.speech import USER_SPEEDS, at_speeds, is_noisy

_FIRST_TESTED_TAKE = 40
_RECORDED_SNR, _RECORDED_PAUSE = 15, 2400  # in dB, and in samples at each end


@dataclass(frozen=True)
class _FsddBenchmark(OpenBenchmark):
    """The same noises, with the last ten takes of some FSDD speakers as the test speech."""

    tested: tuple[str, ...] = ()
    examples_a_word: int = 0  # if given, the only training speech: early takes, with the speakers taking turns
    noisy: bool = False  # those takes were recorded beside a road

    def test_speech(self, channel: str) -> Stage:
        return Stage(fsdd_test, folder=corpus_folder("fsdd"), speakers=self.tested, channel=channel, seed=self.seed)

    def training_speech(self) -> list[Stage]:
        if not self.examples_a_word:
            return super().training_speech()
        arguments = {"speakers": self.tested, "count": self.examples_a_word, "seed": self.seed}
        noise = self.training_noise("road") if self.noisy else None
        return [Stage(fsdd_few, folder=corpus_folder("fsdd"), noise=noise, **arguments)]


def report_speakers(recipe: MultipleModelRecipe, speakers: Sequence[str], runner: Runner, report: Report) -> None:
    changed = {speaker: _on_fsdd(recipe, fsdd_without=(speaker,), tested=(speaker,)) for speaker in speakers}
    runner.run(each.best_database() for each in changed.values())
    rows = [row for speaker, each in changed.items() for row in _rows(each, runner, {"speaker": speaker})]
    report.table("speakers", "WER (%) of an FSDD speaker who was left out of training", rows)


def report_examples(
    recipe: MultipleModelRecipe, quiet: Sequence[int], noisy: Sequence[int], runner: Runner, report: Report
) -> None:
    speakers = ("jackson", "lucas", "theo", "yweweler", "george")
    changed = {}
    for count, in_noise in [*((count, False) for count in quiet), *((count, True) for count in noisy)]:
        training = replace(recipe.training, states=None, network=NetworkSettings.for_corpus(count * len(fsdd.DIGITS)))
        small = replace(recipe, training=training)
        label = f"{count}, recorded at {_RECORDED_SNR} dB" if in_noise else str(count)
        changed[label] = _on_fsdd(small, tested=speakers, examples_a_word=count, noisy=in_noise, everything=False)
    runner.run(each.best_database() for each in changed.values())
    rows = [row for label, each in changed.items() for row in _rows(each, runner, {"examples a word": label})]
    report.table("examples", "WER (%) with `mmf train`'s settings, on later takes of the same five FSDD speakers", rows)


def _on_fsdd(recipe: MultipleModelRecipe, **changes: Any) -> MultipleModelRecipe:
    benchmark = _FsddBenchmark(**vars(recipe.open_benchmark))
    return replace(recipe, open_benchmark=replace(benchmark, draws=1, **changes))


def _rows(recipe: MultipleModelRecipe, runner: Runner, label: dict) -> list[dict]:
    conditions = [*recipe.conditions(), recipe.conditions([None])[0]]
    outcomes = recipe.evaluate(runner, {name: recipe.system(name) for name in ("mtr", "paper", "best")}, conditions)
    return [
        {**label, "method": name, "clean": outcome.scores[conditions[-1]].wer, **outcome.averages}
        for name, outcome in outcomes.items()
    ]


def fsdd_test(out: Path, folder: Path, speakers: Sequence[str], channel: str, seed: int) -> None:
    late = [
        each for each in fsdd.utterances(folder) if each.speaker in speakers and fsdd.take(each) >= _FIRST_TESTED_TAKE
    ]
    save_examples(out, digits.examples_to_score(late, channel, seed))


def fsdd_few(out: Path, folder: Path, speakers: Sequence[str], count: int, noise: Path | None, seed: int) -> None:
    early = sorted(
        (each for each in fsdd.utterances(folder, _FIRST_TESTED_TAKE) if each.speaker in speakers), key=fsdd.take
    )
    chosen = [each for word in fsdd.DIGITS for each in [each for each in early if each.text == word][:count]]
    examples, rate = [], digits.SAMPLE_RATE
    background = None if noise is None else load_noise(noise)
    for each in chosen:
        samples = each.open().mono(rate)
        if background is not None:
            samples = mix(np.pad(samples, _RECORDED_PAUSE), background, _RECORDED_SNR, rate, seed=seeded(seed, each.id))
        padded = not is_noisy(samples, FeatureSettings())
        examples += at_speeds(
            each.id, (each.text or "",), samples, rate, USER_SPEEDS, seed, each.speaker, padded=padded
        )
    save_examples(out, examples)
