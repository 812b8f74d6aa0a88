"""Recognition of a stream. The speech network hears each step once, and tells where the utterances begin and end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import to_mono
from mmf.audio.stream import StreamBuffer
from mmf.database.speech_network import LOOK_AHEAD, NetworkStream
from mmf.errors import SettingError
from mmf.features.views import STEP
from mmf.hmm.phones import SILENCE
from mmf.hmm.search import Search, Trace
from mmf.recognition.decoder import Decoder, SpeltGraph
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.grammars import LONGEST_UTTERANCE
from mmf.recognition.matching import Matcher
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import Result, Word, texts
from mmf.units import Floats, Hertz, Seconds

PAUSE: Seconds = 0.35
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5
_PATIENCE: Seconds = 1.5  # the pause while a grammar awaits more words
_LIVE_LOOK, _FILE_LOOK = 0.3, 12  # seconds between looks at the audio
_LEAD_IN = 5  # steps before an utterance that are searched with it
_BACKGROUND: Seconds = 0.4  # on each side of an utterance, from which its environment is judged
_MARGIN: Seconds = 0.2  # how far a Gaussian word's middle may lie from the network's words
_LONGEST_FREE: Seconds = 15  # speech without a pause is cut at this length
_LEAST_SOUND = 5  # nats by which phones must beat silence


@dataclass(frozen=True, kw_only=True)
class LiveResult(Result):
    """Times count from the stream's start. A partial result is a first guess, with no environment and no match."""

    final: bool = True
    decided_at: Seconds = 0


@dataclass(frozen=True)
class StreamSettings:
    sample_rate: Hertz
    channels: int = 1
    pause: Seconds = PAUSE
    alternatives: int = 0
    describe: bool = True
    prompt: bool = True  # or else it looks less often and so works faster, as suits a file

    def __post_init__(self) -> None:
        if not _SHORTEST_PAUSE <= self.pause <= _LONGEST_PAUSE:
            raise SettingError(f"the pause must lie between {_SHORTEST_PAUSE} and {_LONGEST_PAUSE} s, got {self.pause}")


