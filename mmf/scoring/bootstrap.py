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
    if _references(system) != _references(baseline):
        raise DataError("a paired test needs both systems scored against the same references")
    (words, errors), (baseline_words, baseline_errors) = _counts(system, speakers), _counts(baseline, speakers)
    rng = np.random.default_rng(seed)
    if np.array_equal(words, baseline_words):
        differences = 100 * _resampled_ratios(errors - baseline_errors, words, rng)
    else:  # the systems took readings of different lengths
        sums = _resampled_sums([words, baseline_words, errors, baseline_errors], rng)
        differences = 100 * np.subtract(*(sums[2:] / np.maximum(sums[:2], 1)))
    rarer_side = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    rate, baseline_rate = system.errors / system.words, baseline.errors / baseline.words
    return Comparison(
        100 * (rate - baseline_rate),
        _bounds(differences),
        100 * (1 - rate / baseline_rate) if baseline.errors else None,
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


def _references(scored: Score) -> list[tuple[str, str]]:
    return [(each.id, each.branches or each.reference) for each in scored.utterances]


def _counts(scored: Score, speakers: Mapping[str, Hashable] | None) -> tuple[np.ndarray, np.ndarray]:
    if not scored.words:
        raise DataError("the references hold no words")
    units = list(scored.by(speakers).values()) if speakers else scored.utterances
    return np.array([each.words for each in units]), np.array([each.errors for each in units])


def _resampled_ratios(totals: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    drawn_counts, drawn_totals = _resampled_sums([counts, totals], rng)
    return drawn_totals / np.maximum(drawn_counts, 1)


def _resampled_sums(columns: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(columns, resamples), where each column has a value for every unit."""
    # Units with equal values are interchangeable, so drawing how many of each kind is the same and far quicker.
    units = np.array(columns, float)[:, np.lexsort(columns[::-1])]
    firsts = np.flatnonzero(np.diff(units, prepend=np.nan).any(axis=0))
    count = units.shape[1]
    resamples = max(min(_RESAMPLES, _MOST_DRAWS // (10 * len(firsts))), _FEWEST_RESAMPLES)
    return units[:, firsts] @ rng.multinomial(count, np.diff(firsts, append=count) / count, resamples).T


def _bounds(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, _PERCENTILES)
    return float(low), float(high)
