"""Forced alignment: the times of known words in a recording of any length, which may hold other talk too."""

import numpy as np

from mmf.audio import Source
from mmf.errors import DataError, naming
from mmf.hmm.search import Search, Trace
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon, split_words
from mmf.recognition.decoder import Decoder
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.results import Result

_FIRST_BEAM = 3  # times the usual one. It passes minutes of other talk, and is several times as fast as the wide one


def align(decoder: Decoder, source: Source, text: str, lexicon: Lexicon) -> Result:
    """The environment is that of the first piece with speech."""
    said = split_words(text)
    with naming(source.name):
        spelt = decoder.spell(WordGraph.sequence(said), lexicon, among_talk=True)
    traces, first, pieces = _searched(decoder, source, Search(spelt.graph, _FIRST_BEAM * spelt.beam))
    if said and pieces and not traces:  # as when the transcript has sentences that were never spoken
        traces, first, pieces = _searched(decoder, source, spelt.search(wide=True))
    if said and not traces:
        raise DataError(f"{source.name}: has too little speech for the {len(said)} words of its transcript")
    # Other talk nearby does not count against a word that is known to be there.
    spans = [span for trace in traces for span in trace.spans if span.label < len(spelt.words)]
    return first.result(decoder.words(Trace(0, spans), spelt, _joined(pieces)) if spans else [])


def _searched(decoder: Decoder, source: Source, search: Search) -> tuple[list[Trace], Evidence, list[ScoredFrames]]:
    """The best path, if there is speech and one fits; the first piece's environment; and what is kept of each piece."""
    first, spoken, pieces = Evidence(), False, list[ScoredFrames]()
    for evidence in decoder.weigh_long(source):
        if evidence.frames:
            search.advance(decoder.searchable(evidence.frames))
            first = first if pieces else evidence._replace(frames=None)
            spoken = spoken or decoder.has_speech(evidence.frames)
            pieces.append(decoder.kept(evidence.frames))
    return search.finished() if spoken else [], first, pieces


def _joined(pieces: list[ScoredFrames]) -> ScoredFrames:
    if len(pieces) == 1:
        return pieces[0]
    starts = np.concatenate([piece.starts for piece in pieces])
    return ScoredFrames(starts, pieces[0].hop, np.concatenate([piece.log_likelihoods for piece in pieces]))
