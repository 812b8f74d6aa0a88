"""The pretrained network that scores English phones, with any words that were trained on top of it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import soxr

from mmf.features.views import BANDS, FRAMES_A_STEP, NARROW_RATE, VIEWS, WIDE_RATE, Viewer, band_meter
from mmf.files.storage import Contents
from mmf.hmm.any_phones import at_the_start, subtract_best_path
from mmf.runtime.onnx_model import OnnxModel
from mmf.units import Flags, Floats, Hertz, Integers, Samples, decibels

LOOK_AHEAD = 9  # steps
WORD_CLUES, MATCH_CLUES, CLUE_UNITS = 12, 25, 8  # see `mmf.recognition.confidence`
_CERTAIN_GAIN, _WORST_LOSS = 2, -10  # nats a step
_LEVEL_STEP_DB = 0.5
_NAME = "speech"


@dataclass(frozen=True, eq=False)
class Calibration:
    """What turns a decoder's evidence into chances. The weights are (clues + 2, units + 1)."""

    word_weights: Floats
    match_weights: Floats
    insertion_penalty: float = 0
    other_cost: float = 1  # in nats a step, of taking speech to be none of the words


class WordLayer(NamedTuple):
    """Two affine maps with a ReLU between, from the network's last layer to each state's log odds against all else."""

    inner: Floats  # (hidden + 1, width)
    outer: Floats  # (width + 1, states)

    def __call__(self, hidden: np.ndarray) -> Floats:
        """(steps, states) on the phones' scale, where a good fit gains a little at each step."""
        inputs = layer_inputs(hidden).reshape(len(hidden), len(self.inner) - 1)
        odds = np.maximum(inputs @ self.inner[:-1] + self.inner[-1], 0) @ self.outer[:-1] + self.outer[-1]
        peak = odds.max(axis=1, keepdims=True, initial=0)
        odds -= peak
        odds -= np.log(np.exp(odds).sum(axis=1, keepdims=True) + np.exp(-peak)) - _CERTAIN_GAIN
        return np.maximum(odds, _WORST_LOSS, out=odds)


