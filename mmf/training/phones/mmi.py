"""Lattice-free MMI: the states' posteriors given the transcript, and given any string of phones.

A phone's first half takes one step or more, and its second half may be skipped. Moves cost nothing, so the network's
outputs are log-likelihoods that need no priors and no transitions.
"""

from typing import NamedTuple

import numpy as np

from mmf.hmm.any_phones import PAUSE_CHANCE
from mmf.hmm.phones import CONTEXTS, EDGE, KINDS, SILENCE
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Integers

_TOLERANCE = 1.6  # in steps, by which a half may stray from where the Gaussians put it
_SHORT_PHONE, _SHORT_PAUSE = 2.2, 4  # in steps: these need no second half, and no silence


class PhoneLoop(NamedTuple):
    """Emitting nodes come first, then junctions. The last two are a word's end, where it starts, and its start."""

    states: Integers
    sources: Integers
    targets: Integers  # sorted
    probabilities: Floats


def phone_loop(half_states: Integers, bigram: Floats) -> PhoneLoop:
    """`half_states` is (phones, 2, contexts). `bigram[p, q]` is the chance of q after p, and either may be `EDGE`."""
    nodes = np.arange(half_states.size).reshape(half_states.shape)
    pause = half_states.size
    middles = pause + 1 + np.arange(EDGE)
    exits = middles[-1] + 1 + np.arange(EDGE * CONTEXTS).reshape(EDGE, CONTEXTS)
    word_end, word_start = exits[-1, -1] + 1, exits[-1, -1] + 2
    arcs = [(node, node, 1.0) for node in range(pause + 1)]
    arcs += [(word_end, pause, PAUSE_CHANCE), (pause, word_start, 1), (word_end, word_start, 1 - PAUSE_CHANCE)]
    for phone in range(EDGE):
        for kind in range(CONTEXTS):
            second, leaving, middle = nodes[phone, 1, kind], exits[phone, kind], middles[phone]
            arcs += [
                (nodes[phone, 0, kind], middle, 1),
                (middle, second, 1),
                (second, leaving, 1),
                (middle, leaving, 1),
            ]
        arcs += [
            (exits[phone, KINDS[other]], nodes[other, 0, KINDS[phone]], bigram[phone, other]) for other in range(EDGE)
        ]
        arcs += [
            (exits[phone, -1], word_end, bigram[phone, EDGE]),
            (word_start, nodes[phone, 0, -1], bigram[EDGE, phone]),
        ]
    sources, targets, probabilities = zip(*sorted(arcs, key=lambda arc: arc[1]), strict=True)
    states = np.append(half_states.ravel(), SILENCE)
    return PhoneLoop(
        states, np.array(sources, np.uint32), np.array(targets, np.uint32), np.array(probabilities, np.float32)
    )


@compiled(fastmath=True)
def loop_posteriors(loop: PhoneLoop, likelihoods: Floats) -> tuple[Floats, Floats]:
    """`likelihoods` is (steps, states, scenes). Returns the posteriors in that shape, and each scene's log total."""
    states, sources, targets, probabilities = loop
    steps, _, scenes = likelihoods.shape
    count, nodes, split = len(states), targets[-1] + 1, np.searchsorted(targets, len(states))
    forward, scales = np.zeros((steps + 1, nodes, scenes), np.float32), np.zeros((steps, scenes), np.float32)
    forward[0, -2] = 1
    for step in range(steps + 1):
        row = forward[step]
        if step:
            _pass_on(forward[step - 1], row, sources[:split], targets[:split], probabilities[:split])
            heard, scale = likelihoods[step - 1], scales[step - 1]
            for node in range(count):
                for scene in range(scenes):
                    row[node, scene] *= heard[states[node], scene]
                    scale[scene] += row[node, scene]
            for scene in range(scenes):
                scale[scene] = 1 / scale[scene]
            for node in range(count):
                for scene in range(scenes):
                    row[node, scene] *= scale[scene]
        _pass_on(row, row, sources[split:], targets[split:], probabilities[split:])
    posteriors, backward = np.zeros_like(likelihoods), np.zeros((nodes, scenes), np.float32)
    backward[-1] = 1 / forward[-1, -1]
    for step in range(steps, 0, -1):
        _pass_on(backward, backward, targets[split:][::-1], sources[split:][::-1], probabilities[split:][::-1])
        row, heard, scale, out = forward[step], likelihoods[step - 1], scales[step - 1], posteriors[step - 1]
        for node in range(count):
            for scene in range(scenes):
                out[states[node], scene] += row[node, scene] * backward[node, scene]
                backward[node, scene] *= heard[states[node], scene] * scale[scene]
        later, backward = backward, np.zeros((nodes, scenes), np.float32)
        _pass_on(later, backward, targets[:split], sources[:split], probabilities[:split])
    return posteriors, np.log(forward[-1, -1]) - np.log(scales).sum(axis=0)


@compiled(fastmath=True)
def _pass_on(before: Floats, after: Floats, sources: Integers, targets: Integers, probabilities: Floats) -> None:
    for arc in range(len(sources)):
        source, target, probability = before[sources[arc]], after[targets[arc]], probabilities[arc]
        for scene in range(len(source)):
            target[scene] += source[scene] * probability


@compiled()
def transcript_posteriors(states: Integers, spans: Floats, likelihoods: Floats, posteriors: Floats) -> float:
    """Fill (steps, states) `posteriors`, and return the log total: −inf if no path fits.

    `states` and `spans` are (phones, 2): each phone's halves, and its start and end in steps.
    """
    steps, end = len(likelihoods), 0.0
    chain = []  # of state, start, end, and whether it may be skipped
    for phone in range(len(states) + 1):
        start = spans[phone, 0] if phone < len(states) else float(steps)
        if start > end or phone == 0 or phone == len(states):
            chain.append((SILENCE, end, start, start - end < _SHORT_PAUSE))
        if phone < len(states):
            end = spans[phone, 1]
            chain.append((states[phone, 0], start, (start + end) / 2, False))
            chain.append((states[phone, 1], (start + end) / 2, end, end - start < _SHORT_PHONE))
    count = len(chain)
    heard, forward, log_total = np.zeros((steps, count)), np.zeros((steps + 1, count + 1)), 0.0
    for node in range(count):
        state, start, end, _ = chain[node]
        for step in range(max(int(np.ceil(start - _TOLERANCE - 0.5)), 0), min(int(end + _TOLERANCE + 0.5), steps)):
            heard[step, node] = likelihoods[step, state]
    forward[0, 0] = 1  # column n + 1 is node n, and column 0 the start
    for step in range(steps):
        arriving = forward[step, 0]
        for node in range(count):
            forward[step + 1, node + 1] = (forward[step, node + 1] + arriving) * heard[step, node]
            arriving = forward[step, node + 1] + arriving * chain[node][3]
        total = forward[step + 1].sum()
        if not total > 0:
            return -np.inf
        forward[step + 1] /= total
        log_total += np.log(total)
    backward, leaving = np.zeros(count), 1.0
    for node in range(count - 1, -1, -1):
        backward[node], leaving = leaving, leaving * chain[node][3]
    for step in range(steps - 1, -1, -1):
        total = (forward[step + 1, 1:] * backward).sum()
        if not total > 0:
            return -np.inf
        if step == steps - 1:
            log_total += np.log(total)
        leaving = 0.0
        for node in range(count - 1, -1, -1):
            posteriors[step, chain[node][0]] += forward[step + 1, node + 1] * backward[node] / total
            staying = backward[node] / total * heard[step, node]
            backward[node], leaving = staying + leaving, staying + leaving * chain[node][3]
    return log_total
