"""Endless clean speech, for the networks that tell speech from noise and need no transcript."""

import numpy as np
from numpy.random import Generator

from mmf.errors import DataError
from mmf.training.augmentation import change_speed, log_uniform
from mmf.training.sounds import Sounds
from mmf.training.whispers import whispered
from mmf.units import Decibels, Samples, Seconds, decibels

_FRAME: Seconds = 0.02
_QUIET: Decibels = -35  # from the active level. A louder background would be taught as speech
_SPOKEN: Decibels = -20
_SYLLABLE = 5  # frames. The briefer clicks that begin and end many recordings are cut off
_HIGH_SHARE = 0.2
_SHORTEST: Seconds = 0.45  # of talk beside silence
_PAUSE_POWER = 0.05
_FADE = 64  # samples


class Talkers:
    """Uses the utterances whose pauses are quiet, trimmed to their speech. `silent` and `whispers` are shares."""

    def __init__(self, speech: Sounds, silent: float, whispers: float = 0) -> None:
        self._speech, self._silent, self._whispers, self._rate = speech, silent, whispers, speech.sample_rate
        self._spans, frame, half = [], round(_FRAME * self._rate), _SYLLABLE // 2
        for index, length in enumerate(speech.lengths):
            levels = decibels(speech.part(index, 0, length - length % frame).reshape(-1, frame).var(axis=1))
            spoken = np.flatnonzero(np.convolve(levels > _SPOKEN, np.ones(_SYLLABLE), "same") == _SYLLABLE)
            if len(spoken) and np.quantile(levels, 0.05) < _QUIET:
                self._spans.append((index, max(spoken[0] - half, 0) * frame, (spoken[-1] + half + 1) * frame))
        if not self._spans:
            raise DataError(f"no training utterance has pauses {-_QUIET:g} dB below its speech")
        # Drawn equally, lone words would outweigh sentences; drawn by length, a few readers would outweigh the rest.
        self._turns = np.cumsum([(end - first) ** 0.5 for _, first, end in self._spans])

    def __call__(self, length: int, rng: Generator) -> Samples:
        """The talk fills the clip as a trimmed recording does, or is padded a little, or is mostly absent."""
        samples, layout = np.zeros(length, np.float32), rng.random()
        if rng.random() < self._silent:
            return samples
        if layout < 0.35 or length < self._rate:
            spoken = length
        elif layout < 0.7:
            spoken = length - int(rng.integers(min(self._rate, length // 2)))
        else:
            spoken = int(log_uniform(rng, _SHORTEST * self._rate, length))
        first = rng.integers(length - spoken + 1)
        samples[first : first + spoken] = self._talk(spoken, rng)
        return samples

    def _talk(self, length: int, rng: Generator) -> Samples:
        """Speed moves pitch and formants: a woman or child played fast stands for the highest voices."""
        speed = log_uniform(rng, 1.15, 1.6) if rng.random() < _HIGH_SHARE else log_uniform(rng, 0.85, 1.18)
        needed, longest_pause = int(length * speed) + 2, rng.uniform(0, 0.4) * self._rate
        turn, parts = int(self._turns.searchsorted(rng.uniform(0, self._turns[-1]))), list[Samples]()
        while sum(map(len, parts)) < needed:  # neighbours in the store mostly share a speaker
            utterance = self._speech.part(*self._spans[(turn + len(parts) // 2) % len(self._spans)])
            parts += [utterance, np.zeros(int(rng.random() * longest_pause), np.float32)]
        joined = np.concatenate(parts)
        first = rng.integers(len(joined) - needed + 1) * (rng.random() < 0.5)
        talk, ramp = change_speed(joined[first : first + needed], speed)[:length], np.linspace(0, 1, _FADE)
        if talk.var() <= _PAUSE_POWER:
            return self._talk(length, rng)
        if self._whispers and rng.random() < self._whispers:
            talk = whispered(talk, self._rate, rng)
        talk[:_FADE] *= ramp
        talk[-_FADE:] *= ramp[::-1]
        return talk
