"""Fits the speech network to simulated scenes, by MMI with a little cross-entropy."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from mmf.database.speech_network import LOOK_AHEAD
from mmf.features.views import BANDS, FRAMES_A_STEP, STEP, WIDE_RATE, Viewer, band_meter
from mmf.hmm.phones import CONTEXTS, EDGE, SILENCE
from mmf.runtime.onnx_model import OnnxModel
from mmf.training.augmentation import change_speed, log_uniform
from mmf.training.loop import Plan, fit
from mmf.training.muon import FAST_FLOAT
from mmf.training.phones.export import export_phone_network
from mmf.training.phones.mmi import loop_posteriors, phone_loop, transcript_chain, transcript_posteriors
from mmf.training.phones.model import PhoneNetwork
from mmf.training.phones.scripts import Script, ScriptWriter
from mmf.training.scenes import Simulator
from mmf.units import Floats, Integers, Seconds

_BATCH_SECONDS, _SCENE_STEPS = 126, (36, 50, 100, 100, 100, 200)
_EMPTY_SHARE, _CHILD_SHARE, _CUT_OFF_SHARE, _LATE_SHARE = 0.06, 0.14, 0.4, 0.3
_WARPED_SHARE, _WARP = 0.5, 0.5  # and by how many bands
_COMMON_HALF = 2e-4  # of all halves: the rarer contexts of a phone's half share one state
_CROSS_ENTROPY, _FORESIGHT, _SIZE = 0.25, 0.1, 1e-4  # weights in the loss
_RANGE_EXAMPLES, _RANGE_STEPS = 200, 100  # that set the ranges of the exported bytes
_HOP = WIDE_RATE // 100


class Lesson(NamedTuple):
    views: Floats
    halves: Integers
    spans: Floats  # in steps


def train_phones(
    lessons: Callable[[int, Generator], Lesson],
    half_states: Integers,
    bigram: Floats,
    plan: Plan,
    checkpoint: Path,
    until: int,
) -> OnnxModel:
    torch.manual_seed(plan.seed)
    network = PhoneNetwork(int(half_states.max()) + 2)
    batches = partial(draw_batch, lessons, half_states, _BATCH_SECONDS)
    fit(network, batches, PhoneLoss(network, half_states, bigram), plan, checkpoint, until)
    rng = np.random.default_rng(0)
    return export_phone_network(network, [lessons(_RANGE_STEPS, rng).views for _ in range(_RANGE_EXAMPLES)])


def count_phones(writer: ScriptWriter, scripts: int = 6000) -> tuple[Integers, Floats]:
    """The state of each (phone, half, context), and the phones' bigram."""
    rng = np.random.default_rng(0)
    halves = np.concatenate([writer(300, rng).halves for _ in range(scripts)])
    counts = np.bincount(halves.ravel(), minlength=EDGE * 2 * CONTEXTS).reshape(-1, CONTEXTS)
    common = counts >= _COMMON_HALF * counts.sum()
    common[:, -1] |= counts[:, -1] >= _COMMON_HALF * counts.sum() / 4  # a word's edges matter most
    pooled = (counts * ~common).sum(axis=1) >= _COMMON_HALF * counts.sum() / 2
    fallback = np.where(pooled | ~common.any(axis=1), CONTEXTS, counts.argmax(axis=1))
    contexts = np.where(common, np.arange(CONTEXTS), fallback[:, None])
    states = np.unique(contexts + (CONTEXTS + 1) * np.arange(len(counts))[:, None], return_inverse=True)[1]
    phones, bigram = halves[:, 0] // (2 * CONTEXTS), np.full((EDGE + 1, EDGE + 1), 0.3)
    begins, ends = (halves % CONTEXTS == CONTEXTS - 1).T
    np.add.at(bigram, (phones, np.where(ends, EDGE, np.roll(phones, -1))), 1)
    np.add.at(bigram[EDGE], phones[begins], 1)
    return 1 + states.reshape(EDGE, 2, CONTEXTS), (bigram / bigram.sum(axis=1, keepdims=True)).astype(np.float32)


