"""Lattice-free MMI: the states' posteriors given the transcript, and given any string of phones.

A phone's first half takes one step or more, and its second half may be skipped. Moves cost nothing, so the network's
outputs are log-likelihoods that need no priors and no transitions.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mmf.hmm.any_phones import PAUSE_CHANCE
from mmf.hmm.phones import CONTEXTS, EDGE, KINDS, SILENCE
from mmf.units import Floats, Integers

_TOLERANCE = 1.6  # in steps, by which a half may stray from where the Gaussians put it
_SHORT_PHONE, _SHORT_PAUSE = 2.2, 4  # in steps: these need no second half, and no silence
_SPARE_NODES = 14  # beyond one a step


class PhoneLoop(NamedTuple):
    states: Tensor
    moves: Tensor  # sparse (2 × nodes, 2 × nodes): forwards into each node, then backwards
    ends: Tensor  # (2, 1, nodes): the chances of being first, and of being last


def phone_loop(half_states: Integers, bigram: Floats) -> PhoneLoop:
    """`half_states` is (phones, 2, contexts). `bigram[p, q]` is the chance of q after p, and either may be `EDGE`."""
    phones, halves, kinds = np.indices(half_states.shape).reshape(3, -1)
    # A second half leads where its context says. A first half leads to a second, or wherever one of them would.
    towards = (halves == 0)[:, None] | (kinds[:, None] == KINDS[np.append(phones, EDGE)])
    chances = bigram[phones][:, np.append(phones, EDGE)] * towards
    inside = chances[:, :-1] * ((halves == 0) & (KINDS[phones][:, None] == kinds))
    inside += (phones[:, None] == phones) & (halves[:, None] < halves)
    ending, starting = chances[:, -1], bigram[EDGE, phones] * ((halves == 0) & (kinds == CONTEXTS - 1))
    after_word = np.append((1 - PAUSE_CHANCE) * starting, PAUSE_CHANCE)
    moves = np.eye(len(after_word)) + np.pad(inside, (0, 1)) + np.outer(np.append(ending, 0), after_word)
    moves[-1, :-1] += starting
    ends = np.stack((after_word, np.append((1 - PAUSE_CHANCE) * ending, 1)))
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are new
        both_ways = torch.block_diag(torch.tensor(moves.T), torch.tensor(moves)).float().to_sparse_csr()
    return PhoneLoop(torch.tensor(np.append(half_states, SILENCE)), both_ways, torch.tensor(ends[:, None]).float())


def loop_posteriors(loop: PhoneLoop, likelihoods: Tensor) -> tuple[Tensor, Tensor]:
    """`likelihoods` is (scenes, steps, states). Returns the posteriors in that shape, and each scene's log total."""
    states = loop.states.expand(*likelihoods.shape[:2], -1)

    def move(reached: Tensor) -> Tensor:
        return (loop.moves @ reached.mT.flatten(0, 1)).unflatten(0, (2, -1)).mT

    return _posteriors(likelihoods, states, likelihoods.gather(2, states), move, loop.ends)


def transcript_chain(states: Integers, spans: Floats, steps: int) -> Integers:
    """(nodes, 4): each one's state, its first step, the step after its last, and whether it must be heard.

    `states` and `spans` are (phones, 2): each phone's halves, and its start and end in steps. All scenes of one length
    get as many nodes, and the spare ones can never be heard.
    """
    chain, end = list[tuple[int, float, float, bool]](), 0.0
    for (first, second), (start, following) in zip(states.tolist(), spans.tolist(), strict=True):
        if start > end or not chain:
            chain.append((SILENCE, end, start, start - end >= _SHORT_PAUSE))
        middle, end = (start + following) / 2, following
        chain += [(first, start, middle, True), (second, middle, end, end - start >= _SHORT_PHONE)]
    chain.append((SILENCE, end, steps, steps - end >= _SHORT_PAUSE))
    nodes = np.zeros((steps + _SPARE_NODES, 4), np.int64)
    if len(chain) <= len(nodes):
        leeway = np.array([0, 0.5 - _TOLERANCE, 0.5 + _TOLERANCE, 0])
        nodes[: len(chain)] = np.array(chain) + leeway
    return nodes


def transcript_posteriors(chains: Tensor, likelihoods: Tensor) -> tuple[Tensor, Tensor]:
    """As `loop_posteriors`, for each scene's `transcript_chain`. The total is not finite where no path fits."""
    states, first, end, needed = chains[:, None].unbind(3)
    steps = torch.arange(likelihoods.shape[1])[:, None]
    states = states.expand(-1, len(steps), -1)
    # Doubles, since the likeliest start of a path may lie very far above the one that can finish.
    heard = likelihoods.gather(2, states).double() * ((first <= steps) & (steps < end))
    through = needed.cumsum(2)
    moves = (through - needed <= through.mT).triu()  # staying, or passing over no node that must be heard
    ends = torch.stack((through == needed, through == through[..., -1:]))[:, :, 0]
    both_ways = torch.stack((moves, moves.mT)).double()
    return _posteriors(
        likelihoods, states, heard, lambda reached: (reached[:, :, None] @ both_ways)[:, :, 0], ends.double()
    )


def _posteriors(
    likelihoods: Tensor, states: Tensor, heard: Tensor, move: Callable[[Tensor], Tensor], ends: Tensor
) -> tuple[Tensor, Tensor]:
    forward, backward = _arrivals(torch.stack((heard, heard.flip(1))), move, ends)
    reached = forward * heard
    nodes = reached * backward.flip(1)
    totals = reached[:, :-1].sum(2).log().sum(1) + nodes[:, -1].sum(1).log()
    nodes = (nodes / nodes.sum(2, keepdim=True)).to(likelihoods.dtype)
    return torch.zeros_like(likelihoods).scatter_add_(2, states, nodes), totals + 0 * nodes.sum((1, 2))


def _arrivals(heard: Tensor, move: Callable[[Tensor], Tensor], ends: Tensor) -> Tensor:
    """The forward pass in both directions at once: each node's chance before a step is heard.

    `heard` and the result are (2, scenes, steps, nodes). `move` takes one step of that.
    """
    arrivals = [ends.expand_as(heard[:, :, 0])]
    for row in heard.unbind(2)[:-1]:
        reached = arrivals[-1] * row
        reached /= reached.sum(2, keepdim=True)
        arrivals.append(move(reached))
    return torch.stack(arrivals, 2)