def layer_inputs(hidden: np.ndarray) -> Floats:
    return np.sqrt(hidden, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TrainedWords:
    state_counts: dict[str, int]  # each word's states follow one another, and every second one may be skipped
    layer: WordLayer
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class SpeechNetwork:
    model: OnnxModel
    half_states: Integers  # (phones, 2, contexts)
    bigram: Floats  # (phones + 1, phones + 1)
    calibration: Calibration
    trained_calibration: Calibration  # where the calibration of a user's words starts from
    remembered: np.ndarray  # uint8 (scenes, frames, bands): other speech and noise, for trained words to reject
    trained: TrainedWords | None = None

    @cached_property
    def other(self) -> int:
        """The column for speech that is none of the words: after the phones' states, and before trained ones."""
        return int(self.half_states.max()) + 1

    @cached_property
    def loop_tables(self) -> tuple[Integers, Floats]:
        return self.half_states.transpose(1, 2, 0).astype(np.uint32).ravel(), np.log(self.bigram, dtype=np.float32)

    def with_trained_states(self, scores: Floats, hidden: np.ndarray) -> Floats:
        if self.trained is None:
            return scores
        self.model.expect(not len(hidden) or hidden.shape == (len(scores), len(self.trained.layer.inner) - 1))
        return np.hstack((scores, self.trained.layer(hidden)))

    def remembered_scenes(self) -> Floats:
        """As band powers."""
        return np.float32(10) ** (self.remembered * np.float32(_LEVEL_STEP_DB / 10)) * (self.remembered > 0)

    @staticmethod
    def remember(scenes: Floats) -> np.ndarray:
        levels = decibels(scenes / scenes.max(axis=(1, 2), keepdims=True, initial=1e-9)) / _LEVEL_STEP_DB
        return (levels + 255).round().clip(0, 255).astype(np.uint8)

    def to_contents(self) -> Contents:
        arrays = {"half_states": self.half_states, "bigram": self.bigram, "remembered": self.remembered}
        calibrations = {"phones": self.calibration, "untrained": self.trained_calibration}
        if self.trained:
            arrays, calibrations["words"] = arrays | self.trained.layer._asdict(), self.trained.calibration
        settings = {
            "trained_words": self.trained.state_counts if self.trained else {},
            "calibrations": {
                name: {key: np.asarray(value, float).tolist() for key, value in vars(each).items()}
                for name, each in calibrations.items()
            },
        }
        return Contents(
            {_NAME: settings}, {f"{_NAME}/{name}": each for name, each in arrays.items()}, {_NAME: self.model.onnx}
        )

    @classmethod
    def from_contents(cls, contents: Contents, source: str) -> Self | None:
        if _NAME not in contents.settings:
            return None
        settings = contents.settings[_NAME]

        def array(name: str) -> np.ndarray:
            return contents.arrays[f"{_NAME}/{name}"]

        def calibration(name: str) -> Calibration:
            words, match, penalty, cost = (settings["calibrations"][name][each.name] for each in fields(Calibration))
            return Calibration(np.array(words, float), np.array(match, float), float(penalty), float(cost))

        trained, model = None, OnnxModel(contents.networks[_NAME], f"{source}: its network")
        if counts := settings["trained_words"]:
            trained = TrainedWords(counts, WordLayer(array("inner"), array("outer")), calibration("words"))
        calibrations = calibration("phones"), calibration("untrained")
        return cls(model, array("half_states"), array("bigram"), *calibrations, array("remembered"), trained)


class Steps(NamedTuple):
    scores: Floats  # (steps, states): along a path, they add up to its lead over the best string of any phones
    speaking: Flags
    foreseen: Flags  # whether speech lies within the look-ahead
    hidden: np.ndarray  # (steps, width): the last layer's bytes


class NetworkStream:
    """One recording on its way through the network. Each step is computed once, however the audio is cut."""

    def __init__(self, network: SpeechNetwork, sample_rate: Hertz = WIDE_RATE) -> None:
        rate = NARROW_RATE if sample_rate == NARROW_RATE else WIDE_RATE
        self._network, self._meter, self._viewer = network, band_meter(rate), Viewer()
        self._resampler = None if rate == sample_rate else soxr.ResampleStream(sample_rate, rate, 1, quality="MQ")
        self._held, self._paths, self._unborn = np.empty(0, np.float32), at_the_start(), LOOK_AHEAD
        self._pasts = network.model.zero_inputs[1:]

    def push(self, samples: Samples, *, last: bool = False) -> Steps:
        """Take mono samples, and give the steps that lie `LOOK_AHEAD` back, or all the rest."""
        if self._resampler:
            samples = self._resampler.resample_chunk(np.ascontiguousarray(samples, np.float32), last)
        samples = np.concatenate((self._held, samples)) if len(self._held) else samples
        bands = self._meter(samples)
        bands = bands if last else bands[: len(bands) // FRAMES_A_STEP * FRAMES_A_STEP]
        self._held = samples[len(bands) * self._meter.hop :]
        return self.push_bands(bands, last=last)

    def push_bands(self, bands: Floats, *, last: bool = False) -> Steps:
        views, network = self._viewer(bands), self._network
        if last:
            views = np.concatenate((views, np.zeros((LOOK_AHEAD, BANDS, FRAMES_A_STEP * VIEWS), np.float32)))
        if len(views):
            scores, hidden, *self._pasts = network.model(views[None], *self._pasts)
            network.model.expect(scores.shape == (len(views), network.other + 1) and scores.dtype == np.float32)
        else:
            scores, hidden = np.empty((0, network.other + 1), np.float32), np.empty((0, 0), np.uint8)
        scores, hidden, self._unborn = scores[self._unborn :], hidden[self._unborn :], max(self._unborn - len(views), 0)
        foreseen = scores[:, -1] > 0
        speaking = subtract_best_path(scores, self._paths, *network.loop_tables) > 0
        scores[:, -1] = 0
        return Steps(network.with_trained_states(scores, hidden), speaking, foreseen, hidden)
