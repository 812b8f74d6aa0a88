"""Training data for the models that `mmf route` chooses among: one Kaldi directory each."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mmf.database import Condition
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import AUDIO_FOLDER, MULTI_STYLE, model_name, write_valid_directory
from mmf.runtime.seeds import seeded
from mmf.training.settings import TrainingSettings
from mmf.units import Decibels


class Copy(NamedTuple):
    model: str
    condition: Condition | None  # None: clean
    prefix: str = ""  # of the utterance's and the speaker's ids, where one directory holds several copies

    def of(self, utterance: Utterance, out: Path) -> Utterance:
        speaker = self.prefix + (utterance.speaker or utterance.id)
        copy = Utterance(self.prefix + utterance.id, utterance.path, utterance.text, speaker)
        return replace(copy, path=str(output_path(out / self.model / AUDIO_FOLDER, copy)))


def plan_copies(key: str, noises: Sequence[str], snrs_db: Sequence[Decibels], seed: int) -> Iterator[Copy]:
    """One copy in each condition; and for the multi-style model, one clean and one at each SNR, the noises in turn."""
    conditions = [Condition(noise, snr_db) for noise in noises for snr_db in snrs_db]
    yield from (Copy(model_name(condition), condition) for condition in conditions)
    yield Copy(MULTI_STYLE, None, "clean-")
    levels = sorted({*TrainingSettings.multi_style_snrs_db, *snrs_db})
    for turn, snr_db in enumerate(levels, int(seeded(seed, key).integers(len(noises)))):
        yield Copy(MULTI_STYLE, Condition(noises[turn % len(noises)], snr_db), f"snr{snr_db:g}-")


def write_training_directories(scratch: Path, out: Path, made: Sequence[tuple[Utterance, Sequence[Copy]]]) -> list[str]:
    """List the copies in `scratch`, which will become `out`. Return the directories' names."""
    groups: dict[str, dict[Utterance, str]] = {}
    for utterance, copies in made:
        for copy in copies:
            groups.setdefault(copy.model, {})[copy.of(utterance, out)] = utterance.id
    notes = set()
    for model, sources in groups.items():
        # Kaldi's scripts keep the copies of an utterance on one side of a validation split by this table.
        originals = {"utt2uniq": {each.id: key for each, key in sources.items()}}
        notes |= set(write_valid_directory(scratch / model, list(sources), originals))
    for note in sorted(notes):
        logging.getLogger(__name__).warning("%s: %s", out, note)
    return sorted(groups)
