"""Cuts the long pauses out of a clip, since Whisper invents text for them, and puts them back into a result's times."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mmf.audio import Source
from mmf.snr.loading import default_estimator
from mmf.snr.stretches import speech_flags, step_seconds
from mmf.units import Hertz, Samples, Seconds

_MARGIN: Seconds = 0.8  # kept on each side of the speech, whose faint ends go unnoticed in noise
_STAND_IN: Seconds = 0.5


class Cuts:
    """What is left of a clip lies near speech in one of `channels`."""

    def __init__(self, channels: Iterable[Source]) -> None:
        flags = []
        for each in channels:
            flags.append(speech_flags(default_estimator(), each.mono_blocks(), each.sample_rate))
            self._step = step_seconds(each.sample_rate)
        reach, spoken = round(_MARGIN / self._step), np.append(np.any(flags, axis=0), False)  # with the part step left
        self._kept = np.convolve(spoken, np.ones(2 * reach + 1))[reach:-reach] > 0

    def apply(self, samples: Samples, sample_rate: Hertz) -> Samples:
        """With no speech, a moment of silence is left: the recognizer's result for it shows what form to give back."""
        if not self._kept.any():
            return np.zeros(round(_STAND_IN * sample_rate), np.float32)
        starts = np.rint(np.arange(1, len(self._kept)) * self._step * sample_rate).clip(max=len(samples))
        return samples[self._kept.repeat(np.diff(starts.astype(int), prepend=0, append=len(samples)))]

    def restore(self, result: Any) -> Any:
        """For a text, and for the dictionaries of transformers and of Whisper's `transcribe`."""
        if self._kept.any():
            return self._retimed(result)
        if isinstance(result, dict):
            return result | {key: type(result[key])() for key in ("text", "chunks", "segments") if key in result}
        return "" if isinstance(result, str) else result

    def _retimed(self, part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        changed: dict[str, Any] = {key: self._time(part[key], key == "end") for key in ("start", "end") if key in part}
        if "timestamp" in part:
            changed["timestamp"] = tuple(map(self._time, part["timestamp"], (False, True)))
        for key in ("chunks", "segments", "words"):
            if isinstance(part.get(key), list):
                changed[key] = [self._retimed(each) for each in part[key]]
        return part | changed

    def _time(self, time: Seconds | None, is_end: bool) -> Seconds | None:
        """At a cut, an end lies before the pause and a start after it."""
        if time is None:
            return None
        kept = np.flatnonzero(self._kept)
        index = min(max(int(time / self._step + (-1e-6 if is_end else 1e-6)), 0), len(kept) - 1)
        return round(float(time + (kept[index] - index) * self._step), 3)
