"""Word models to and from hmmlearn's `GMMHMM`, without loss.

hmmlearn has no exit state, so the model gets one more state, which absorbs: the last real state's
transition into it is the word's exit probability. Its density is a copy of the last state's.
"""

from typing import Any

import numpy as np

from mmf.errors import SettingError, require
from mmf.features.gaussians import GaussianMixtures
from mmf.hmm.model_set import ADVANCE, STAY, ModelSet


def to_hmmlearn(model: ModelSet, word: str, *, subclass: type | None = None, **options: Any) -> Any:
    """`options` go to `GMMHMM`, or to a `subclass` of it."""
    states = _states_of(model, word)
    mixtures = model.densities.unstack()[states.start : states.stop]
    weights, means, variances = (np.array(part, np.float64) for part in zip(*mixtures, mixtures[-1], strict=True))
    size, gaussians, dimensions = means.shape
    converted = (subclass or require("hmmlearn.hmm", "recipes").GMMHMM)(
        size, gaussians, covariance_type="diag", init_params="", **options
    )
    moves = model.transitions[states]
    converted.n_features = dimensions
    converted.startprob_ = np.eye(size)[0]
    converted.transmat_ = np.diag([*moves[:, STAY], 1]) + np.diag(moves[:, ADVANCE], 1)
    converted.weights_, converted.means_, converted.covars_ = weights, means, variances
    return converted


def from_hmmlearn(model: ModelSet, word: str, converted: Any) -> ModelSet:
    """A copy of the set in which `word` has the parameters of a `GMMHMM` laid out as `to_hmmlearn` does."""
    states = _states_of(model, word)
    stay, advance = np.diag(converted.transmat_)[:-1], np.diag(converted.transmat_, 1)
    if converted.covariance_type != "diag" or len(stay) != len(states) or not np.allclose(stay + advance, 1):
        raise SettingError(
            f"{word!r} needs a diagonal, left-to-right GMMHMM of {len(states)} + 1 states, with no skips"
        )
    mixtures, transitions = model.densities.unstack(), model.transitions.copy()
    parts = (getattr(converted, name)[:-1].astype(np.float32) for name in ("weights_", "means_", "covars_"))
    mixtures[states.start : states.stop] = zip(*parts, strict=True)
    transitions[states, STAY], transitions[states, ADVANCE] = stay, advance
    return ModelSet(model.topology, GaussianMixtures.stack(mixtures), transitions)


def _states_of(model: ModelSet, word: str) -> range:
    if word not in model.topology.word_states:
        raise SettingError(f"the word {word!r} is not in the vocabulary")
    return model.topology.word_states[word]
