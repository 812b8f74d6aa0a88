"""Stages that put the benchmark through `mmf train`, `mmf mix` and `mmf route`, and keep Kaldi's MFCCs of the result.

Each leaves `MODEL.ark` and `MODEL.text` for every model's data directory.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mmf.audio import write_wav
from mmf.corpora.digits import SAMPLE_RATE
from mmf.experiments.digits.benchmarks import TestAudio
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.experiments.digits.evaluation import noisy_copies
from mmf.experiments.kaldi_routing.programs import call, call_mmf
from mmf.formats.kaldi import write_directory, write_table
from mmf.formats.utterance import Utterance
from mmf.training.builder import join_noise
from mmf.training.speech import Example
from mmf.units import Decibels, Samples

_MFCC = (
    f"--sample-frequency={SAMPLE_RATE}",
    "--low-freq=64",
    "--window-type=hamming",
    "--use-energy=false",
    "--dither=0",
)


def noise_folder(out: Path, noises: Mapping[str, Path]) -> None:
    """Through G.712, as the benchmark's speech is already."""
    for name, folder in noises.items():
        write_wav(out / f"{name}.wav", [join_noise([load_noise(folder)], SAMPLE_RATE).samples], SAMPLE_RATE)


def noise_front_end(out: Path, noises: Path, snrs_db: Sequence[Decibels]) -> None:
    call_mmf("train", "--noise", noises, *_snr_options(snrs_db), "--out", out)


def kaldi_training_data(out: Path, speech: Sequence[Path], noises: Path, snrs_db: Sequence[Decibels]) -> None:
    with TemporaryDirectory(dir=out) as name:
        clean, mixed = Path(name, "clean"), Path(name, "mixed")
        examples = enumerate(load_examples(speech))
        _write_audio(clean, ((f"{index:06}", each, each.speech.samples) for index, each in examples))
        call_mmf("mix", clean, "--noise", noises, *_snr_options(snrs_db), "--out", mixed)
        _keep_features(mixed, out)


def kaldi_test_data(out: Path, conditions: Sequence[TestAudio], front_end: Path) -> None:
    """Ids begin with the condition's position. Routing sees only the audio."""
    with TemporaryDirectory(dir=out) as name:
        noisy, routed = Path(name, "noisy"), Path(name, "routed")
        copies = (
            (f"{index}/{key}", example, samples)
            for index, audio in enumerate(conditions)
            for key, example, samples in noisy_copies(**audio)
        )
        write_table(out / "utt2spk", _write_audio(noisy, copies))
        call_mmf("route", noisy, "--db", front_end, "--out", routed)
        shutil.copy(routed / "utt2model", out)
        _keep_features(routed, out)


def _write_audio(folder: Path, recordings: Iterable[tuple[str, Example, Samples]]) -> dict[str, str]:
    """Return the speakers, which Kaldi is not told."""
    utterances, speakers = [], {}
    for key, example, samples in recordings:
        write_wav(path := folder / f"{key}.wav", [samples], SAMPLE_RATE)
        utterances.append(Utterance(key, str(path), " ".join(example.words)))
        speakers[key] = example.speaker or example.id
    write_directory(folder, utterances)
    return speakers


def _keep_features(directories: Path, out: Path) -> None:
    for listing in directories.glob("*/wav.scp"):
        call("compute-mfcc-feats", *_MFCC, f"scp:{listing}", f"ark:{out / listing.parent.name}.ark")
        shutil.copy(listing.with_name("text"), out / f"{listing.parent.name}.text")


def _snr_options(snrs_db: Sequence[Decibels]) -> list[str]:
    return [f"--snr={snr_db}" for snr_db in snrs_db]
