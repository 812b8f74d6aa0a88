"""The forms in which a transformers pipeline takes audio, told apart without importing it."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

from mmf.audio import AudioArray, AudioFile, Source, open_audio
from mmf.audio.source import holds_samples
from mmf.errors import AudioError
from mmf.units import Hertz

_AUDIO_KEYS = ("raw", "array", "sampling_rate", "path", "bytes", "stride")


def holds_clips(audio: Any) -> bool:
    """Whether it is a list, generator or data set of clips. A list of numbers is one clip."""
    if isinstance(audio, list | tuple):
        return bool(audio) and not isinstance(audio[0], Number)
    if not holds_samples(audio) or isinstance(audio, Mapping) or _is_decoder(audio):
        return False
    return not hasattr(audio, "__array__") and (hasattr(audio, "__iter__") or hasattr(audio, "__getitem__"))


def open_clip(audio: Any, sample_rate: Hertz | None) -> tuple[Source, Sequence[int] | None, dict[str, Any]]:
    """The audio, and a dictionary's stride and other keys. `sample_rate` is that of a bare array."""
    if isinstance(audio, Mapping):
        extras = {key: value for key, value in audio.items() if key not in _AUDIO_KEYS}
        if "raw" in audio and "path" in audio:  # a pipeline drops only the path that comes with an `array`
            extras["path"] = audio["path"]
        return _from_mapping(audio), audio.get("stride"), extras
    if _is_decoder(audio):
        decoded = audio.get_all_samples()
        return AudioArray(decoded.data, decoded.sample_rate), None, {}
    if isinstance(audio, str) and audio.startswith(("http://", "https://")):
        raise AudioError(f"{audio}: the hook downloads nothing: give it the file or its bytes")
    return open_audio(audio, sample_rate), None, {}


def _is_decoder(audio: Any) -> bool:
    """torchcodec's, which `datasets` gives from version 4."""
    return hasattr(audio, "get_all_samples")


def _from_mapping(audio: Mapping[str, Any]) -> Source:
    samples = audio.get("raw", audio.get("array"))
    if samples is None and (file := audio.get("bytes") or audio.get("path")):  # a column that is not decoded
        return AudioFile(file)
    if samples is None or "sampling_rate" not in audio:
        raise AudioError("audio: a dictionary needs 'sampling_rate', and the samples as 'raw' or 'array'")
    return AudioArray(samples, audio["sampling_rate"])
