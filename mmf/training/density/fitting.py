"""Fits the network by frame cross-entropy and, later in the run, by sequence discrimination (MMI)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from mmf.hmm import ModelSet, transcript_network, word_loop
from mmf.hmm.forward_backward import forward_backward
from mmf.neural_density import FRAMES_A_STEP, NeuralDensity
from mmf.progress import track
from mmf.training.density.model import DensityNetwork
from mmf.training.density.scenes import Scene, SceneMaker
from mmf.training.export import export_network
from mmf.training.muon import Muon
from mmf.training.settings import NetworkSettings
from mmf.units import Floats

_BATCH_FRAMES = 3200
_SCENE_FRAMES = (100, 160, 200, 320, 400)
_LEARNING_RATE, _WEIGHT_DECAY = 8e-3, 0.1
_WARM_UP = 0.05  # of the run; the rate then falls to nothing
_SEQUENCE_FROM = 0.3  # of the run
_ACOUSTIC_SCALE = 0.2
_MASKED_SHARE = 0.3

_word_loop, _transcript_network = lru_cache(1)(word_loop), lru_cache(2000)(transcript_network)


def fit_density(maker: SceneMaker, model: ModelSet, settings: NetworkSettings, seed: int) -> NeuralDensity:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(seed)
    sample = [maker.scene(max(_SCENE_FRAMES), rng) for _ in range(500)]
    counts = 1 + np.bincount(np.concatenate([scene.classes for scene in sample]), minlength=model.topology.states + 1)
    log_priors = np.log(counts / counts.sum()).astype(np.float32)
    network = DensityNetwork(sample[0].inputs.shape[1], len(counts), settings.width)
    network.spectral.to(memory_format=torch.channels_last)
    hidden = [each for name, each in network.named_parameters() if each.ndim > 1 and not name.startswith("output")]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in hidden)]
    optimisers = [Muon(hidden, _LEARNING_RATE, _WEIGHT_DECAY), torch.optim.AdamW(others, _LEARNING_RATE, fused=True)]
    for step in track(range(settings.steps), "Training the network"):
        frames = int(rng.choice(_SCENE_FRAMES))
        scenes = [maker.scene(frames, rng) for _ in range(_BATCH_FRAMES // frames)]
        inputs = torch.from_numpy(np.stack([_masked(scene.inputs, rng) for scene in scenes]))
        log_posteriors = network(inputs.contiguous(memory_format=torch.channels_last))
        targets = _frame_targets(scenes, len(counts))
        if settings.sequence_weight and step > _SEQUENCE_FROM * settings.steps:
            scores = log_posteriors.detach().numpy() - log_priors[:, None]
            targets += settings.sequence_weight * _sequence_targets(scenes, scores, model)
        network.zero_grad()
        log_posteriors.backward(torch.from_numpy(targets * (-FRAMES_A_STEP / _BATCH_FRAMES)))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3, foreach=True)
        done = (step + 1) / (settings.steps + 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            optimiser.step()
    torch.set_flush_denormal(False)
    example = torch.from_numpy(sample[0].inputs[None])
    return NeuralDensity(export_network(network, [example], {0: [3]}), log_priors)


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
