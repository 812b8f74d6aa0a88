"""Follows one channel of a stream. The speech network hears each step once, and tells where utterances lie."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from mmf.audio.stream import StreamBuffer
from mmf.database.speech_network import LOOK_AHEAD, NetworkStream, Steps
from mmf.errors import SettingError
from mmf.features.views import STEP
from mmf.hmm.phones import SILENCE
from mmf.hmm.search import Search
from mmf.recognition.decoder import Decoder
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.grammars import LONGEST_UTTERANCE
from mmf.recognition.matching import Matcher
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import LiveResult, Result, Word, texts
from mmf.units import Floats, Hertz, Samples, Seconds

PAUSE: Seconds = 0.35
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5
_PATIENCE: Seconds = 1.5  # the pause while a grammar awaits more words
_SPEECH_LOOK, _FILE_LOOK = 0.3, 12  # seconds between looks at the audio
_QUIET_LOOK: Seconds = 0.48  # no word and its pause fit in less
_LEAD_IN = 5  # steps before an utterance that are searched with it
_BACKGROUND: Seconds = 0.4  # on each side of an utterance, from which its environment is judged
_MARGIN: Seconds = 0.2  # how far a Gaussian word's middle may lie from the network's words
_LONGEST_FREE: Seconds = 15  # speech without a pause is cut at this length
_LEAST_SOUND = 5  # nats by which phones must beat silence
_LEAST_STRANGE_SOUND = 2.5  # for a borrowed network, which never heard such words

Settled: TypeAlias = tuple[tuple[Seconds, Seconds], LiveResult]  # an utterance's start and end, and its result


@dataclass(frozen=True)
class StreamSettings:
    sample_rate: Hertz
    channels: int = 1
    pause: Seconds = PAUSE
    alternatives: int = 0
    describe: bool = True
    partial: bool = True
    whole: bool = False  # for a file: it looks less often, and describes an utterance only if it is the wordiest yet

    def __post_init__(self) -> None:
        if not _SHORTEST_PAUSE <= self.pause <= _LONGEST_PAUSE:
            raise SettingError(f"the pause must lie between {_SHORTEST_PAUSE} and {_LONGEST_PAUSE} s, got {self.pause}")


class Follower:
    def __init__(
        self,
        decoder: Decoder,
        spotter: PhoneDecoder,
        matcher: Matcher | None,
        settings: StreamSettings,
        audio: StreamBuffer,
        channel: int,
    ) -> None:
        self._decoder, self._spotter, self._matcher, self._settings = decoder, spotter, matcher, settings
        self._audio, self.channel = audio, channel
        self._spelt = matcher.spelt if matcher and decoder is spotter else spotter.loop
        self._knows_words = decoder.database.network is not None  # or else the spotter only tells speech from silence
        self._longest = round((LONGEST_UTTERANCE if matcher else _LONGEST_FREE) / STEP)
        self._stream = NetworkStream(spotter.network, audio.sample_rate)
        self._now: Seconds = 0
        self.due: Seconds = _FILE_LOOK if settings.whole else _QUIET_LOOK  # when it wants to look again
        self._scores: list[Floats] = []  # of the steps from `_first` to `_step`
        self._first = self._step = self._quiet = self._most_words = 0
        self._search: Search | None = None  # while an utterance is open
        self._patient = False
        self._guess: tuple[str, ...] = ()
        self._guessed_path: list[int] = []

    @property
    def needed_from(self) -> Seconds:
        return self._first * STEP - _BACKGROUND

    def is_open_before(self, time: Seconds) -> bool:
        return self._search is not None and self._first * STEP < time

    def look(self, now: Seconds, *, ended: bool) -> list[Settled]:
        """Settle the utterances that have ended by `now`."""
        before, self._now, settled = self._now, now, []
        steps = self._stream.push(self._samples(before, now), last=ended)
        self._scores.append(steps.scores)
        for speaking, foreseen in zip(steps.speaking.tolist(), steps.foreseen.tolist(), strict=True):
            self._step += 1
            self._quiet, self._patient = (0, False) if speaking else (self._quiet + 1, self._patient)
            if self._search is None:
                if speaking:
                    self._forget(self._step - _LEAD_IN)
                    self._search = self._spelt.search()
            elif self._quiet and self._quiet >= self._pause_steps(foreseen) and not self._awaits_more():
                settled.append(self._settle(self._step))
            elif self._step - self._first >= self._longest:
                settled.append(self._settle(self._cut()))
        if self._search is None:
            self._forget(self._step - _LEAD_IN)
        elif ended:
            settled.append(self._settle(self._step))
        self.due = now + self._wait(steps)
        return settled

    def new_guess(self) -> LiveResult | None:
        """The open utterance's words so far, if they have changed."""
        if self._search is None:
            return None
        if self._knows_words:  # judging words takes as long as hearing them, so that waits for the path to change
            path = [span.label for span in self._caught_up(self._step).leading().spans]
            if path == self._guessed_path:
                return None
            self._guessed_path = path
        if not (words := self._words_so_far()) or texts(words) == self._guess:
            return None
        self._guess = texts(words)
        return LiveResult(tuple(words), final=False, decided_at=round(self._now, 3))

    def _wait(self, steps: Steps) -> Seconds:
        """Until an utterance could next end."""
        if self._settings.whole:
            return _FILE_LOOK
        foreseen = len(steps.foreseen) and steps.foreseen[-1]
        if self._search is None:
            return _SPEECH_LOOK if foreseen or self._settings.pause < PAUSE else _QUIET_LOOK
        if foreseen and not self._quiet:
            return _SPEECH_LOOK
        return min(_SPEECH_LOOK, max(self._pause_steps(False) - self._quiet, 2) * STEP)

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
        frames, trace = self._frames(self._step), self._caught_up(self._step).leading()
        if self._spelt is self._spotter.loop:
            return self._spotter.likely_words(trace, frames)
        return self._spotter.words(trace, self._spelt, frames) if trace.score > 0 else []

    def _cut(self) -> int:
        """Where a word ends, a little way back, so that what follows is heard whole."""
        ends = [self._first + span.end for span in self._caught_up(self._step).leading().spans]
        back = self._step - self._longest // 15
        return max((end for end in ends if back - self._longest // 3 < end <= back), default=self._step)

    def _settle(self, end: int) -> Settled:
        """Recognise the steps up to `end`, and forget them."""
        if end < self._step:
            self._search = self._spelt.search()
        frames, search = self._frames(end), self._caught_up(end)
        recognise = self._by_network if self._decoder is self._spotter else self._by_whole_words
        result = recognise(frames, search)
        if result.rejected and not _holds_speech(frames):
            result = Result(())
        self._guess, self._guessed_path, self._patient = (), [], False
        self._forget(end)
        self._search = self._spelt.search() if end < self._step else None
        return frames.times(0, len(frames)), LiveResult(**vars(result), decided_at=round(self._now, 3))

    def _by_network(self, frames: ScoredFrames, search: Search) -> Result:
        if self._matcher:
            result = self._matcher(Evidence(frames=frames), self._settings.alternatives, search)
        else:
            result = Result(tuple(self._spotted(frames, search)))
        wanted = len(result.words) > self._most_words or (result.rejected and _holds_speech(frames))
        if not (self._settings.describe and wanted):
            return result
        self._most_words = len(result.words) if self._settings.whole else 0
        first, last = frames.times(0, len(frames))
        samples = self._samples(first - _BACKGROUND, last + _BACKGROUND)
        evidence = self._spotter.described(frames, samples, self._audio.sample_rate)
        return replace(result, environment=evidence.environment, model_set=evidence.model_set)

    def _by_whole_words(self, frames: ScoredFrames, search: Search) -> Result:
        """Gaussians find words in any noise, so they count only near what the network heard."""
        first, last = frames.times(0, len(frames))
        spotted = self._spotted(frames, search) if self._knows_words else []
        least = _LEAST_SOUND if self._knows_words else _LEAST_STRANGE_SOUND
        if not (spotted or (_holds_speech(frames, least) and (self._matcher or not self._knows_words))):
            return Result(())
        evidence = self._weigh(first, last)
        if self._matcher:
            return self._matcher(evidence, self._settings.alternatives)
        if spotted:
            first, last = max(spotted[0].start - _MARGIN, first), min(spotted[-1].end + _MARGIN, last)
        return evidence.result(word for word in self._decoder.free_words(evidence) if first <= word.middle < last)

    def _spotted(self, frames: ScoredFrames, search: Search) -> list[Word]:
        traces = search.finished()
        return self._spotter.likely_words(traces[0], frames) if traces else []

    def _weigh(self, first: Seconds, last: Seconds) -> Evidence:
        start = max(first + _LEAD_IN * STEP - _BACKGROUND, 0)
        samples = self._samples(start, last + _BACKGROUND - STEP * self._quiet)
        return self._decoder.weigh(samples, self._audio.sample_rate, start)

    def _samples(self, start: Seconds, end: Seconds) -> Samples:
        """None past the present look, so that results do not depend on the size of a chunk."""
        return np.ascontiguousarray(self._audio.between(start, min(end, self._now))[:, self.channel])

    def _frames(self, end: int) -> ScoredFrames:
        return ScoredFrames.of_steps(self._held()[: end - self._first], self._first)

    def _caught_up(self, end: int) -> Search:
        search = self._search or self._spelt.search()
        if search.frames < end - self._first:
            search.advance(self._held()[search.frames : end - self._first])
        return search

    def _forget(self, step: int) -> None:
        if step > self._first:
            self._scores, self._first = [self._held()[step - self._first :]], step

    def _held(self) -> Floats:
        if len(self._scores) > 1:
            self._scores = [np.concatenate(self._scores)]
        return self._scores[0]


def _holds_speech(frames: ScoredFrames, least: float = _LEAST_SOUND) -> bool:
    """A click or a breath that the network briefly doubts is no utterance, and is not reported as a rejected one."""
    return bool(frames.log_likelihoods[:, SILENCE].sum() < -least)
