"""Recognition of a stream. Each channel is followed apart, and a sound that several of them hold is given once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from numpy.typing import ArrayLike

from mmf.audio.channels import distinct_channels
from mmf.audio.source import AudioArray
from mmf.audio.stream import StreamBuffer
from mmf.recognition.decoder import Decoder
from mmf.recognition.matching import Matcher
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import LiveResult
from mmf.recognition.utterances import Follower, StreamSettings
from mmf.units import Seconds


class Listener:
    """One stream, from `Recognizer.listen`. It looks at the audio at moments that the audio alone decides.

    `spotter` finds the utterances, and is `decoder` too unless that has whole-word models.
    """

    def __init__(
        self, decoder: Decoder, spotter: PhoneDecoder, matcher: Matcher | None, settings: StreamSettings
    ) -> None:
        self._models, self._settings = (decoder, spotter, matcher), settings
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
        self._audio = audio = StreamBuffer(self._settings.sample_rate, self._settings.channels)
        self._followers = [Follower(*self._models, self._settings, audio, number) for number in range(audio.channels)]
        self._due = self._followers[0].due
        self._given_until = [0.0] * audio.channels  # the end of each channel's last result
        self._guessing: int | None = None  # the channel whose guess stands

    def _look(self, now: Seconds, *, ended: bool) -> list[LiveResult]:
        followers, results = self._followers, []
        settled = [(span, each.channel, result) for each in followers for span, result in each.look(now, ended=ended)]
        for index, ((start, end), channel, result) in enumerate(settled):
            coming = {number for (later, _), number, _ in settled[index + 1 :] if later < end}
            coming |= {each.channel for each in followers if each.is_open_before(end)}
            if (result.words or result.rejected) and not self._is_echo(channel, start, end, coming):
                results.append(result.on_channel(channel))
                self._given_until[channel] = end
            elif self._guessing == channel:
                results.append(replace(result, words=(), match=None, alternatives=()))  # withdraws the guess
            if self._guessing == channel:
                self._guessing = None
        for each in followers if self._settings.partial else ():
            if self._guessing in (None, each.channel) and (guess := each.new_guess()):
                results.append(guess.on_channel(each.channel))
                self._guessing = each.channel
        self._due = min(each.due for each in followers)
        self._audio.drop_before(min(each.needed_from for each in followers))
        return results

    def _is_echo(self, channel: int, start: Seconds, end: Seconds, coming: set[int]) -> bool:
        """Whether another channel has given the same sound, or holds it more clearly and is about to."""
        given = {other for other, until in enumerate(self._given_until) if until > start}
        for other in (given | coming) - {channel}:
            pair = sorted((channel, other))
            both = AudioArray(self._audio.between(start, end)[:, pair], self._audio.sample_rate)
            distinct = [pair[number] for number, _ in distinct_channels(both)]
            if distinct == [other] or (distinct == [channel] and other in given):
                return True
        return False
