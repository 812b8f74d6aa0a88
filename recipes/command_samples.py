"""Makes synthetic spoken commands at 16 kHz. It needs `pip install piper-tts huggingface_hub`.

With no argument: the bundled samples of `robot.gram`. With a folder: clean coffee orders, for development.
"""

import re
import sys
from pathlib import Path

import numpy as np
from demo_samples import CHATTER, speak

import mmf
from mmf.audio import write_wav
from mmf.corpora import coffee
from mmf.formats.manifest import write_manifest
from mmf.formats.utterance import Utterance
from mmf.hmm.word_graph import WordGraph
from mmf.training.backgrounds import crowds
from mmf.training.sounds import Sounds

RATE = 16_000
FOLDER = Path(mmf.__file__).parent / "samples/commands"
SAMPLES = (  # name, voice, words, SNR in dB
    ("aisle", "john", "go to aisle twelve", 10),
    ("turn", "ljspeech", "turn left", 10),
    ("other", "john", "what time is lunch", 10),  # outside the grammar
)
ORDER_VOICES = ("ljspeech", "john") * 2 + ("cori",)
ORDERS = 120


def commands(rng: np.random.Generator) -> None:
    noise = crowds(Sounds.of_speech([speak(voice, CHATTER, RATE) for voice in ("ljspeech", "john")], RATE), 1)[0]
    listed = []
    for name, voice, words, snr_db in SAMPLES:
        write_wav(path := FOLDER / f"{name}.wav", [mmf.mix(padded(voice, words), noise, snr_db, RATE)], RATE)
        listed.append(Utterance(name, str(path), words))
    write_manifest(FOLDER / "manifest.csv", listed)


def orders(folder: Path, rng: np.random.Generator) -> None:
    graph, listed = mmf.Grammar.load(coffee.GRAMMAR).graph(), []
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(ORDERS):
        voice, words = ORDER_VOICES[index % len(ORDER_VOICES)], random_sentence(graph, rng)
        write_wav(path := folder / f"{index:03}-{voice}.wav", [padded(voice, words)], RATE)
        listed.append(Utterance(path.stem, str(path), words, voice))
    write_manifest(folder / "manifest.csv", listed)


def padded(voice: str, words: str) -> np.ndarray:
    return np.pad(0.3 * speak(voice, f"{words}.", RATE), RATE // 3)


def random_sentence(graph: WordGraph, rng: np.random.Generator) -> str:
    node, words = 0, []
    while node < graph.nodes - 1:
        arc = rng.choice(np.flatnonzero(graph.sources == node))
        node = graph.targets[arc]
        if graph.labels[arc] >= 0:
            words.append(graph.words[graph.labels[arc]])
    return re.sub(r"\ban? (?=(\w))", lambda found: "an " if found[1] in "aeiou" else "a ", " ".join(words))


if __name__ == "__main__":
    if sys.argv[1:]:
        orders(Path(sys.argv[1]), np.random.default_rng(0))
    else:
        commands(np.random.default_rng(0))
