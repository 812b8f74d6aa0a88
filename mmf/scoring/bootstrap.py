"""95% intervals and paired tests, by resampling speakers (or utterances, if speakers are unknown)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from mmf.errors import DataError
from mmf.scoring.word_errors import Score
from mmf.units import Floats

_RESAMPLES = 10_000
_PERCENTILES = (2.5, 97.5)
_MOST_DRAWS = 30_000_000  # a large, varied test set needs fewer resamples
_FEWEST_RESAMPLES = 1000


@dataclass(frozen=True)
class Comparison:
    """Negative differences favour the system over the baseline."""

    difference: float  # in points of WER
    difference_interval: tuple[float, float]
    error_reduction: float | None  # the percentage of the baseline's errors that are gone
    p_value: float  # two-sided


def interval(scored: Score, speakers: Mapping[str, Hashable] | None = None, seed: int = 0) -> tuple[float, float]:
    """The WER's interval, in percent."""
    words, errors = _counts(scored, speakers)
    return _bounds(100 * _resampled_ratios(errors, words, np.random.default_rng(seed)))


def compare(
    system: Score, baseline: Score, speakers: Mapping[str, Hashable] | None = None, seed: int = 0
) -> Comparison:
    """Both must be scored against the same references, since each resample is shared."""
    if [each[:2] for each in system.utterances] != [each[:2] for each in baseline.utterances]:
        raise DataError("a paired test needs both systems scored against the same references")
    (words, errors), (_, baseline_errors) = _counts(system, speakers), _counts(baseline, speakers)
    differences = 100 * _resampled_ratios(errors - baseline_errors, words, np.random.default_rng(seed))
    rarer_side = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    return Comparison(
        100 * (system.errors - baseline.errors) / system.words,
        _bounds(differences),
        100 * (1 - system.errors / baseline.errors) if baseline.errors else None,
        min(1.0, 2 * (rarer_side + 1) / (len(differences) + 1)),
    )


def mean_interval(
    values: Floats, speakers: np.ndarray, strata: np.ndarray | None = None, seed: int = 0
) -> tuple[float, float]:
    """The interval of any mean. Speakers are resampled within each of `strata`, which have equal shares."""
    rng, means = np.random.default_rng(seed), []
    strata = np.zeros(len(values)) if strata is None else strata
    for stratum in np.unique(strata):
        chosen = strata == stratum
        _, units, counts = np.unique(speakers[chosen], return_inverse=True, return_counts=True)
        means.append(_resampled_ratios(np.bincount(units, values[chosen]), counts, rng))
    fewest = min(map(len, means))
    return _bounds(np.mean([each[:fewest] for each in means], axis=0))


def _counts(scored: Score, speakers: Mapping[str, Hashable] | None) -> tuple[np.ndarray, np.ndarray]:
    if not scored.words:
        raise DataError("the references hold no words")
    units = list(scored.by(speakers).values()) if speakers else scored.utterances
    return np.array([each.words for each in units]), np.array([each.errors for each in units])


def _resampled_ratios(totals: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    # Units with equal counts are interchangeable, so drawing how many of each kind is the same and far quicker.
    kinds, sizes = np.unique(counts + 1j * totals, return_counts=True)
    resamples = max(min(_RESAMPLES, _MOST_DRAWS // (10 * len(kinds))), _FEWEST_RESAMPLES)
    drawn = rng.multinomial(len(counts), sizes / len(counts), resamples)
    return drawn @ kinds.imag / np.maximum(drawn @ kinds.real, 1)


def _bounds(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, _PERCENTILES)
    return float(low), float(high)