class Listener:
    """One stream, from `Recognizer.listen`. It looks at the audio at moments that the audio alone decides.

    `spotter` finds the utterances, and is `decoder` too unless that has whole-word models.
    """

    def __init__(
        self, decoder: Decoder, spotter: PhoneDecoder, matcher: Matcher | None, settings: StreamSettings
    ) -> None:
        self._decoder, self._spotter, self._matcher, self._settings = decoder, spotter, matcher, settings
        self._spelt: SpeltGraph = matcher.spelt if matcher and decoder is spotter else spotter.loop
        self._knows_words = decoder.database.network is not None
        self._longest = round((LONGEST_UTTERANCE if matcher else _LONGEST_FREE) / STEP)
        self._restart()

    def process(self, chunk: ArrayLike | bytes) -> list[LiveResult]:
        """Take (samples,), (samples, channels) or bytes of 16-bit PCM, and return the new results, often none."""
        self._audio.append(chunk)
        results = []
        while self._due <= self._audio.end:
            results += self._look(self._due, ended=False)
        return results

    def flush(self) -> list[LiveResult]:
        """End the stream, and return the last results. The next chunk starts a new stream."""
        results = self._look(self._audio.end, ended=True)
        self._restart()
        return results

    def follow(self, chunks: Iterable[ArrayLike | bytes]) -> Iterator[LiveResult]:
        """Process each chunk as it comes, then flush."""
        for chunk in chunks:
            yield from self.process(chunk)
        yield from self.flush()

    def _restart(self) -> None:
        settings = self._settings
        self._audio = StreamBuffer(settings.sample_rate, settings.channels)
        self._stream = NetworkStream(self._spotter.network, self._audio.sample_rate)
        self._now: Seconds = 0
        self._due: Seconds = _LIVE_LOOK if settings.prompt else _FILE_LOOK
        self._scores: list[Floats] = []  # of the steps from `_first` to `_step`
        self._first = self._step = self._quiet = 0
        self._search: Search | None = None  # while an utterance is open
        self._patient = False
        self._guess: tuple[str, ...] = ()

    def _look(self, now: Seconds, *, ended: bool) -> list[LiveResult]:
        """Settle the utterances that have ended by `now`, and decide when to look again."""
        steps = self._stream.push(to_mono(self._audio.between(self._now, now)), last=ended)
        self._scores.append(steps.scores)
        self._now, results = now, []
        for speaking, foreseen in zip(steps.speaking.tolist(), steps.foreseen.tolist(), strict=True):
            self._step += 1
            self._quiet, self._patient = (0, False) if speaking else (self._quiet + 1, self._patient)
            if self._search is None:
                if speaking:
                    self._forget(self._step - _LEAD_IN)
                    self._search = self._spelt.search()
            elif self._quiet >= self._pause_steps(foreseen) and not self._awaits_more():
                results += self._settle(self._step)
            elif self._step - self._first >= self._longest:
                results += self._settle(self._cut())
        if self._search is None:
            self._forget(self._step - _LEAD_IN)
        elif ended:
            results += self._settle(self._step)
        wait = _LIVE_LOOK if self._settings.prompt else _FILE_LOOK
        if self._settings.prompt and self._search and not (steps.foreseen[-1:].any() and not self._quiet):
            wait = min(wait, max(self._pause_steps(False) - self._quiet, 2) * STEP)
        self._due = now + wait
        return results + self._revise_guess()

    def _pause_steps(self, foreseen: bool) -> int:
        """The look-ahead is part of the pause, when the network sees no speech there."""
        pause = max(self._settings.pause, _PATIENCE * self._patient)
        return max(round(pause / STEP) - LOOK_AHEAD * (not foreseen), 2)

    def _awaits_more(self) -> bool:
        """Whether the words so far are a good start of a sentence of the grammar. It is asked once in a pause."""
        if self._matcher is None or self._patient:
            return False
        said, grammar = texts(self._words_so_far()), self._matcher.grammar
        self._patient = bool(said) and grammar.begins_with(said) and not grammar.allows(said)
        return self._patient

    def _words_so_far(self) -> list[Word]:
        if not self._knows_words:
            return self._decoder.free_words(self._weigh(self._first * STEP, self._step * STEP))
        frames, search = self._frames(self._step), self._caught_up(self._step)
        if self._spelt is self._spotter.loop:
            return self._spotter.likely_words(search.leading(), frames)
        trace = search.leading()
        return self._spotter.words(trace, self._spelt, frames) if trace.score > 0 else []

    def _cut(self) -> int:
        """Where a word ends, a little way back, so that what follows is heard whole."""
        ends = [self._first + span.end for span in self._caught_up(self._step).leading().spans]
        back = self._step - self._longest // 15
        return max((end for end in ends if back - self._longest // 3 < end <= back), default=self._step)

    def _settle(self, end: int) -> list[LiveResult]:
        """Recognise the steps up to `end`, and forget them."""
        if end < self._step:
            self._search = self._spelt.search()
        frames, search = self._frames(end), self._caught_up(end)
        recognise = self._by_network if self._decoder is self._spotter else self._by_whole_words
        result, guessed, self._guess, self._patient = recognise(frames, search), self._guess, (), False
        self._forget(end)
        self._search = self._spelt.search() if end < self._step else None
        spoken = result.words or guessed or (result.rejected and _holds_speech(frames))
        return [LiveResult(**vars(result), decided_at=round(self._now, 3))] if spoken else []

    def _by_network(self, frames: ScoredFrames, search: Search) -> Result:
        evidence = Evidence(frames=frames)
        if self._matcher:
            result = self._matcher(evidence, self._settings.alternatives, search)
        else:
            result = Result(tuple(self._free_words(search.finished(), frames)))
        if self._settings.describe and (result.words or (result.rejected and _holds_speech(frames))):
            first, last = frames.times(0, len(frames))
            samples = to_mono(self._audio.between(first - _BACKGROUND, min(last + _BACKGROUND, self._now)))
            evidence = self._spotter.described(frames, samples, self._audio.sample_rate)
        return replace(result, environment=evidence.environment, model_set=evidence.model_set)

    def _by_whole_words(self, frames: ScoredFrames, search: Search) -> Result:
        first, last = frames.times(0, len(frames))
        spotted = self._free_words(search.finished(), frames) if self._knows_words else []
        if not (spotted or (_holds_speech(frames) and (self._matcher or not self._knows_words))):
            return Result(())
        evidence = self._weigh(first, last)
        if self._matcher:
            return self._matcher(evidence, self._settings.alternatives)
        first, last = (spotted[0].start - _MARGIN, spotted[-1].end + _MARGIN) if spotted else (first, last)
        first, last = max(first, float(frames.starts[0])), min(last, float(frames.starts[-1]) + STEP)
        return evidence.result(word for word in self._decoder.free_words(evidence) if first <= word.middle < last)

    def _free_words(self, traces: list[Trace], frames: ScoredFrames) -> list[Word]:
        return self._spotter.likely_words(traces[0], frames) if traces else []

    def _weigh(self, first: Seconds, last: Seconds) -> Evidence:
        start = max(first + _LEAD_IN * STEP - _BACKGROUND, self._audio.start)
        samples = to_mono(self._audio.between(start, min(last + _BACKGROUND - STEP * self._quiet, self._now)))
        return self._decoder.weigh(samples, self._audio.sample_rate, start)

    def _frames(self, end: int) -> ScoredFrames:
        if len(self._scores) > 1:
            self._scores = [np.concatenate(self._scores)]
        return ScoredFrames.of_steps(self._scores[0][: end - self._first], self._first)

    def _caught_up(self, end: int) -> Search:
        search = self._search or self._spelt.search()
        return search.advance(self._frames(end).log_likelihoods[search.frames :])

    def _forget(self, step: int) -> None:
        if step > self._first:
            self._frames(step)
            self._scores, self._first = [self._scores[0][step - self._first :]], step
            self._audio.drop_before(step * STEP - _BACKGROUND)

    def _revise_guess(self) -> list[LiveResult]:
        """A guess that comes to nothing is withdrawn by a final result with no words."""
        if not (self._settings.prompt and self._search):
            return []
        words = self._words_so_far()
        if not words or texts(words) == self._guess:
            return []
        self._guess = texts(words)
        return [LiveResult(tuple(words), final=False, decided_at=round(self._now, 3))]


def _holds_speech(frames: ScoredFrames) -> bool:
    """A click or a breath that the network briefly doubts is no utterance, and is not reported as a rejected one."""
    return bool(frames.log_likelihoods[:, SILENCE].sum() < -_LEAST_SOUND)
