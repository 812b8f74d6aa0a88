"""The stages that lead from the corpora to a trained phone network."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from mmf.corpora import splits, voices
from mmf.database.speech_network import MATCH_CLUES, WORD_CLUES, Calibration, SpeechNetwork
from mmf.features.views import BANDS
from mmf.lexicon import Lexicon
from mmf.lexicon.words import split_words
from mmf.runtime.onnx_model import OnnxModel
from mmf.runtime.progress import track
from mmf.training.calibration import blank_weights
from mmf.training.loop import Plan
from mmf.training.material import SAMPLE_RATE, Material
from mmf.training.phones.alignment import TimedWord, Timing, align_phones
from mmf.training.phones.fitting import Lesson, count_phones, draw_lesson, train_phones
from mmf.training.phones.realignment import realign
from mmf.training.phones.scripts import ScriptWriter
from mmf.training.scenes import SceneSettings
from mmf.training.sounds import Sounds

# Lone commands get little weight, or the network learns them by heart and hears them in words like them.
_SCRIPT_SHARES = {
    "common-voice": 0.29, "librispeech": 0.17, "speechocean": 0.09, "an4": 0.07, "speech-commands": 0.03, "words": 0.15,
    "digits/an4": 0.095, "digits/fsdd": 0.035, "digits/speechocean": 0.025, "digits/common-voice": 0.025,
    "digits/librispeech": 0.01, "digits/speech-commands": 0.002,
}  # fmt: skip


def gather(out: Path) -> None:
    said = [each for corpus in voices.training_speech().values() for each in corpus]
    speech = (each.open().mono(SAMPLE_RATE) for each in track(said, "Reading speech"))
    noises = (read(SAMPLE_RATE) for read in (voices.training_scenes, voices.training_events, voices.training_music))
    Material.collect(speech, *noises).save(out)
    (out / "said.json").write_text(json.dumps([(each.speaker, split_words(each.text or "")) for each in said]))


def align(out: Path, material: Path) -> None:
    speakers, transcripts = read_said(material)
    found = Lexicon().pronounce_all({word for words in transcripts for word in words})
    known = {word: () if each.guessed else each.variants for word, each in found.items()}
    timings = align_phones(Sounds.load(material / "speech.safetensors"), transcripts, speakers, known.__getitem__)
    (out / "timings.json").write_text(json.dumps(timings))
    half_states, bigram = count_phones(_writer(Sounds.load(material / "speech.safetensors"), material, out))
    np.savez(out / "phones.npz", half_states=half_states, bigram=bigram)


def align_again(out: Path, material: Path, aligned: Path, trained: Path) -> None:
    speech, network = Sounds.load(material / "speech.safetensors"), uncalibrated(trained)
    timings = track(read_timings(aligned), "Aligning again")
    mended = [realign(network, speech[index], timing) for index, timing in enumerate(timings)]
    (out / "timings.json").write_text(json.dumps(mended))
    shutil.copy(aligned / "phones.npz", out)


def train(
    out: Path, checkpoint: Path, material: Path, aligned: Path, plan: Plan, until: int, begun: Path | None = None
) -> None:
    """Takes the plan's steps up to `until`, from where the stage `begun` stopped."""
    if begun and not checkpoint.exists():
        shutil.copy(begun / "checkpoint.pt", checkpoint)
    phones, draw = np.load(shutil.copy(aligned / "phones.npz", out)), lessons(material, aligned)
    model = train_phones(draw, phones["half_states"], phones["bigram"], plan, checkpoint, until)
    shutil.copy(checkpoint, out / "checkpoint.pt")
    (out / "network.onnx").write_bytes(model.onnx)


def lessons(material: Path, aligned: Path) -> Callable[[int, np.random.Generator], Lesson]:
    sounds = Material.load(material)
    return partial(draw_lesson, _writer(sounds.speech, material, aligned), sounds.simulator(SceneSettings()))


def uncalibrated(trained: Path) -> SpeechNetwork:
    phones, unsure = np.load(trained / "phones.npz"), Calibration(blank_weights(WORD_CLUES), blank_weights(MATCH_CLUES))
    model = OnnxModel((trained / "network.onnx").read_bytes())
    return SpeechNetwork(model, phones["half_states"], phones["bigram"], unsure, unsure, np.zeros((0, 0, BANDS), "u1"))


def _writer(speech: Sounds, material: Path, aligned: Path) -> ScriptWriter:
    return ScriptWriter(speech, read_timings(aligned), read_said(material)[0], splits.DIGIT_WORDS, _SCRIPT_SHARES)


def read_said(material: Path) -> tuple[list[str], list[list[str]]]:
    """Each utterance's speaker, and its words."""
    rows = json.loads((material / "said.json").read_bytes())
    return [speaker for speaker, _ in rows], [words for _, words in rows]


def read_timings(aligned: Path) -> list[Timing]:
    return [
        Timing([TimedWord(text, tuple(phones), tuple(edges)) for text, phones, edges in words], shortfall)
        for words, shortfall in json.loads((aligned / "timings.json").read_bytes())
    ]
