"""`mmf filter`: the utterances that pass limits, with every utterance's measures and the reasons for the others."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mmf.audio.metering import MeteredSource
from mmf.errors import SettingError, check_choice
from mmf.files.storage import write_file
from mmf.formats.subsets import write_subset
from mmf.formats.tables import Row, csv_line, rounded, to_csv
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import read_side_tables
from mmf.jobs.batch import Batch
from mmf.jobs.listing import Listing, staged_listing
from mmf.jobs.shared import Shared
from mmf.snr import Estimator, estimate_snr, load_estimator
from mmf.units import Decibels, Seconds

_MEASURES, _REJECTS = "measures.csv", "rejects.csv"
_SNRS = ("full_band_snr_db", "snr_db", "global_snr_db")


@dataclass(frozen=True, kw_only=True)
class FilterSettings:
    min_snr: Decibels | None = None
    max_snr: Decibels | None = None
    min_seconds: Seconds | None = None
    max_seconds: Seconds | None = None
    max_clipped: float | None = None  # the share of the samples
    min_bandwidth: float | None = None  # Hz
    measure: str = "full_band_snr_db"  # the SNR that the limits apply to: or "snr_db", "global_snr_db"
    snr_estimator: str = "default"

    def __post_init__(self) -> None:
        check_choice("measure", self.measure, _SNRS)
        if all(limits == (-math.inf, math.inf) for limits in self.limits.values()):
            raise SettingError("give a limit, such as --min-snr or --max-seconds")
        for name, (least, most) in self.limits.items():
            if not least <= most:
                raise SettingError(f"no {name} lies from {least} to {most}: check the limits")

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        given = {
            self.measure: (self.min_snr, self.max_snr),
            "seconds": (self.min_seconds, self.max_seconds),
            "clipped_fraction": (None, self.max_clipped),
            "bandwidth_hz": (self.min_bandwidth, None),
        }
        return {
            name: (-math.inf if least is None else least, math.inf if most is None else most)
            for name, (least, most) in given.items()
        }

    def load(self) -> Estimator:
        return load_estimator(self.snr_estimator)


class Filtered(NamedTuple):
    kept: list[Utterance]
    measures: list[Row]  # of every utterance that could be read
    rejects: dict[str, str]  # each id's reasons

    def hours(self, *, kept_only: bool) -> float:
        return sum(row["seconds"] for row in self.measures if not (kept_only and row["id"] in self.rejects)) / 3600


def filter_utterances(batch: Batch, settings: FilterSettings, out: Path) -> Filtered:
    """List those that pass in the manifest or Kaldi directory `out`. If none can be read, an earlier result stays."""
    estimator, listed, measures = Shared(settings), {}, []
    with staged_listing(batch, out, "filter", (_MEASURES, _REJECTS)) as listing:
        rejects = {each.id: "could not be read" for each in batch.utterances}
        for utterance, (row, verdict) in batch.map(partial(_judge, estimator, settings.limits, listing), "Measuring"):
            measures.append(row)
            if isinstance(verdict, str):
                rejects[utterance.id] = verdict
            else:
                listed[utterance.id] = verdict
                del rejects[utterance.id]
        if measures:
            if listing.is_manifest:
                write_subset(listing.scratch / out.name, list(listed.values()), batch.readable_inputs, out.parent)
            else:
                listing.write_directory(list(listed.values()), read_side_tables(batch.inputs))
            write_file(listing.companion(_MEASURES), to_csv(measures))
            reasons = ((each.id, each.path, rejects[each.id]) for each in batch.utterances if each.id in rejects)
            write_file(listing.companion(_REJECTS), "".join(map(csv_line, [("id", "path", "reason"), *reasons])))
    return Filtered([each for each in batch.utterances if each.id in listed], measures, rejects)


def _judge(
    estimator: Shared[Estimator], limits: dict[str, tuple[float, float]], listing: Listing, utterance: Utterance
) -> tuple[Row, Utterance | str]:
    """Its measures, and either its entry for the list or the reasons against it."""
    source = MeteredSource(opened := utterance.open())
    estimate = estimate_snr(source, estimator=estimator.get())
    row = {"id": utterance.id, "path": utterance.path, "seconds": source.seconds, **vars(estimate)}
    row |= {"clipped_fraction": source.clipped_fraction, "bandwidth_hz": source.bandwidth_hz}
    if estimate.full_band_snr_db is None:  # only the default estimator gives it
        row["full_band_snr_db"] = estimate.global_snr_db
    reasons = []
    for name, (least, most) in limits.items():
        if (value := row[name]) is None:
            reasons.append("no speech")
        elif not least <= value <= most:
            reasons.append(f"{name} {value:.5g} is " + (f"below {least:g}" if value < least else f"above {most:g}"))
    return rounded(row), "; ".join(reasons) or listing.usable(utterance, opened)
