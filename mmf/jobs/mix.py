"""`mmf mix`: Aurora-style noisy copies of a data set."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile, Noise, Speech, add_noise, write_wav
from mmf.audio.mixing import add_noise_in_place, check_snr
from mmf.database import DEFAULT_SNRS_DB, Condition
from mmf.errors import SettingError
from mmf.files.output import new_folder
from mmf.formats.inputs import read_noise_types
from mmf.formats.kaldi import check_key
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import check_model_names
from mmf.integrations.kaldi_training import Copy, plan_copies, write_training_directories
from mmf.jobs.batch import Batch
from mmf.jobs.copies import write_copies
from mmf.jobs.shared import Shared
from mmf.runtime.seeds import seeded
from mmf.units import Decibels, Hertz

_RATES_HELD = 4


@dataclass(frozen=True)
class MixSettings:
    noise: Path  # a recording, or a folder with a file or subfolder a type
    snrs_db: tuple[Decibels, ...] = ()  # for a folder, 5, 10 and 20 by default
    channel: str = "none"  # the output's filter: or "g712", "mirs"
    seed: int = 0

    def load(self) -> "_Noises":
        for snr_db in self.snrs_db:
            check_snr(snr_db)
        types = read_noise_types(self.noise) if self.noise.exists() else {"": [self.noise]}
        for paths in types.values():
            for path in paths:
                AudioFile(path)
        return _Noises(types, self.channel)


@dataclass(frozen=True)
class _Noises:
    types: dict[str, list[Path]]
    channel: str
    _prepared: dict[Hertz, dict[str, Noise]] = field(default_factory=dict)

    def at(self, rate: Hertz) -> dict[str, Noise]:
        if (noises := self._prepared.get(rate)) is None:
            if len(self._prepared) == _RATES_HELD:
                self._prepared.clear()
            noises = self._prepared[rate] = {name: self._prepare(paths, rate) for name, paths in self.types.items()}
        return noises

    def _prepare(self, paths: list[Path], rate: Hertz) -> Noise:
        joined = np.concatenate([AudioFile(path).mono(rate) for path in paths])
        return Noise.prepare(joined, rate, self.channel, str(paths[0]))


def mix(batch: Batch, settings: MixSettings, out: Path) -> list[Path]:
    """Write `out/id.wav`; or for several noises or SNRs, a Kaldi directory a model. Return the folders written."""
    noises, snrs_db = Shared(settings), sorted(set(settings.snrs_db))
    if settings.noise.is_dir() or len(snrs_db) > 1:
        return _mix_for_models(batch, noises, snrs_db or list(DEFAULT_SNRS_DB), settings.seed, out)
    if not snrs_db:
        raise SettingError("one noise recording needs --snr")
    task = partial(_mix_one, noises, snrs_db[0], settings.seed)
    return [out] if write_copies(batch, task, "Mixing", out, [settings.noise]) else []


def _mix_for_models(batch: Batch, noises: Shared[_Noises], snrs_db: list[Decibels], seed: int, out: Path) -> list[Path]:
    check_model_names(Condition(name, snr_db) for name in noises.get().types for snr_db in snrs_db)
    with new_folder(out) as scratch:
        made = list(batch.map(partial(_mix_copies, noises, snrs_db, seed, scratch), "Mixing"))
        return [out / model for model in write_training_directories(scratch, out.resolve(), made)]


def _mix_one(noises: Shared[_Noises], snr_db: Decibels, seed: int, out: Path, utterance: Utterance) -> None:
    path, (speech, rate) = output_path(out, utterance), _speech(utterance, noises.get().channel)
    (noise,) = noises.get().at(rate).values()
    # Seeded by id, so that a file's noise does not depend on the rest of the batch.
    rng = seeded(seed, utterance.id.encode(errors="replace"))
    write_wav(path, [add_noise_in_place(speech, noise, snr_db, rng)], rate)


def _mix_copies(
    shared: Shared[_Noises], snrs_db: list[Decibels], seed: int, out: Path, utterance: Utterance
) -> list[Copy]:
    check_key(utterance.id)
    noises = shared.get()
    copies = list(plan_copies(utterance.id, list(noises.types), snrs_db, seed))
    paths = [Path(copy.of(utterance, out).path) for copy in copies]
    speech, rate = _speech(utterance, noises.channel)
    clean, prepared = speech.samples / max(1, np.abs(speech.samples).max()), noises.at(rate)
    for copy, path in zip(copies, paths, strict=True):
        samples = clean
        if copy.condition:
            rng = seeded(seed, utterance.id, copy.model, copy.prefix)
            samples = add_noise(speech, prepared[copy.condition.noise], copy.condition.snr_db, rng).samples
        write_wav(path, [samples], rate)
    return copies


def _speech(utterance: Utterance, channel: str) -> tuple[Speech, Hertz]:
    source = utterance.open()
    return Speech.prepare(source.mono(), source.sample_rate, channel, source.name), source.sample_rate
