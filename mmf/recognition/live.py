"""Recognition of a stream: find each utterance as it ends, then select, adapt and decode for it alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import to_mono
from mmf.audio.stream import StreamBuffer
from mmf.errors import SettingError
from mmf.frontend import Environment
from mmf.recognition.confidence import credible
from mmf.recognition.grammars import LONGEST_UTTERANCE, Grammar
from mmf.recognition.recognizer import Recognizer, Result
from mmf.recognition.spotting import Spotter, utterances
from mmf.recognition.words import Word, confidences, texts
from mmf.snr import load_estimator
from mmf.units import Hertz, Samples, Seconds

PAUSE: Seconds = 0.35
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5
_PATIENCE: Seconds = 1.5  # the pause while a grammar awaits more words
_LIVE_STEP, _FILE_STEP, _LEAST_STEP = 0.3, 7, 0.05  # seconds between looks at the audio
_ONSET_WAIT: Seconds = 0.3  # how much longer a sound that may become a word holds an utterance open
_KEPT: Seconds = 1  # of audio with no words, in which one may yet turn out to have begun
_BACKGROUND: Seconds = 0.4  # heard on each side of an utterance
_MARGIN: Seconds = 0.2  # how far Gaussians may search beyond the network's words: they find words in any noise
_NETWORK_LEAD: Seconds = 0.55  # the network gains from more before it; Gaussians suffer if the noise changed there
_DECAY: Seconds = 0.1  # a word's dying end, left alone in quiet, would pass for another word
_LONGEST_FREE: Seconds = 15  # speech without a pause is cut at this length
_LIKELY = 0.75
_HESITATION: Seconds = 1  # doubtful words this near to sure ones are speech too


@dataclass(frozen=True)
class LiveResult(Result):
    """Times count from the stream's start. A partial result is a first guess, with no environment and no grammar."""

    final: bool = True
    decided_at: Seconds = 0


