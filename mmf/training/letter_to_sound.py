"""Trains the letter-to-sound model: aligns each dictionary word's letters with its phones, and fits the network."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from mmf.lexicon.letter_to_sound import HISTORY, LETTERS, REACH, letter_codes
from mmf.lexicon.phones import PHONES, Phones
from mmf.training.loop import Plan, fit
from mmf.units import Floats, Integers

# A sound is numbered as a pair of phones, counted from 1, with 0 for none.
_BASE = len(PHONES) + 1
_ALIGNMENT_PASSES = 5
_RAREST_SOUND = 30  # rarer ones come from abbreviations and slips
_LETTER_SIZE, _SOUND_SIZE, _WIDTHS = 12, 12, (384, 256)
_BATCH, _RATE, _WEIGHT_DECAY = 4096, 1e-2, 0.05


def train_letter_to_sound(entries: Sequence[tuple[str, Phones]], steps: int, seed: int = 0) -> dict[str, np.ndarray]:
    """The arrays of a `LetterToSound`."""
    sounds, inputs, targets = _examples(_aligned(entries))
    torch.manual_seed(seed)
    network = _Network(len(sounds))

    def draw(rng: np.random.Generator) -> tuple[Integers, Integers]:
        batch = rng.choice(len(targets), min(_BATCH, len(targets)), replace=False)
        return inputs[batch], targets[batch]

    @torch.autocast("cpu", torch.bfloat16)
    def loss(contexts: Tensor, said: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(contexts), said)

    fit(network, draw, loss, Plan(steps, _RATE, _WEIGHT_DECAY, cool_down=0.9, seed=seed))
    tensors = {"letter_vectors": network.letters.weight, "sound_vectors": network.sounds.weight}
    for index, layer in enumerate([*network.hidden, network.output]):
        tensors |= {f"weights{index}": layer.weight, f"biases{index}": layer.bias}
    arrays = {name: tensor.detach().numpy().astype(np.float16) for name, tensor in tensors.items()}
    return arrays | {"sounds": (np.stack([sounds % _BASE, sounds // _BASE], axis=1) - 1).astype(np.int8)}


def _aligned(entries: Sequence[tuple[str, Phones]]) -> list[tuple[Integers, Integers]]:
    """Letter codes and their sounds, in groups of one length, by Viterbi training. Both run from the right."""
    numbers, by_lengths = {phone: index for index, phone in enumerate(PHONES, 1)}, defaultdict(list)
    for word, phones in entries:
        if len(phones) <= len(word) + 2 and len(phones) <= 2 * len(word):
            by_lengths[len(word), len(phones)].append((word, [numbers[phone] for phone in phones[::-1]]))
    groups = [
        (letter_codes([word for word, _ in group]), np.array([phones for _, phones in group]))
        for group in by_lengths.values()
    ]
    counts = _counts([(letters, said) for letters, said in groups if letters.shape[1] - 2 * REACH == said.shape[1]])
    counts[:, 0] = 0.1 * counts.sum(axis=1)
    for _ in range(_ALIGNMENT_PASSES):
        scores = np.log(counts / counts.sum(axis=1, keepdims=True))
        aligned = [(letters, _best_sounds(letters[:, REACH:-REACH], said, scores)) for letters, said in groups]
        counts = _counts(aligned)
    return aligned


def _counts(aligned: list[tuple[Integers, Integers]]) -> Floats:
    counts = np.full((len(LETTERS), _BASE**2), 0.01)
    for letters, sounds in aligned:
        np.add.at(counts, (letters[:, REACH:-REACH], sounds), 1)
    return counts


def _best_sounds(letters: Integers, phones: Integers, scores: Floats) -> Integers:
    """`letters` is [words, letters] and `phones` [words, phones]."""
    rows, width = np.arange(len(letters)), phones.shape[1] + 1
    ending = np.zeros((3, len(letters), width), np.intp)  # the sound of 0, 1 or 2 phones that ends at each place
    ending[1, :, 1:], ending[2, :, 2:] = phones, phones[:, :-1] * _BASE + phones[:, 1:]
    best, steps = np.full((len(letters), width + 2), -np.inf), []
    best[:, 2] = 0
    for column in letters.T:
        options = np.stack([best[:, 2:], best[:, 1:-1], best[:, :-2]]) + scores[column[:, None], ending]
        best[:, 2:] = options.max(axis=0)
        steps.append(options.round(6).argmax(axis=0))  # a doubled letter's tie must always fall the same way
    place, sounds = np.full(len(letters), width - 1), []
    for step in reversed(steps):
        taken = step[rows, place]
        sounds.append(ending[taken, rows, place])
        place = place - taken
    return np.stack(sounds[::-1], axis=1)


def _examples(aligned: list[tuple[Integers, Integers]]) -> tuple[Integers, Integers, Integers]:
    """The sounds, and for every letter its context and the index of its sound."""
    counts = Counter(np.concatenate([sounds.ravel() for _, sounds in aligned]).tolist())
    common = np.array(sorted({0} | {sound for sound, count in counts.items() if count >= _RAREST_SOUND}))
    inputs, targets = [], []
    for letters, sounds in aligned:
        usual = np.isin(sounds, common).all(axis=1)
        indices = np.searchsorted(common, sounds[usual])
        before = sliding_window_view(np.pad(indices, ((0, 0), (HISTORY, 0)))[:, :-1], HISTORY, axis=1)
        context = np.concatenate([sliding_window_view(letters[usual], 2 * REACH + 1, axis=1), before], axis=2)
        inputs.append(context.reshape(-1, context.shape[2]).astype(np.int32))
        targets.append(indices.ravel())
    return common, np.concatenate(inputs), np.concatenate(targets)


class _Network(nn.Module):
    def __init__(self, sounds: int) -> None:
        super().__init__()
        self.letters, self.sounds = nn.Embedding(len(LETTERS), _LETTER_SIZE), nn.Embedding(sounds, _SOUND_SIZE)
        sizes = [(2 * REACH + 1) * _LETTER_SIZE + HISTORY * _SOUND_SIZE, *_WIDTHS]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.output = nn.Linear(sizes[-1], sounds)

    def forward(self, context: Tensor) -> Tensor:
        values = torch.cat([self.letters(context[:, :-HISTORY]), self.sounds(context[:, -HISTORY:])], 1).flatten(1)
        for layer in self.hidden:
            values = layer(values).relu()
        return self.output(values)
