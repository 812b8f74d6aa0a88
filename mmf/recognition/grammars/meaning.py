"""The intent, slots and values of a parsed sentence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from mmf.recognition.grammars.automaton import Span
from mmf.recognition.grammars.built_in import number_value

_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(,[0-9]{3}){1,5})")


@dataclass(frozen=True)
class Meaning:
    intent: str | None = None  # the public rule that matched
    slots: dict[str, str] = field(default_factory=dict)  # each tag's words, or the value that it gives
    values: dict[str, int | str] = field(default_factory=dict)  # a slot's number, or its run of digits and letters
    in_slots: tuple[int, ...] = field(default=(), compare=False, repr=False)  # the places of the words behind both


def meaning_of(words: Sequence[str], spans: Sequence[Span]) -> Meaning:
    """A built-in rule outside any tag gives a value under its own name."""
    by_slot: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.mark.kind == "slot" and (span.end > span.start or span.mark.value is not None):
            same = by_slot[span.mark.name]
            if same and same[-1].end == same[-1].start:  # a default, set over no words
                same.pop()
            if not same or same[-1].end <= span.start < span.end:
                same.append(span)
    slots = {name: " ".join(_text(words, span) for span in same) for name, same in by_slot.items()}

    counted: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.mark.kind in ("built-in", "repeated built-in"):
            around = [name for name, same in by_slot.items() if any(_holds(each, span) for each in same)]
            for name in around or [span.mark.name]:
                counted[name].append(span)
    values: dict[str, int | str]
    values = {name: int(text.replace(",", "")) for name, text in slots.items() if _NUMERAL.fullmatch(text)}
    values |= {name: _value(words, each) for name, each in counted.items()}
    places = {place for span in spans if span.mark.kind != "rule" for place in range(span.start, span.end)}
    return Meaning(spans[0].mark.name, slots, values, tuple(sorted(places)))


def _text(words: Sequence[str], span: Span) -> str:
    return " ".join(words[span.start : span.end]) if span.mark.value is None else span.mark.value


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _value(words: Sequence[str], spans: list[Span]) -> int | str:
    """A run is a string even when it is one digit long, and keeps its leading zeros."""
    values = [words[start] if mark.name == "letter" else number_value(words[start:end]) for mark, start, end in spans]
    return values[0] if len(values) == 1 and spans[0].mark.kind == "built-in" else "".join(map(str, values))
