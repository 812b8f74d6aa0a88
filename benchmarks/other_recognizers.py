"""Digits from a general recognizer, as lines of `id word word ...`.

python benchmarks/other_recognizers.py whisper-base|pocketsphinx INPUT
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmf.corpora.splits import DIGIT_WORDS
from mmf.formats.inputs import read_input

RATE, MOST_DIGITS = 16_000, 10
SOUND_ALIKES = {"o": "oh", "won": "one", "to": "two", "too": "two", "for": "four", "ate": "eight", "tree": "three"}


def whisper() -> Callable[[np.ndarray], str]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

    torch.set_num_threads(1)
    logging.set_verbosity_error()
    processor = WhisperProcessor.from_pretrained("openai/whisper-base")
    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-base")

    def transcribe(samples: np.ndarray) -> str:
        features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
        tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=24)  # cuts loops short
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    return transcribe


def pocketsphinx() -> Callable[[np.ndarray], str]:
    """Its own US English model, under a loop of the eleven digit words."""
    from pocketsphinx import Decoder

    decoder = Decoder(lm=None, samprate=RATE, loglevel="FATAL")
    decoder.add_jsgf_string("digits", f"#JSGF V1.0; grammar digits; public <digits> = ({' | '.join(DIGIT_WORDS)})+;")
    decoder.activate_search("digits")

    def transcribe(samples: np.ndarray) -> str:
        decoder.start_utt()
        decoder.process_raw((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        return decoder.hyp().hypstr if decoder.hyp() else ""

    return transcribe


def digit_words(text: str) -> list[str]:
    """In the peer's favour: numerals are spelt out, sound-alikes count, and all other words are dropped.

    An answer longer than any test string loses its loop, from the first repetition on.
    """
    tokens = re.findall(r"[a-z]+|[0-9]", text.lower())
    words = (DIGIT_WORDS[int(token)] if token.isdigit() else SOUND_ALIKES.get(token, token) for token in tokens)
    found = "".join(f"{word} " for word in words if word in DIGIT_WORDS)
    if len(found.split()) > MOST_DIGITS:
        found = re.sub(r"((?:\w+ ){1,3}?)\1{2,}.*", r"\1", found)
    return found.split()


if __name__ == "__main__":
    transcribe = {"whisper-base": whisper, "pocketsphinx": pocketsphinx}[sys.argv[1]]()
    for utterance in read_input(Path(sys.argv[2])):
        print(utterance.id, *digit_words(transcribe(utterance.open().mono(RATE))))
