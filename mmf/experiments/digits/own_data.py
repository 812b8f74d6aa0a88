"""A researcher's own speech and noises, under the benchmarks' protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from mmf.audio import AudioFile
from mmf.corpora import digits
from mmf.errors import DataError
from mmf.experiments.digits.benchmarks import TestAudio
from mmf.experiments.digits.data_stages import save_examples, save_noise
from mmf.experiments.stages import Stage
from mmf.formats.inputs import read_noise_types, read_training_data
from mmf.formats.utterance import Utterance, split_offset
from mmf.scoring import AuroraCondition


@dataclass(frozen=True)
class OwnData:
    """Set A is the known noises, B the unknown ones, and C the first of each through MIRS."""

    training: Path  # clean speech with transcripts, as `mmf train` takes it
    test: Path
    known_noises: Path  # one file or subfolder a noise type. First halves train, and second halves test
    unknown_noises: Path
    development: bool = False  # `test` is development data, on which penalties may be tuned
    speeds: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.9, 1, 1.1)
    draws: PositiveInt = 1  # of noise, for each test utterance in each condition
    seed: int = 0

    def noise_names(self) -> dict[str, tuple[str, ...]]:
        known, unknown = map(tuple, self._noises)
        return {"A": known, "B": unknown, "C": (known[0], unknown[0])}

    def training_speech(self) -> list[Stage]:
        return [self._speech["training"]]

    def multi_condition_speech(self) -> list[Stage]:
        return []

    def training_noise(self, name: str) -> Stage:
        return Stage(_own_noise, paths=self._noises[0][name], half=0)

    def test_audio(self, condition: AuroraCondition) -> TestAudio:
        channel = "mirs" if condition.test_set == "C" else "g712"
        if condition.snr_db is None:
            return {"speech": self._speech[channel]}
        noise = Stage(_own_noise, paths=(self._noises[0] | self._noises[1])[condition.noise], half=1)
        mixing = {"snr_db": condition.snr_db, "channel": channel, "draws": self.draws, "seed": self.seed}
        return {"speech": self._speech[channel], "noise": noise, **mixing}

    mixed_test_audio = test_audio

    @cached_property
    def _noises(self) -> tuple[dict[str, list[Path]], ...]:
        folders = (self.known_noises, self.unknown_noises)
        known, unknown = (read_noise_types(each.expanduser().absolute()) for each in folders)
        if both := known.keys() & unknown.keys():
            raise DataError(f"{self.unknown_noises}: {min(both)} is among the known noises too")
        return known, unknown

    @cached_property
    def _speech(self) -> dict[str, Stage]:
        """For training, and for testing through each channel."""
        training, test = _read(self.training), _read(self.test)
        trained = {(each.path, each.start, each.channel) for each in training}
        if heard := [each.id for each in test if (each.path, each.start, each.channel) in trained]:
            raise DataError(f"{self.test}: {heard[0]} is in the training data too")

        def stage(function: Any, utterances: list[Utterance], **options: Any) -> Stage:
            files = [Path(split_offset(each.path)[0]) for each in utterances]
            return Stage(function, files, utterances=utterances, seed=self.seed, **options)

        tests = {channel: stage(_own_test_speech, test, channel=channel) for channel in ("g712", "mirs")}
        return {"training": stage(_own_training_speech, training, speeds=self.speeds), **tests}


def _read(path: Path) -> list[Utterance]:
    utterances = read_training_data(path.expanduser())
    if unusable := [each.id for each in utterances if each.piped or not each.text]:
        raise DataError(f"{path}: {unusable[0]} needs a transcript, and a file rather than a shell command")
    return [replace(each, path=str(Path(each.path).resolve())) for each in utterances]


def _own_training_speech(out: Path, utterances: list[Utterance], speeds: Sequence[float], seed: int) -> None:
    save_examples(out, digits.examples_of(utterances, speeds, seed))


def _own_test_speech(out: Path, utterances: list[Utterance], channel: str, seed: int) -> None:
    save_examples(out, digits.examples_to_score(utterances, channel, seed))


def _own_noise(out: Path, paths: list[Path], half: int) -> None:
    recordings = (AudioFile(path).mono(digits.SAMPLE_RATE) for path in paths)
    save_noise(out, np.concatenate([np.array_split(each, 2)[half] for each in recordings]))
