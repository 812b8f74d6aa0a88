"""Writes rules out as one graph, whose empty arcs mark where rules and tags begin and end."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from mmf.errors import DataError
from mmf.hmm.shrinking import EMPTY, END, START, Arcs
from mmf.recognition.grammars.rules import (
    DEEPEST,
    MOST_ITEMS,
    Choice,
    Expansion,
    Option,
    Reference,
    Repeat,
    Rule,
    Series,
    Tagged,
    mistake,
)


class Mark(NamedTuple):
    kind: Literal["rule", "built-in", "repeated built-in", "slot"]
    name: str
    value: str | None = None


class Span(NamedTuple):
    mark: Mark
    start: int  # in words
    end: int


class _Place(NamedTuple):
    """Where an expansion stands."""

    entries: dict[str, int]  # the rules around it, with their first nodes
    last_in: int  # how many of those, from the innermost, it can end
    repeated: bool


_Task: TypeAlias = tuple[Expansion, int, int, _Place]  # to be put between two nodes


class Automaton:
    """Labels below `EMPTY` begin and end the marks. A node's arcs stand in the order of preference."""

    def __init__(self, rules: Mapping[str, Rule], built_in: Mapping[str, Rule]) -> None:
        if not (public := [name for name, rule in rules.items() if rule.public]):
            raise DataError("the grammar has no public rule: write `public` before the rules that may be said")
        self.arcs: Arcs = [[], []]
        self.words: dict[str, int] = {}
        self._marks: list[Mark] = []
        top = [Reference(name, rules[name].line) for name in public]
        _room_after(top, {**built_in, **rules}, set(), MOST_ITEMS)
        tasks: list[_Task] = [(each, START, END, _Place({}, 0, False)) for each in reversed(top)]
        while tasks:
            part, source, target, place = tasks.pop()
            if isinstance(part, tuple):
                self._add_words(part, source, target)
            elif isinstance(part, Reference):
                tasks += self._refer(part, source, target, place, rules, built_in)
            else:
                tasks += reversed(list(self._unfold(part, source, target, place)))

    def spans(self, words: Sequence[str]) -> list[Span] | None:
        """Of the cheapest parse, outermost first. Ties go to the earlier alternative and the longer option."""
        labels = [self.words.get(word) for word in words] + [None]
        queue: list[tuple[float, tuple[int, ...], int, int]] = [(0.0, (), 0, START)]
        seen = set()
        while queue:
            paid, turns, position, node = heapq.heappop(queue)
            if (position, node) == (len(words), END):
                return self._spans_along(turns)
            if (position, node) not in seen:
                seen.add((position, node))
                for turn, (label, target, cost) in enumerate(self.arcs[node]):
                    if label < 0 or label == labels[position]:
                        heapq.heappush(queue, (paid + cost, (*turns, turn), position + (label >= 0), target))
        return None

    def _spans_along(self, turns: tuple[int, ...]) -> list[Span]:
        spans: list[Span] = []
        unfinished: list[tuple[int, int]] = []  # marks, and their places in `spans`
        node, position = START, 0
        for turn in turns:
            label, node, _ = self.arcs[node][turn]
            position += label >= 0
            mark, ends = divmod(EMPTY - 1 - label, 2)
            if label < EMPTY and not ends:
                unfinished.append((mark, len(spans)))
                spans.append(Span(self._marks[mark], position, position))
            elif label < EMPTY:
                inner = None
                while inner != mark:  # recursion jumps back without ending the marks around it
                    inner, index = unfinished.pop()
                    spans[index] = spans[index]._replace(end=position)
        return spans

    def _node(self) -> int:
        self.arcs.append([])
        return len(self.arcs) - 1

    def _link(self, source: int, target: int, cost: float = 0.0) -> int:
        self.arcs[source].append((EMPTY, target, cost))
        return target

    def _add_words(self, words: tuple[str, ...], source: int, target: int) -> None:
        for count, word in enumerate(words, 1):
            reached = target if count == len(words) else self._node()
            self.arcs[source].append((self.words.setdefault(word, len(self.words)), reached, 0.0))
            source = reached
        if not words:
            self._link(source, target)

    def _marked(self, mark: Mark, source: int, target: int) -> tuple[int, int]:
        first, last, begins = self._node(), self._node(), EMPTY - 1 - 2 * len(self._marks)
        self._marks.append(mark)
        self.arcs[source].append((begins, first, 0.0))
        self.arcs[last].append((begins - 1, target, 0.0))
        return first, last

    def _unfold(self, part: Expansion, source: int, target: int, place: _Place) -> Iterator[_Task]:
        match part:
            case Series(parts):
                within = place._replace(last_in=0)
                for each in parts[:-1]:
                    yield each, source, (source := self._node()), within
                yield parts[-1], source, target, place
            case Choice(options):
                for option, cost in options:
                    yield option, self._link(source, self._node(), cost) if cost else source, target, place
            case Option(body):
                yield body, source, target, place
                yield (), source, target, place
            case Repeat(body):
                first, last = self._link(source, self._node()), self._node()
                self._link(last, first)
                self._link(last, target)
                yield body, first, last, _Place(place.entries, 0, True)
            case Tagged(body, slot, value):
                yield body, *self._marked(Mark("slot", slot, value), source, target), place

    def _refer(
        self,
        reference: Reference,
        source: int,
        target: int,
        place: _Place,
        rules: Mapping[str, Rule],
        built_in: Mapping[str, Rule],
    ) -> list[_Task]:
        name, entries = reference.name, place.entries
        if name in entries:
            if len(entries) - list(entries).index(name) > place.last_in:
                problem = f"<{name}> can refer to itself only at its very end: use + or * to repeat something"
                raise mistake(reference.line, problem)
            self._link(source, entries[name])
            return []
        mark = Mark("rule" if name in rules else "repeated built-in" if place.repeated else "built-in", name)
        first, last = self._marked(mark, source, target)
        inside = _Place({**entries, name: first}, place.last_in + 1, place.repeated)
        return [((rules.get(name) or built_in[name]).body, first, last, inside)]


def _room_after(references: list[Reference], rules: Mapping[str, Rule], around: set[str], room: int) -> int:
    """Counts down the items that the references stand for, which is far quicker than writing them out."""
    for reference in references:
        if (name := reference.name) in around:
            continue
        if name not in rules:
            raise mistake(reference.line, f"<{name}> is not defined")
        if len(around) >= DEEPEST:
            raise mistake(reference.line, f"rules are nested deeper than the limit of {DEEPEST}")
        if (room := room - rules[name].size) < 0:
            problem = f"with <{name}> written out, the grammar passes the limit of {MOST_ITEMS:,} items"
            raise mistake(reference.line, problem)
        around.add(name)
        room = _room_after(rules[name].references, rules, around, room)
        around.remove(name)
    return room
