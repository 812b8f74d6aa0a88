"""Fits the network by frame cross-entropy and, later in the run, by sequence discrimination (MMI)."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import torch

from mmf.database.neural_density import FRAMES_A_STEP, NeuralDensity
from mmf.hmm import ModelSet, transcript_network, word_loop
from mmf.hmm.forward_backward import forward_backward
from mmf.observation import PADDING_FRAMES
from mmf.runtime.onnx_model import OnnxModel
from mmf.runtime.progress import track
from mmf.training.density.model import DensityNetwork
from mmf.training.density.scenes import Scene, SceneMaker
from mmf.training.export import export_network, quantise
from mmf.training.muon import Muon
from mmf.training.settings import NetworkSettings
from mmf.units import Floats

_BATCH_FRAMES = 3200
_SCENE_FRAMES = (100, 160, 200, 320, 400)
_LEARNING_RATE, _WEIGHT_DECAY = 8e-3, 0.1
_SPECIALIST_RATE = 1e-3
_SPECIALIST_SHARE = 0.75  # of the way from the general weights: one recording is a narrow sample of its noise
_WARM_UP = 0.05  # of the run; the rate then falls to nothing
_SEQUENCE_FROM = 0.3  # of the run
_ACOUSTIC_SCALE = 0.2
_MASKED_SHARE = 0.3
_CALIBRATION_SCENES = 60

_word_loop, _transcript_network = lru_cache(1)(word_loop), lru_cache(2000)(transcript_network)

Draw: TypeAlias = Callable[[int, np.random.Generator], Scene]  # makes a scene of so many frames


class _Plan(NamedTuple):
    steps: int
    scene_frames: tuple[int, ...]
    rate: float
    weight_decay: float = 0
    sequence_weight: float = 1
    sequence_from: float = 0


def fit_density(maker: SceneMaker, model: ModelSet, settings: NetworkSettings, seed: int) -> NeuralDensity:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    sample = [maker.scene(max(_SCENE_FRAMES), rng) for _ in range(500)]
    counts = 1 + np.bincount(np.concatenate([scene.classes for scene in sample]), minlength=model.topology.states + 1)
    log_priors = np.log(counts / counts.sum()).astype(np.float32)
    network = DensityNetwork(sample[0].inputs.shape[1], len(counts), settings.width)
    plan = _Plan(settings.steps, _SCENE_FRAMES, _LEARNING_RATE, _WEIGHT_DECAY, settings.sequence_weight, _SEQUENCE_FROM)
    _fit(network, maker.scene, plan, model, log_priors, rng)
    weights = {name: each.numpy().astype(np.float16) for name, each in network.state_dict().items() if each.ndim}
    return NeuralDensity(_export(network, sample[:_CALIBRATION_SCENES]), log_priors, weights)


def specialise(general: NeuralDensity, draw: Draw, frames: int, model: ModelSet, steps: int, seed: int) -> OnnxModel:
    """Train on from the general network's weights, gently, on sounds of `frames` frames."""
    rng, frames = np.random.default_rng(seed), frames + 2 * PADDING_FRAMES
    sample = [draw(frames, rng) for _ in range(_CALIBRATION_SCENES)]
    start = {name: torch.tensor(each, dtype=torch.float32) for name, each in general.weights.items()}
    network = DensityNetwork(sample[0].inputs.shape[1], len(general.log_priors), start["output.weight"].shape[1])
    network.load_state_dict(start)
    network.eval()  # the normalisation keeps its statistics
    _fit(network, draw, _Plan(steps, (frames,), _SPECIALIST_RATE), model, general.log_priors, rng)
    tuned = network.state_dict()
    network.load_state_dict({name: each.lerp(tuned[name], _SPECIALIST_SHARE) for name, each in start.items()}, False)
    return _export(network, sample)


def _fit(
    network: DensityNetwork, draw: Draw, plan: _Plan, model: ModelSet, log_priors: Floats, rng: np.random.Generator
) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network.spectral.to(memory_format=torch.channels_last)
    hidden = [each for name, each in network.named_parameters() if each.ndim > 1 and not name.startswith("output")]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in hidden)]
    optimisers = [Muon(hidden, plan.rate, plan.weight_decay), torch.optim.AdamW(others, plan.rate, fused=True)]
    for step in track(range(plan.steps), "Training the network"):
        frames = int(rng.choice(plan.scene_frames))
        scenes = [draw(frames, rng) for _ in range(_BATCH_FRAMES // frames)]
        inputs = torch.from_numpy(np.stack([_masked(scene.inputs, rng) for scene in scenes]))
        log_posteriors = network(inputs.contiguous(memory_format=torch.channels_last))
        targets = _frame_targets(scenes, len(log_priors))
        if plan.sequence_weight and step > plan.sequence_from * plan.steps:
            scores = log_posteriors.detach().numpy() - log_priors[:, None]
            targets += plan.sequence_weight * _sequence_targets(scenes, scores, model)
        network.zero_grad()
        log_posteriors.backward(torch.from_numpy(targets * (-FRAMES_A_STEP / _BATCH_FRAMES)))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3, foreach=True)
        done = (step + 1) / (plan.steps + 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = plan.rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            optimiser.step()
    torch.set_flush_denormal(False)


def _export(network: DensityNetwork, sample: Sequence[Scene]) -> OnnxModel:
    examples = [scene.inputs[None] for scene in sample]
    return quantise(export_network(network, [torch.from_numpy(examples[0])], {0: [3]}), examples)


def _masked(inputs: Floats, rng: np.random.Generator) -> Floats:
    """Flatten a few bands, so that no single one is relied on."""
    if rng.random() < _MASKED_SHARE:
        first = rng.integers(inputs.shape[1])
        bands = inputs[:, first : first + rng.integers(1, 5)]
        bands[:] = bands.mean(axis=2, keepdims=True)
    return inputs


def _frame_targets(scenes: Sequence[Scene], classes: int) -> Floats:
    """(scenes, classes, steps): the share of each step's frames in each class."""
    labels = np.stack([scene.classes for scene in scenes])
    targets = np.zeros((len(scenes), classes, labels.shape[1] // FRAMES_A_STEP), np.float32)
    rows, steps = np.indices((len(scenes), targets.shape[2]))
    for offset in range(FRAMES_A_STEP):
        targets[rows, labels[:, offset::FRAMES_A_STEP], steps] += 1 / FRAMES_A_STEP
    return targets


def _sequence_targets(scenes: Sequence[Scene], scores: Floats, model: ModelSet) -> Floats:
    """MMI's gradient: each state's posterior given the transcript, less its posterior given any words."""
    topology, gradient = model.topology, np.zeros_like(scores)
    loop = _word_loop(topology)
    for row, scene in enumerate(scenes):
        if (scene.classes == topology.states).any():
            continue
        frames = np.repeat(scores[row, :-1] * np.float32(_ACOUSTIC_SCALE), FRAMES_A_STEP, axis=1)
        fits, posteriors, _ = zip(
            *(
                forward_backward(network.graph, network.probabilities(model.transitions) ** _ACOUSTIC_SCALE, frames)
                for network in (_transcript_network(topology, scene.words), loop)
            ),
            strict=True,
        )
        if np.isfinite(fits).all():
            difference = posteriors[0] - posteriors[1]
            gradient[row, :-1] = difference.reshape(-1, FRAMES_A_STEP, topology.states).mean(axis=1).T
    return gradient
