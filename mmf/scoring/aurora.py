"""The Aurora average: over 20 to 0 dB, then over noises, then 0.4 A + 0.4 B + 0.2 C."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from mmf.scoring.word_errors import Score

AVERAGED_SNRS_DB = (20, 15, 10, 5, 0)
_SET_WEIGHTS = {"A": 0.4, "B": 0.4, "C": 0.2}


class AuroraCondition(NamedTuple):
    test_set: str  # "A", "B" or "C"
    noise: str
    snr_db: float | None  # None: clean

    @property
    def averaged(self) -> bool:
        return self.snr_db in AVERAGED_SNRS_DB

    @classmethod
    def parse(cls, label: str) -> "AuroraCondition | None":
        """Read a label such as `A subway 10` or `C street clean`; None if it has another form."""
        try:
            test_set, noise, level = label.lower().split()
            snr_db = None if level == "clean" else float(level.removesuffix("db"))
        except ValueError:
            return None
        return cls(test_set.upper(), noise, snr_db) if test_set.upper() in _SET_WEIGHTS else None


def aurora_averages(scores: Mapping[AuroraCondition, Score]) -> dict[str, float]:
    """The WER of each set that is present, and "average" if all three are."""
    rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for condition, scored in scores.items():
        if condition.averaged and scored.wer is not None:
            rates[condition.test_set][condition.noise].append(scored.wer)
    averages = {name: fmean(map(fmean, rates[name].values())) for name in sorted(rates)}
    if averages.keys() == _SET_WEIGHTS.keys():
        averages["average"] = sum(weight * averages[name] for name, weight in _SET_WEIGHTS.items())
    return averages