def draw_lesson(writer: ScriptWriter, simulator: Simulator, steps: int, rng: Generator) -> Lesson:
    """Speed moves pitch and formants, as another voice would; the hop then sets the tempo."""
    speed = log_uniform(rng, 1.12, 1.35) if rng.random() < _CHILD_SHARE else log_uniform(rng, 0.87, 1.14)
    tempo = log_uniform(rng, 0.7, 1.2)
    hop, frames = round(_HOP * tempo / speed), steps * FRAMES_A_STEP
    stretch = _HOP / (hop * speed)  # from the script's frames to the scene's
    script = writer(int((frames - LOOK_AHEAD * FRAMES_A_STEP) / stretch), rng)
    if rng.random() < _EMPTY_SHARE:
        script = Script(script.samples[:_HOP] * 0, script.halves[:0], script.spans[:0])
    speech, voiced = np.zeros(frames * hop + 3 * _HOP, np.float32), change_speed(script.samples, speed)
    speech[: len(voiced)] = voiced[: len(speech)]
    bands, spans = band_meter(WIDE_RATE, hop)(simulator(speech, rng).mixture)[:frames], script.spans * stretch
    if rng.random() < _WARPED_SHARE:
        bands = bands @ _warp(rng)
    first, last = (int(spans[0, 0]), int(spans[-1, 1])) if len(spans) else (frames // 2, frames // 2)
    if rng.random() < _CUT_OFF_SHARE:  # the recording ends, often right at its last word
        bands[last + int(rng.exponential(15)) * (rng.random() < 0.6) :] = 0
    if rng.random() < _LATE_SHARE:  # or begins, often right at its first
        bands[: first if rng.random() < 0.6 else int(rng.integers(first + 1))] = 0
    return Lesson(_masked(Viewer()(bands), rng), script.halves, spans / FRAMES_A_STEP)


def draw_batch(
    lessons: Callable[[int, Generator], Lesson], half_states: Integers, seconds: Seconds, rng: Generator
) -> tuple[Floats, Integers]:
    """Views, and the chains of their transcripts."""
    steps = int(rng.choice(_SCENE_STEPS))
    drawn = [lessons(steps, rng) for _ in range(max(round(seconds / STEP / steps), 1))]
    chains = [transcript_chain(half_states.ravel()[each.halves], each.spans, steps - LOOK_AHEAD) for each in drawn]
    return np.stack([each.views for each in drawn]), np.stack(chains)


class PhoneLoss:
    """The network's last output foresees speech within its look-ahead, so that a stream need not wait for that."""

    def __init__(self, network: torch.nn.Module, half_states: Integers, bigram: Floats) -> None:
        self._network, self._loop = network, phone_loop(half_states, bigram)

    def __call__(self, views: torch.Tensor, chains: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, torch.bfloat16 == FAST_FLOAT):
            outputs = self._network(views)
        scores, foresight = outputs[:, LOOK_AHEAD:, :-1].float(), outputs[:, LOOK_AHEAD:, -1].float()
        said, possible, log_ratio = self._posteriors(chains, scores.detach())
        logits = scores * self._network.output_scale + self._network.output_prior
        mmi = (scores * (possible - said)).sum()
        speaking = torch.nn.functional.pad(1 - said[:, None, 1:, SILENCE], (0, LOOK_AHEAD))
        coming = torch.nn.functional.max_pool1d(speaking, LOOK_AHEAD, 1)[:, 0].clamp(0, 1)
        total = (
            mmi - mmi.detach() - log_ratio
            - _CROSS_ENTROPY * (said * logits.log_softmax(2)).sum()
            + _FORESIGHT * torch.nn.functional.binary_cross_entropy_with_logits(foresight, coming, reduction="sum")
            + _SIZE * scores.square().sum() / 2
        )  # fmt: skip
        return total / foresight.numel()

    def _posteriors(self, chains: torch.Tensor, scores: torch.Tensor) -> tuple[torch.Tensor, ...]:
        likelihoods = (scores - scores.amax(2, keepdim=True)).clamp_(min=-25).exp_()
        said, own = transcript_posteriors(chains, likelihoods)
        possible, every = loop_posteriors(self._loop, likelihoods)
        fits = (own - every).isfinite()  # unless it is spoken faster than a phone a step
        said, possible = (each.where(fits[:, None, None], 0) for each in (said, possible))
        return said, possible, (own - every).where(fits, 0).sum().float()


def _warp(rng: Generator) -> Floats:
    """(bands, bands) weights that move each formant a little on its own, as another mouth would."""
    bands = np.arange(BANDS)
    sources = bands + np.interp(bands, np.linspace(0, BANDS - 1, 6), np.r_[0, rng.normal(0, _WARP, 4), 0])
    return np.maximum(1 - np.abs(bands[:, None] - sources), 0).astype(np.float32)


def _masked(views: Floats, rng: Generator) -> Floats:
    """Hide a few bands and a moment or two, so that none is relied on."""
    for _ in range(rng.integers(3)):
        first = rng.integers(BANDS)
        views[:, first : first + rng.integers(1, 6)] = 0
    for _ in range(rng.poisson(len(views) / 100)):
        first = rng.integers(len(views))
        views[first : first + rng.integers(1, 3)] = 0
    return views
