"""The open benchmark and Aurora-2, as the stages that give their training and test material."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from mmf.corpora import aurora2, moodist, splits
from mmf.corpora.digits import Split
from mmf.corpora.location import corpus_folder
from mmf.errors import DataError
from mmf.experiments.digits import data_stages
from mmf.experiments.stages import Stage
from mmf.scoring import AuroraCondition

# The arguments of the decoding stage that say what to decode: `speech`, and to mix it `noise`, `snr_db` and so on.
TestAudio = dict[str, Any]


@dataclass(frozen=True)
class OpenBenchmark:
    split: Split = "test"  # "development" scores other speakers and noises, and trains without them
    speeds: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.9, 0.95, 1, 1.05, 1.1)  # of AN4's speech
    harvest: bool = True  # also train on the digits inside AN4's other sentences
    fsdd_takes: Annotated[int, Field(ge=0, le=50)] = 3  # of each digit by each speaker; more raise WER on AN4
    everything: bool = False  # train on the digits of the larger corpora too, in varied voices, in place of `speeds`
    draws: PositiveInt = 3  # of noise, for each test utterance in each condition
    seed: int = 0

    def noise_names(self) -> dict[str, tuple[str, ...]]:
        if self.split == "test":
            return {"A": splits.SET_A, "B": splits.SET_B, "C": splits.SET_C}
        return {"A": splits.SET_A, "B": splits.DEVELOPMENT_NOISES, "C": (splits.SET_C[0], "road")}

    def training_speech(self) -> list[Stage]:
        if self.everything:
            return [self._many_voices()]
        an4 = {"folder": corpus_folder("an4"), "split": self.split, "speeds": self.speeds, "seed": self.seed}
        speech = [Stage(data_stages.an4_strings, **an4)]
        if self.harvest:
            speech.append(Stage(data_stages.an4_harvest, **an4))
        if self.fsdd_takes:
            fsdd = {"folder": corpus_folder("fsdd"), "takes": self.fsdd_takes, "seed": self.seed}
            speech.append(Stage(data_stages.fsdd_digits, **fsdd))
        return speech

    def multi_condition_speech(self) -> list[Stage]:
        return []

    def training_noise(self, name: str) -> Stage:
        return self._noise(name, "train" if self.split == "test" else "early")

    def test_audio(self, condition: AuroraCondition) -> TestAudio:
        channel = "mirs" if condition.test_set == "C" else "g712"
        speech = self.test_speech(channel)
        if condition.snr_db is None:
            return {"speech": speech}
        development_part = "late" if condition.noise in splits.SET_A else "train"
        noise = self._noise(condition.noise, "test" if self.split == "test" else development_part)
        mixing = {"snr_db": condition.snr_db, "channel": channel, "draws": self.draws, "seed": self.seed}
        return {"speech": speech, "noise": noise, **mixing}

    mixed_test_audio = test_audio

    def test_speech(self, channel: str) -> Stage:
        return Stage(
            data_stages.an4_test, folder=corpus_folder("an4"), split=self.split, channel=channel, seed=self.seed
        )

    def _many_voices(self) -> Stage:
        from mmf.experiments.speech_network import aligned_speech  # which imports PyTorch

        _, aligned = aligned_speech()
        return Stage(data_stages.many_voices, aligned=aligned, split=self.split, takes=self.fsdd_takes, seed=self.seed)

    def _noise(self, name: str, part: str) -> Stage:
        folder = corpus_folder("moodist")
        if (path := moodist.scenes(folder).get(name)) is None:
            raise DataError(f"{folder}: has no scene {name}: run `mmf corpus download`")
        return Stage(data_stages.moodist_noise, path=path, part=part)


@dataclass(frozen=True)
class Aurora2:
    root: Path  # holds TRAIN and TESTA, or SPEECHDATA
    noises: Path  # holds the recordings named subway, babble, car and exhibition
    labels: tuple[Path, ...] = ()  # MLFs; without them, words come from the files' names
    seed: int = 0

    def noise_names(self) -> dict[str, tuple[str, ...]]:
        return aurora2.NOISES

    def training_speech(self) -> list[Stage]:
        return [self._speech(aurora2.clean_training_folder(_whole(self.root)))]

    def multi_condition_speech(self) -> list[Stage]:
        return [self._speech(*aurora2.multi_condition_folders(_whole(self.root)))]

    def training_noise(self, name: str) -> Stage:
        return Stage(data_stages.aurora_noise, path=aurora2.noise_file(_whole(self.noises), name))

    def test_audio(self, condition: AuroraCondition) -> TestAudio:
        return {"speech": self._speech(aurora2.test_folder(_whole(self.root), condition))}

    def mixed_test_audio(self, condition: AuroraCondition) -> TestAudio:
        """Set A at an SNR that the corpus does not hold."""
        mixing = {"noise": self.training_noise(condition.noise), "snr_db": condition.snr_db, "seed": self.seed}
        return self.test_audio(condition._replace(snr_db=None)) | mixing

    def _speech(self, *folders: Path) -> Stage:
        return Stage(data_stages.aurora_speech, folders=folders, labels=[_whole(path) for path in self.labels])


def _whole(path: Path) -> Path:
    """Workers on a cluster have another working folder."""
    return path.expanduser().absolute()
