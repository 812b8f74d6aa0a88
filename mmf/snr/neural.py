"""The default estimator: a small network divides each piece's energy between speech and noise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mmf.files import storage
from mmf.noise.levels import frames_without, in_pauses, intrusions, level_changes
from mmf.runtime.onnx_model import OnnxModel
from mmf.snr.bands import BANDS, FRAMES_A_STEP, HOP, TELEPHONE, band_powers, in_steps, loudness_peaks, network_inputs
from mmf.snr.estimate import MODEL_KIND, MODEL_VERSION, NO_SPEECH, Estimator, SnrEstimate, snr_of, split_energy
from mmf.snr.pieces import Pieces
from mmf.units import Decibels, Floats, Hertz, Samples, Seconds

METHOD = "network"
PIECE: Seconds = 14
SPEECH_LOG_ODDS = 0.5  # on development data, any higher begins to lose single words in noise
# Weights of the bands, for the energy below 8 kHz, above it, and through G.712.
_TOTALS = np.stack([np.arange(BANDS + 1) < BANDS, np.arange(BANDS + 1) == BANDS, np.append(TELEPHONE, 0)], axis=1)


class _Tally(NamedTuple):
    """Sums over a piece, which add up over a recording."""

    speech: float
    noise: float
    telephone_speech: float
    telephone_noise: float
    seconds: Seconds
    speech_seconds: Seconds
    speech_error: float  # the expected error in dB, times the energy that it concerns
    noise_error: float


@dataclass(frozen=True)
class NetworkEstimator(Estimator):
    network: OnnxModel

    def estimate(self, blocks: Iterable[Samples], sample_rate: Hertz) -> SnrEstimate:
        pieces = Pieces(blocks, sample_rate, PIECE)
        tallies = [tally for piece in pieces for tally in self._tallies(piece, sample_rate)]
        if not any(tally.speech_seconds for tally in tallies):
            return NO_SPEECH
        total = _Tally(*map(sum, zip(*tallies, strict=True)))
        # One recording's pieces share a voice and a noise, so their errors are not taken to cancel.
        uncertainty: Decibels = max(total.speech_error / total.speech, total.noise_error / total.noise)
        return SnrEstimate(
            snr_of(total.telephone_speech / total.speech_seconds, total.telephone_noise / total.seconds),
            snr_of(total.speech, total.noise),
            uncertainty,
            total.speech_seconds / total.seconds * pieces.sounding_share,
            snr_of(total.speech / total.speech_seconds, total.noise / total.seconds),
        )

    def _tallies(self, piece: Samples, sample_rate: Hertz) -> Iterator[_Tally]:
        """The network sees each talker at their own level, and no sound that dwarfs the speech."""
        powers, seconds = band_powers(piece, sample_rate), len(piece) / sample_rate
        if not (peaks := loudness_peaks(powers)):
            yield self._tally(powers, seconds)
            return
        sounds, changes = intrusions(peaks, HOP, quieter_too=False), level_changes(peaks, HOP)
        frames = frames_without(sounds, len(powers))
        for part in np.split(frames, np.searchsorted(frames, changes)):
            if count := len(part) - len(part) % FRAMES_A_STEP:
                yield self._tally(powers[part[:count]], seconds * len(part) / len(powers))
        heard, above, telephone = (np.delete(powers, frames, axis=0).sum(axis=0) @ _TOTALS).tolist()
        masking = 0 if in_pauses(sounds, peaks, HOP) else telephone
        yield _Tally(0, heard + above, 0, masking, seconds * (1 - len(frames) / len(powers)), 0, 0, 0)

    def _tally(self, powers: Floats, seconds: Seconds) -> _Tally:
        verdict, top_share, *_ = self.network(*network_inputs(powers[None, :, :BANDS]))
        global_snr, telephone_snr, activity, error, speech_log_odds = verdict[0].tolist()
        heard, above, telephone = (powers.sum(axis=0) @ _TOTALS).tolist()
        if not (speech_log_odds > SPEECH_LOG_ODDS and telephone > 0):
            return _Tally(0, heard + above, 0, telephone, seconds, 0, 0, 0)
        speech, noise = split_energy(heard, global_snr)
        if above:
            speech_above = _speech_above(in_steps(powers[:, BANDS:])[:, 0], top_share[0])
            speech, noise = speech + speech_above, noise + max(above - speech_above, 0)
        through_telephone = split_energy(telephone, telephone_snr)
        return _Tally(speech, noise, *through_telephone, seconds, activity * seconds, error * speech, error * noise)

    def save(self, folder: storage.PathLike) -> None:
        contents = storage.Contents({"method": METHOD}, networks={"network": self.network.onnx})
        storage.save(folder, MODEL_KIND, MODEL_VERSION, contents)

    @classmethod
    def from_contents(cls, contents: storage.Contents) -> Self:
        return cls(OnnxModel(contents.networks["network"]))


def _speech_above(power: Floats, top_share: Floats) -> float:
    """The network stops at 8 kHz. Beyond, speech is what rises over the median while the top band holds speech."""
    return float(np.maximum(power - np.median(power), 0) @ top_share)
