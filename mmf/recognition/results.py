"""What recognition gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from mmf.database import Condition
from mmf.frontend import Environment
from mmf.units import Seconds


class _Timed(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float | None = None  # the chance that it is right; only `best` gives one


class Word(_Timed):
    """A named tuple of `text`, `start`, `end` and `confidence`. `channel` stands apart, so that it unpacks as four."""

    channel: int = 0

    @property
    def middle(self) -> Seconds:
        return (self.start + self.end) / 2

    def on_channel(self, channel: int) -> "Word":
        word = Word(*self)
        word.channel = channel
        return word


@dataclass(frozen=True)
class Hypothesis:
    words: tuple[Word, ...]
    match: float | None = None  # under a grammar, the chance that this is what was said
    intent: str | None = None  # the JSGF rule that matched
    slots: dict[str, str] = field(default_factory=dict, hash=False)
    values: dict[str, int | str] = field(default_factory=dict, hash=False)  # of the slots that hold numbers or letters

    @property
    def text(self) -> str:
        return " ".join(texts(self.words))


@dataclass(frozen=True, kw_only=True)
class Result(Hypothesis):
    """Below a grammar's threshold there are no words. Of several utterances, the wordiest gives the environment."""

    environment: Environment = field(default_factory=Environment)
    model_set: Condition | None = None
    alternatives: tuple[Hypothesis, ...] = ()  # the next best, if asked for; of a rejected result, the best too

    def on_channel(self, channel: int) -> Self:
        """For audio that was cut from this channel of a recording."""
        return replace(self, words=tuple(word.on_channel(channel) for word in self.words)) if channel else self

    @property
    def rejected(self) -> bool:
        return self.match is not None and not self.words


@dataclass(frozen=True, kw_only=True)
class LiveResult(Result):
    """Times count from the stream's start. A partial result is a first guess, with no environment and no match."""

    final: bool = True
    decided_at: Seconds = 0


def texts(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.text for word in words)
