"""Runs a model from the Hugging Face hub, and brings its text to a form that can be scored."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmf.errors import ModelError, require
from mmf.experiments.mixtures import SENTENCE_RATE

# Twice what quick speech needs. In heavy noise Whisper can repeat itself, and one such loop would outweigh a test set.
_TOKENS_A_SECOND = 8
_SPARE_TOKENS = 10


def transcribe(_out: Path, model: str, precision: str, audio: Path) -> str:
    """A stage. It is named by the audio's content, so what the hook leaves untouched is transcribed once."""
    samples, recognizer, options = np.load(audio), _pipeline(model, precision), {}
    if recognizer.type == "seq2seq_whisper":
        tokens = _SPARE_TOKENS + round(_TOKENS_A_SECOND * len(samples) / SENTENCE_RATE)
        language = {"language": "en"} if recognizer.model.generation_config.is_multilingual else {}
        options["generate_kwargs"] = {"num_beams": 1, "max_new_tokens": tokens, **language}
    return recognizer({"raw": samples, "sampling_rate": SENTENCE_RATE}, **options)["text"]


def scorable(text: str) -> str:
    """Whisper's English normal form, with each digit a word: "5156", "51-56" and "fifty one fifty six" are equal."""
    apart = re.sub(r"(\d)(?:st|nd|rd|th)?", r" \1 ", text)  # first, or leading zeros would be lost
    normal = re.sub(r"\bone\b", "1", _normalizer()(apart))
    return " ".join(re.sub(r"(\d)(?:st|nd|rd|th)?|[^\w\s]", r" \1 ", normal).split())


@cache
def _normalizer() -> Callable[[str], str]:
    return require("transformers.models.whisper.english_normalizer", "asr").EnglishTextNormalizer({})


@lru_cache(maxsize=1)
def _pipeline(model: str, precision: str) -> Any:
    torch, transformers = require("torch", "asr"), require("transformers", "asr")
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    try:
        recognizer = transformers.pipeline(
            "automatic-speech-recognition",
            model,
            device="cpu",
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True},
        )
    except (OSError, ValueError) as error:
        raise ModelError(f"{model}: cannot be loaded ({str(error).splitlines()[0]})") from error
    if precision == "int8":
        layers = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        torch.ao.quantization.quantize_dynamic(recognizer.model, layers, inplace=True)
    return recognizer
