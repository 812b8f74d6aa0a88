"""Rewrites the SNR network of commit 308a449 as the start of snr-model.toml's training, as the same function.

    git archive 308a449 mmf/models | tar -x -C build/start
    python recipes/snr_start.py build/start/mmf/models/snr-default

That network was exported with its constant factors folded into the weights. Training needs them apart.
"""

import sys

import torch

from mmf.snr import load_estimator
from mmf.snr.bands import BANDS, FRAMES_A_STEP
from mmf.training.export import restore_weights
from mmf.training.snr.fitting import export_estimator
from mmf.training.snr.model import SnrNetwork

WIDTH = 64


@torch.no_grad()
def unfold(network: SnrNetwork) -> None:
    for layer, logs in ((network.read_frames, FRAMES_A_STEP * BANDS), (network.read_quantiles, None)):
        layer.bias -= 5 * layer.weight[:, :logs].flatten(1).sum(1)
        layer.weight[:, :logs] *= 8
    for layer, factor, constant in ((network.first_noise, 2, 2), (network.offset, 4, -1), (network.slope, 0.5, 1)):
        layer.weight /= factor
        layer.bias.sub_(constant).div_(factor)
    network.read_summary.weight[:, WIDTH:] *= 2
    network.conclude.bias += 4 * network.conclude.weight[:, -1]
    network.conclude.weight[:, WIDTH:] *= torch.tensor([2] * WIDTH + [15, 15, 1, 2])


if __name__ == "__main__":
    folder, network = sys.argv[1], SnrNetwork(WIDTH)
    restore_weights(network, lambda each: export_estimator(each).network, load_estimator(folder).network)
    unfold(network)
    export_estimator(network).save(folder)
