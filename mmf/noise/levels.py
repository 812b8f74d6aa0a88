"""Keeps a recording's loudest moment from setting the level of the rest.

A beep or a slam is found so that it can be left out, and a much softer talker so that they get a level of their own.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from mmf.noise.peaks import DOUBTFUL, MUCH_SOFTER, NOT_SPEECH, SYLLABLE, Peak
from mmf.units import Decibels, Integers, Seconds

# Ratios of power to a strong syllable's.
_FAR_LOUDER = 8.0
_DWARFING = 30.0  # a stressed vowel stays below this
_AUDIBLE = 0.05

_APART: Seconds = 0.2  # a sound nearer than this to a syllable may be its consonant
_LEAST_TALK: Seconds = 0.25  # breaths are shorter
_LEAST_HEIGHTS: Decibels = 40  # summed over its syllables; voices in a crowd rise less


def intrusions(peaks: Sequence[Peak], hop: Seconds, *, quieter_too: bool = True) -> list[Peak]:
    """The sounds that are not syllables and far louder, and `quieter_too` the tones and slams in the pauses."""
    syllables = _syllables(peaks)
    if not 0 < len(syllables) < len(peaks):
        return []
    strong = sorted(peak.power for peak in syllables)[len(syllables) * 3 // 4]

    def intrudes(peak: Peak) -> bool:
        if peak.kind == DOUBTFUL:  # it may belong to a louder talker beside it
            ratio = _FAR_LOUDER if quieter_too or _apart(peak, syllables, hop) else _DWARFING
            return peak.power > ratio * max(strong, *(each.power for each in _around(peak, syllables)))
        audible = quieter_too and peak.power > _AUDIBLE * strong and _apart(peak, syllables, hop)
        return peak.kind == NOT_SPEECH and (audible or peak.power > _FAR_LOUDER * strong)

    found = list(filter(intrudes, peaks))
    return found if not found or _is_talk(syllables, hop) else [peak for peak in found if peak.kind == NOT_SPEECH]


def in_pauses(sounds: Sequence[Peak], peaks: Sequence[Peak], hop: Seconds) -> bool:
    """Whether none of the `sounds` touches a syllable among `peaks`."""
    syllables = _syllables(peaks)
    return all(_apart(sound, syllables, hop) for sound in sounds)


def frames_without(sounds: Sequence[Peak], count: int) -> Integers:
    kept = np.ones(count, bool)
    for sound in sounds:
        kept[sound.rise : sound.fall] = False
    return np.flatnonzero(kept)


def level_changes(peaks: Sequence[Peak], hop: Seconds) -> list[int]:
    """The frames at which a run of much softer syllables begins or ends."""
    syllables = _syllables(peaks)
    limit = MUCH_SOFTER * max((peak.power for peak in syllables), default=0)
    runs = [(soft, list(run)) for soft, run in groupby(syllables, lambda peak: peak.power < limit)]
    talkers = [(soft and _is_talk(run, hop), run[0].valley) for soft, run in runs]
    return [start for (was_soft, _), (soft, start) in pairwise(talkers) if soft != was_soft]


def _syllables(peaks: Sequence[Peak]) -> list[Peak]:
    return [peak for peak in peaks if peak.kind == SYLLABLE]


def _around(sound: Peak, syllables: Sequence[Peak]) -> Sequence[Peak]:
    following = bisect(syllables, sound.core_start, key=lambda peak: peak.core_start)
    return syllables[max(following - 1, 0) : following + 1]


def _apart(sound: Peak, syllables: Sequence[Peak], hop: Seconds) -> bool:
    gaps = (
        max(each.core_start - sound.core_end, sound.core_start - each.core_end) for each in _around(sound, syllables)
    )
    return min(gaps) * hop > _APART


def _is_talk(syllables: Sequence[Peak], hop: Seconds) -> bool:
    seconds = hop * sum(peak.core_end - peak.core_start for peak in syllables)
    heights = sum(10 * math.log10(peak.height) for peak in syllables)
    return len(syllables) > 1 and seconds >= _LEAST_TALK and heights >= _LEAST_HEIGHTS
