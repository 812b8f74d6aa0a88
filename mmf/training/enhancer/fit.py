"""The training loop."""

from collections.abc import Sequence

import numpy as np
import torch

from mmf.enhancement.bands import BANDS, FEATURES
from mmf.enhancement.learned import HISTORY, LOOKAHEAD, EnhancerModel
from mmf.runtime.progress import track
from mmf.training.enhancer.examples import batches
from mmf.training.enhancer.loss import enhancement_loss
from mmf.training.enhancer.network import STATE_SIZE, SnrNetwork
from mmf.training.export import export_network
from mmf.training.muon import Muon
from mmf.units import Samples

_WARM_UP_STEPS = 40
_DECAY_SHARE = 0.7
_WEIGHT_DECAY = 0.06


def train_enhancer(
    speech: Sequence[Sequence[Samples]],
    noises: Sequence[Samples],
    steps: int,
    clips: int,
    learning_rate: float,
    seed: int,
) -> tuple[EnhancerModel, list[float]]:
    """Return the model and each step's loss. The audio is as `batches` takes it, at its `SAMPLE_RATE`."""
    torch.manual_seed(seed)
    network = SnrNetwork().to(memory_format=torch.channels_last)
    optimisers = _optimisers(network, learning_rate)
    supply = batches(speech, noises, clips, np.random.default_rng(seed))
    state, losses = torch.zeros(2, clips, STATE_SIZE), []
    for step in track(range(steps), "Training the enhancer"):
        batch = next(supply)
        features = torch.nn.functional.pad(torch.from_numpy(batch.features), (0, 0, 0, 0, HISTORY, 0))
        log_snr, state = network(features, state.detach() * torch.from_numpy(batch.continues)[:, None])
        powers = (torch.from_numpy(each[:, :-LOOKAHEAD]) for each in (batch.noisy, batch.speech, batch.cross))
        loss = enhancement_loss(log_snr, *powers)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1, error_if_nonfinite=True)
        for optimiser in optimisers:
            share = min((step + 1) / _WARM_UP_STEPS, 1, (steps - step) / (_DECAY_SHARE * steps))
            optimiser.param_groups[0]["lr"] = learning_rate * share
            optimiser.step()
        losses.append(loss.item())
    examples = torch.zeros(1, 2 * (HISTORY + LOOKAHEAD), BANDS, FEATURES), torch.zeros(2, 1, STATE_SIZE)
    return EnhancerModel(export_network(network, examples, {0: [1]}), STATE_SIZE), losses


def _optimisers(network: SnrNetwork, learning_rate: float) -> list[torch.optim.Optimizer]:
    matrices = [each for each in network.parameters() if each.ndim > 1 and each is not network.output.weight]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    return [Muon(matrices, learning_rate, _WEIGHT_DECAY), torch.optim.Adam(others, learning_rate)]
