"""Forced alignment: the times of known words, a piece of the recording at a time."""

from collections.abc import Sequence
from itertools import accumulate, takewhile

from mmf.audio import Source
from mmf.audio.pieces import at_least_shortest, split_at_pauses
from mmf.errors import DataError, naming
from mmf.frontend import Environment
from mmf.hmm import viterbi, word_sequence
from mmf.lexicon.words import split_words
from mmf.recognition.grammars import check_known
from mmf.recognition.recognizer import Evidence, Recognizer, Result
from mmf.recognition.words import ScoredFrames, Word
from mmf.units import Seconds

_OVERLAP: Seconds = 8  # the words in this much of a piece's end wait for the next piece


def align(recognizer: Recognizer, source: Source, text: str) -> Result:
    """The environment is that of the first piece with speech."""
    said, rate = split_words(text), source.sample_rate
    with naming(source.name):
        check_known(said, recognizer.database.words)
    words: list[Word] = []
    held: ScoredFrames | None = None
    first = Evidence(Environment(), None)
    for start, samples in split_at_pauses(at_least_shortest(source), rate):
        evidence = recognizer.weigh(samples, rate)
        if (frames := evidence.frames(start)) is None:
            continue
        if held is None:
            first = evidence
        elif held and len(held) * held.hop > _OVERLAP:
            found = _times(recognizer, held, said[len(words) : len(words) + len(held)], whole=False)
            horizon = float(held.starts[-round(_OVERLAP / held.hop)])
            settled = [word for word in found if word.end <= horizon]
            words += settled
            held = held.between(min([horizon, *(word.start for word in found[len(settled) :])]))
        held = frames if held is None else held.followed_by(frames)
    if held and len(words) < len(said):
        words += _times(recognizer, held, said[len(words) :], whole=True)
    if len(words) < len(said):
        raise DataError(f"{source.name}: has too little speech for the {len(said)} words of its transcript")
    return Result(tuple(words), first.environment, first.model_set)


def _times(recognizer: Recognizer, frames: ScoredFrames, said: Sequence[str], *, whole: bool) -> list[Word]:
    """Of all the words, or none if they cannot fit; unless `whole`, of as many as the frames seem to hold."""
    topology = recognizer.database.multi_style.topology
    needed = accumulate(len(topology.word_states[word]) for word in said)  # a frame for each state
    room = len(list(takewhile(lambda count: count <= len(frames), needed)))
    if whole and room < len(said):
        return []
    network = word_sequence(topology, [[word] for word in said[:room]], None if whole else 0)
    weights = network.weights(recognizer.transitions(None), recognizer.insertion_penalty)
    return frames.words(viterbi(network, weights, frames.log_likelihoods), topology)
