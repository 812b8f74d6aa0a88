"""Mends the Gaussians' timings with the half-trained network, which goes astray far less often but is coarser."""

import numpy as np

from mmf.database.speech_network import NetworkStream, SpeechNetwork
from mmf.features.views import FRAMES_A_STEP
from mmf.hmm.phones import SILENCE, halves
from mmf.hmm.search import Search
from mmf.hmm.search_graph import Chain, Moves, spell_out
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon
from mmf.training.phones.alignment import TimedWord, Timing
from mmf.units import Samples

_BEAM = 150
_LEEWAY = 4  # frames by which the Gaussians may differ from the network and still be believed


def realign(network: SpeechNetwork, samples: Samples, timing: Timing) -> Timing:
    """Each phone is a word of the graph, so that the search times it."""
    variants = Lexicon().pronounce_all(word.text for word in timing.words)
    arcs, chains, owners, nodes = [], [Chain(0, (SILENCE,))], [(-1, "")], len(timing.words) - 1
    for index, word in enumerate(timing.words):
        for phones in variants[word.text].variants:
            path = [index, *range(nodes + 1, nodes + len(phones)), -1 if index + 1 == len(timing.words) else index + 1]
            nodes += len(phones) - 1
            for position, states in enumerate(network.half_states.ravel()[halves(phones)].tolist()):
                arcs.append((path[position], path[position + 1], len(chains)))
                chains.append(Chain(len(chains), tuple(states)))
                owners.append((index, phones[position]))
    arcs += [(node, node, 0) for node in (*range(len(timing.words)), -1)]
    sources, targets, labels = np.array(arcs).T
    count = nodes + 2  # the end comes last
    graph = WordGraph(("",) * len(chains), count, sources % count, targets % count, labels, labels * 0.0)
    free = np.zeros(network.other)
    spelt = spell_out(
        graph, chains, [], Moves(free, free, np.isin(np.arange(network.other), network.half_states[:, 1]))
    )
    traces = Search(spelt, _BEAM).advance(NetworkStream(network).push(samples, last=True).scores).finished()
    if not traces or not timing.words:
        return Timing([], np.inf)
    words, spans = [], [span for span in traces[0].spans if span.label]
    for index, word in enumerate(timing.words):
        own = [span for span in spans if owners[span.label][0] == index]
        phones = tuple(owners[span.label][1] for span in own)
        edges = FRAMES_A_STEP * np.array([*(span.start for span in own), own[-1].end])
        earlier = (
            word.edges if phones == word.phones else np.interp(edges, edges[[0, -1]], (word.edges[0], word.edges[-1]))
        )
        edges = np.minimum(np.clip(earlier, edges - _LEEWAY, edges + _LEEWAY), len(samples) // 160 - 1)
        words.append(TimedWord(word.text, phones if word.phones else (), tuple(edges.astype(int).tolist())))
    return Timing(words, -traces[0].score / sum(span.end - span.start for span in spans))
