"""Checks that a stored database's parts fit together. The compiled loops check nothing, and would not refuse NaN.

Each check raises `ValueError` with the name of the part.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from mmf.audio.mixing import check_snr
from mmf.database.speech_network import CLUE_UNITS, MATCH_CLUES, WORD_CLUES, SpeechNetwork
from mmf.database.state_network import FRAMES_A_STEP, StateNetwork
from mmf.errors import check_choice
from mmf.features.gaussians import GaussianMixtures
from mmf.features.settings import FeatureSettings
from mmf.features.views import BANDS
from mmf.hmm import ModelSet, Topology
from mmf.hmm.phones import CONTEXTS, EDGE
from mmf.noise.classifier import NoiseClassifier
from mmf.runtime.onnx_model import Trial
from mmf.units import Decibels

# Far beyond what training gives, and near enough that no score overflows float32.
_LARGEST, _LEAST_VARIANCE = 1e6, 1e-10
_TRIAL_FRAMES = 2 * FRAMES_A_STEP


def check_selection(classifier: NoiseClassifier, sets: Sequence[tuple[str, Decibels]]) -> None:
    noises, settings = classifier.noises, classifier.settings
    expect(all(isinstance(name, str) for name in noises) and len(set(noises)) == len(noises), "the noises' names")
    expect(len(classifier.models) == len(noises) and isinstance(settings.frames, int), "the classifier")
    check_mixtures(classifier.models, classifier.features.filters - 1, "the classifier")
    check_numbers(classifier.typical_scores, (len(noises),), "the classifier")
    expect(len(set(sets)) == len(sets) and {noise for noise, _ in sets} <= set(noises), "the list of sets")
    for _, snr_db in sets:
        check_snr(snr_db)


def check_preprocessing(name: str | None) -> str | None:
    """An enhancement method, or None for "none"."""
    if name is None or name == "none":
        return None
    from mmf.enhancement import METHODS

    check_choice("preprocessing", name, METHODS)
    return name


def check_topology(topology: Topology) -> None:
    counts = topology.state_counts
    expect(bool(counts) and all(type(count) is int and count > 0 for count in counts), "the words' states")


def check_model_set(model: ModelSet, features: FeatureSettings, name: str) -> None:
    check_mixtures(model.densities, 3 * features.cepstra, name)
    check_numbers(model.transitions, (model.topology.states + 2, 3), name, 0, 1.001)


def check_mixtures(mixtures: GaussianMixtures, dimensions: int, name: str) -> None:
    expect(mixtures.offsets.dtype == np.int64 and mixtures.offsets.ndim == 1, name)
    count = mixtures.offsets[-1]
    expect(0 <= mixtures.offsets.min() <= mixtures.offsets.max() <= count, name)  # differences can wrap round
    check_numbers(mixtures.weights, (count,), name, 0, 1.001)
    check_numbers(mixtures.means, (count, dimensions), name)
    check_numbers(mixtures.variances, (count, dimensions), name, _LEAST_VARIANCE)


def checked_density(
    neural: StateNetwork, filters: int, states: int, noises: Collection[str], source: str
) -> StateNetwork:
    """Its networks are tried when they are first used."""
    check_numbers(neural.log_priors, (states + 1,), "the network's priors")
    expect(neural.specialists.keys() <= set(noises), "the list of specialists")
    trial = Trial((1, 3, filters, _TRIAL_FRAMES), (1, states + 1, _TRIAL_FRAMES // FRAMES_A_STEP))
    specialists = {
        noise: replace(network, name=f"{source}: its network for {noise}", trial=trial)
        for noise, network in neural.specialists.items()
    }
    general = replace(neural.network, name=f"{source}: its network", trial=trial)
    return replace(neural, network=general, specialists=specialists)


def check_speech_network(network: SpeechNetwork) -> None:
    states, remembered = network.half_states, network.remembered
    expect(states.shape == (EDGE, 2, CONTEXTS) and states.dtype.kind == "i" and states.min() > 0, "the phones' states")
    check_numbers(network.bigram, (EDGE + 1, EDGE + 1), "the phones' bigram", 1e-30, 1)
    expect(remembered.dtype == np.uint8 and remembered.shape[2:] == (BANDS,), "the remembered speech")
    calibrations = [network.calibration, network.trained_calibration]
    if trained := network.trained:
        check_topology(topology := Topology(tuple(trained.state_counts), tuple(trained.state_counts.values())))
        inner, outer = trained.layer
        check_numbers(inner, (len(inner), len(outer) - 1), "the trained words")
        check_numbers(outer, (len(outer), sum(topology.state_counts)), "the trained words")
        calibrations.append(trained.calibration)
    for each in calibrations:
        check_numbers(each.word_weights, (WORD_CLUES + 2, CLUE_UNITS + 1), "the calibration")
        check_numbers(each.match_weights, (MATCH_CLUES + 2, CLUE_UNITS + 1), "the calibration")
        check_numbers(np.array([each.insertion_penalty, each.other_cost]), (2,), "the calibration")


def check_numbers(
    array: np.ndarray, shape: tuple[int, ...], name: str, lowest: float = -_LARGEST, highest: float = _LARGEST
) -> None:
    expect(array.dtype in (np.float32, np.float64) and array.shape == shape, name)
    if not lowest <= array.min() <= array.max() <= highest:
        raise ValueError(f"{name}: NaN, or numbers out of range")


def expect(fits: bool, name: str) -> None:
    if not fits:
        raise ValueError(f"{name}: wrong size, type or content")
