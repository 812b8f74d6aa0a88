"""`mmf segment`: the stretches of speech in long recordings, with their SNRs."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mmf.audio import distinct_channels
from mmf.audio.pieces import at_least_shortest
from mmf.formats.kaldi import write_table
from mmf.formats.manifest import manifest_row, write_rows
from mmf.formats.utterance import Utterance
from mmf.jobs.batch import Batch
from mmf.jobs.listing import Listing, staged_listing
from mmf.jobs.shared import Shared
from mmf.snr.loading import default_estimator
from mmf.snr.neural import NetworkEstimator
from mmf.snr.stretches import StretchRules, find_stretches
from mmf.units import Decibels


@dataclass(frozen=True)
class SegmentSettings(StretchRules):
    def load(self) -> NetworkEstimator:
        return default_estimator()


def segment(batch: Batch, settings: SegmentSettings, out: Path) -> dict[Utterance, Decibels]:
    """List the stretches in the manifest or Kaldi directory `out`, and return them with their SNRs."""
    with staged_listing(batch, out, "segment") as listing:
        done = list(batch.map(partial(_segment_one, Shared(settings), settings, listing), "Segmenting"))
        found = {part: snr_db for _, (parts, _) in done for part, snr_db in parts.items()}
        if done and listing.is_manifest:
            rows = [manifest_row(part, out.parent) | {"snr_db": snr_db} for part, snr_db in found.items()]
            write_rows(listing.scratch / out.name, rows)
        elif done:
            listing.write_directory([entry for _, (_, entries) in done for entry in entries], {})
            write_table(listing.scratch / "utt2snr", {part.id: f"{snr_db:.2f}" for part, snr_db in found.items()})
    return found


def _segment_one(
    estimator: Shared[NetworkEstimator], rules: StretchRules, listing: Listing, utterance: Utterance
) -> tuple[dict[Utterance, Decibels], list[Utterance]]:
    """The stretches of the input, and the same of the audio that the list will point to."""
    source, parts, entries = utterance.open(), {}, []
    found = {
        channel: list(find_stretches(estimator.get(), at_least_shortest(mono), source.sample_rate, rules))
        for channel, mono in distinct_channels(source)
    }
    for channel, stretches in sorted(found.items()):
        side = utterance
        if len(found) > 1:
            side = replace(utterance, id=f"{utterance.id}-{channel}", channel=channel)
        listed = listing.usable(side, source.channel(channel) if len(found) > 1 else source) if stretches else side
        for start, end, snr_db in stretches:
            key = f"{side.id}-{round(1000 * start):08}-{round(1000 * end):08}"
            parts[_part(side, key, start, end)] = round(snr_db, 2)
            entries.append(_part(listed, key, start, end))
    return parts, entries


def _part(whole: Utterance, key: str, start: float, end: float) -> Utterance:
    start, end = round(whole.start + start, 3), round(whole.start + end, 3)
    return replace(whole, id=key, text=None, start=start, end=end, recording=whole.recording or whole.id)