class Listener:
    """One stream, from `Recognizer.listen`. It looks at the audio at moments that the audio alone decides."""

    def __init__(
        self,
        recognizer: Recognizer,
        sample_rate: Hertz,
        channels: int = 1,
        grammar: Grammar | None = None,
        pause: Seconds = PAUSE,
        *,
        prompt: bool = True,
    ) -> None:
        """Unless `prompt`, it looks less often and so works faster, as suits a file."""
        if not _SHORTEST_PAUSE <= pause <= _LONGEST_PAUSE:
            raise SettingError(f"the pause must lie between {_SHORTEST_PAUSE} and {_LONGEST_PAUSE} s, got {pause}")
        recognizer.check(grammar)
        self._recognizer, self._spotter = recognizer, Spotter(recognizer.database)
        self._grammar, self._pause, self._prompt = grammar, pause, prompt
        self._step = _LIVE_STEP if prompt else _FILE_STEP
        self._restart(StreamBuffer(sample_rate, channels))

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
        self._restart(StreamBuffer(self._audio.sample_rate, self._audio.channels))
        return results

    def follow(self, chunks: Iterable[ArrayLike | bytes]) -> Iterator[LiveResult]:
        """Process each chunk as it comes, then flush."""
        for chunk in chunks:
            yield from self.process(chunk)
        yield from self.flush()

    def _restart(self, audio: StreamBuffer) -> None:
        self._audio, self._due = audio, self._step
        self._guess: tuple[str, ...] = ()
        self._last_heard: Seconds = -np.inf  # the end of the last utterance that stood by itself
        self._pause_end: Seconds = 0  # of the pause that ended the last utterance

    def _look(self, now: Seconds, *, ended: bool) -> list[LiveResult]:
        """Settle the utterances that have ended by `now`, and decide when to look again."""
        audio, results = self._audio, []
        words, onset = self._spotter(to_mono(audio.between(audio.start, now)), audio.sample_rate, audio.start)
        # Cut off by digital silence, the scrap of background after an utterance would look like a trimmed word.
        words = [word for word in words if word.confidence is not None or word.end > self._pause_end]
        found = list(utterances(words, self._pause_after))
        self._due, unfinished = now + self._step, []
        if found and not ended and (wait := self._wait(found[-1], now, onset)):
            unfinished = found.pop()
            if self._prompt:
                self._due = now + min(max(wait, _LEAST_STEP), self._step)
        if unfinished and now - unfinished[0].start > (LONGEST_UTTERANCE if self._grammar else _LONGEST_FREE):
            cut = _widest_gap(unfinished)
            found, unfinished = [*found, unfinished[:cut]], unfinished[cut:]
        for spoken, following in pairwise([*found, unfinished]):
            results += self._settle(spoken, following[0].start if following else now, now)
        audio.drop_before((unfinished[0].start if unfinished else now) - _KEPT)
        return results + self._revise_guess(unfinished, now)

    def _wait(self, words: Sequence[Word], now: Seconds, onset: bool) -> Seconds:
        """How long it is, at least, until these words can be taken to have ended."""
        left = round(words[-1].end + self._pause_after(words) - now, 6)
        if left > 0:
            return left
        return 2 * _LEAST_STEP if onset and -left < _ONSET_WAIT else 0

    def _pause_after(self, words: Sequence[Word]) -> Seconds:
        grammar, said = self._grammar, texts(words)
        awaits_more = grammar and grammar.begins_with(said) and not grammar.allows(said)
        if awaits_more:
            return max(self._pause, _PATIENCE)
        return max(self._pause, _HESITATION) if self._lacks_support(words) else self._pause

    def _lacks_support(self, words: Sequence[Word]) -> bool:
        """Whether they would be dropped if they ended here, so that it costs nothing to wait for more."""
        return words[0].confidence is not None and max(confidences(words)) < _LIKELY and not self._continues(words)

    def _continues(self, words: Sequence[Word]) -> bool:
        return words[0].start - self._last_heard < _HESITATION

    def _settle(self, spoken: Sequence[Word], limit: Seconds, now: Seconds) -> list[LiveResult]:
        """Recognise the audio around spotted words, which must not reach past `limit`, and forget it."""
        audio, first, last = self._audio, spoken[0].start, spoken[-1].end
        neural = self._recognizer.neural
        start = max(first - (_NETWORK_LEAD if neural else _BACKGROUND), audio.start)
        end = min(last + _BACKGROUND, limit)
        samples = to_mono(audio.between(start, end))
        evidence = self._recognizer.weigh(samples, audio.sample_rate)
        bounded = not neural and not self._grammar and spoken[0].confidence is not None
        within = (first - _MARGIN, last + _MARGIN) if bounded else None
        result = self._recognizer.interpret(evidence, self._grammar, start, within)
        if self._is_speech(spoken, result, samples):
            self._last_heard = last
        elif not self._continues(spoken):
            result = replace(result, words=(), match=None)
        audio.drop_before(min(max([last + _DECAY, *(word.end for word in result.words)]), limit))
        guessed, self._guess, self._pause_end = self._guess, (), min(last + self._pause, limit)
        return (
            [LiveResult(**vars(result), decided_at=round(now, 3))] if result.words or result.rejected or guessed else []
        )

    def _is_speech(self, spoken: Sequence[Word], result: Result, samples: Samples) -> bool:
        """A stream has far more noise than speech, so its words need more support than a recording's."""
        if spoken[0].confidence is None:  # with no network to ask, the SNR estimator's verdict serves
            return load_estimator("default").estimate([samples], self._audio.sample_rate).snr_db is not None
        chances = confidences(spoken)
        judged = bool(result.words) and self._recognizer.neural
        return max(chances) >= _LIKELY and (judged or credible(chances, result.environment.snr_db))

    def _revise_guess(self, words: Sequence[Word], now: Seconds) -> list[LiveResult]:
        """A guess that comes to nothing is withdrawn by a final result with no words."""
        if not self._prompt or texts(words) == self._guess:
            return []
        self._guess = texts(words)
        return [LiveResult(tuple(words), Environment(), None, final=not words, decided_at=round(now, 3))]


def _widest_gap(words: Sequence[Word]) -> int:
    """The index of the word after it, in the later half."""
    gaps = [later.start - earlier.end for earlier, later in pairwise(words)][len(words) // 2 :]
    return len(words) // 2 + 1 + int(np.argmax(gaps)) if gaps else len(words)
