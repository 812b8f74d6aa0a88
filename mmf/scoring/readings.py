"""Chooses among the readings of two texts, by aligning their graphs of words with sclite's weights."""

from collections.abc import Callable

import numpy as np

from mmf.errors import DataError
from mmf.runtime.compiled import compiled
from mmf.scoring.branches import BranchingText

_NULL, _JOIN = -1, -2  # the nodes that hold no word
_SUBSTITUTION, _GAP, _SKIP = 400, 300, 1  # skipping costs a little, so that ties go to the reading with words
_NEVER = 2**31 - 1
_MOST_PAIRS = 400_000_000  # of nodes, at four bytes each


def closest_readings(reference: str, hypothesis: str, plain: Callable[[str], str]) -> tuple[str, str]:
    """The reading of each text that sclite would align. `plain` gives a text as it is to be compared."""
    numbers: dict[str, int] = {}
    graphs = [_graph(text, plain, numbers) for text in (reference, hypothesis)]
    if len(graphs[0]) * len(graphs[1]) > _MOST_PAIRS:
        raise DataError(f"with alternatives, the limit is {_MOST_PAIRS**0.5:,.0f} words a side: cut it into segments")
    words = list(numbers)
    said, heard = (" ".join(words[number] for number in path) for path in _cheapest_paths(*graphs))
    return said, heard


def _graph(text: str, plain: Callable[[str], str], numbers: dict[str, int]) -> np.ndarray:
    """(nodes, 3): a word's number, _NULL or _JOIN; the node before it; and a join's other one."""
    nodes = [(_NULL, 0, 0)]
    last = 0
    open_braces: list[tuple[int, list[int]]] = []  # where each began, and where its finished choices end

    def add(content: int, before: int, other: int = 0) -> int:
        nodes.append((content, before, other))
        return len(nodes) - 1

    for is_mark, token in text.tokens() if isinstance(text, BranchingText) else [(False, text)]:
        if not is_mark:
            for word in plain(token).split():
                last = add(numbers.setdefault(word, len(numbers)), last)
        elif token == "@":
            last = add(_NULL, last)
        elif token == "{":
            open_braces.append((last, []))
        elif token == "/":
            open_braces[-1][1].append(last)
            last = open_braces[-1][0]
        else:
            for end in reversed(open_braces.pop()[1]):
                last = add(_JOIN, end, last)
    add(_NULL, last)
    return np.array(nodes, np.int32)


@compiled()
def _cheapest_paths(said: np.ndarray, heard: np.ndarray) -> tuple[list[int], list[int]]:
    """The words along the best-matching path through each graph."""
    costs = np.zeros((len(said), len(heard)), np.int32)
    for row in range(len(said)):
        for column in range(row == 0, len(heard)):
            costs[row, column] = _best_step(costs, said, heard, row, column)[0]
    said_words, heard_words = [], []
    row, column = len(said) - 1, len(heard) - 1
    while row or column:
        _, from_row, from_column = _best_step(costs, said, heard, row, column)
        if from_row != row and said[row, 0] >= 0:
            said_words.append(said[row, 0])
        if from_column != column and heard[column, 0] >= 0:
            heard_words.append(heard[column, 0])
        row, column = from_row, from_column
    return said_words[::-1], heard_words[::-1]


@compiled(inline="always")
def _best_step(costs: np.ndarray, said: np.ndarray, heard: np.ndarray, row: int, column: int) -> tuple[int, int, int]:
    """The cost of reaching a pair of nodes, and the pair to come from."""
    word, above, other_above = said[row, 0], said[row, 1], said[row, 2]
    guess, left, other_left = heard[column, 0], heard[column, 1], heard[column, 2]
    if word == _JOIN:
        above = above if costs[above, column] <= costs[other_above, column] else other_above
        return costs[above, column], above, column
    if guess == _JOIN:
        left = left if costs[row, left] <= costs[row, other_left] else other_left
        return costs[row, left], row, left
    paired = costs[above, left] + _SUBSTITUTION * (word != guess) if min(word, guess) >= 0 else _NEVER
    inserted = costs[row, left] + (_GAP if guess >= 0 else _SKIP) if column else _NEVER
    deleted = costs[above, column] + (_GAP if word >= 0 else _SKIP) if row else _NEVER
    if paired <= min(inserted, deleted):
        return paired, above, left
    return (inserted, row, left) if inserted <= deleted else (deleted, above, column)
