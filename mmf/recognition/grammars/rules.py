"""The rules of a grammar, as trees."""

from dataclasses import dataclass
from typing import TypeAlias

from mmf.errors import DataError

MOST_ITEMS = 500_000  # words, references and operators, with every rule written out
DEEPEST = 100  # brackets within brackets, or rules within rules


@dataclass(slots=True)
class Reference:
    name: str
    line: int


@dataclass(slots=True)
class Series:
    parts: list["Expansion"]


@dataclass(slots=True)
class Choice:
    options: list[tuple["Expansion", float]]  # each with its cost in nats


@dataclass(slots=True)
class Option:
    body: "Expansion"


@dataclass(slots=True)
class Repeat:
    """Once or more."""

    body: "Expansion"


@dataclass(slots=True)
class Tagged:
    body: "Expansion"
    slot: str
    value: str | None


Expansion: TypeAlias = tuple[str, ...] | Reference | Series | Choice | Option | Repeat | Tagged  # the tuple is words


@dataclass(frozen=True)
class Rule:
    body: Expansion
    line: int
    public: bool
    size: int  # its own items
    references: list[Reference]


def mistake(line: int, problem: str) -> DataError:
    return DataError(f"line {line}: {problem}")
