"""Makes a graph of words smaller, keeping its sentences and the least cost of each."""

import heapq
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from itertools import chain
from typing import TypeAlias

import numpy as np

Arc: TypeAlias = tuple[int, int, float]  # a label, negative on an empty arc; the target; a cost of 0 or more
Arcs: TypeAlias = list[list[Arc]]  # those that leave each node; none leaves `END`
_Subset: TypeAlias = tuple[tuple[int, float], ...]  # nodes, each with the cost that it has yet to pay

EMPTY = -1
START, END = 0, 1
_COST_DECIMALS = 5
_WORK_AN_ARC, _FREE_WORK = 8, 20_000  # determinisation gives up after this many steps
_MOST_CANDIDATES = 8


def shrink(arcs: Arcs) -> Arcs:
    """Any graph, as `ordered` returns it. With no sentence, no arc leaves its start."""
    arcs = _without_detours(_without_dead_ends(arcs))
    size = _size(arcs)
    if deterministic := _determinised(arcs, _WORK_AN_ARC * size + _FREE_WORK):
        small = share(deterministic)
        if _size(small) <= 2 * size:
            return small
    return ordered(_merged(_without_empty_cycles(arcs)))


def share(arcs: Arcs) -> Arcs:
    """`shrink`, for a graph with no dead ends whose only empty arcs lead to `END`."""
    return ordered(_factored(_without_detours(_merged(arcs))))


def ordered(arcs: Arcs) -> Arcs:
    """The nodes that can be reached, numbered so that the start is first, the end last, and empty arcs rise."""
    nodes = _children_first(arcs)[::-1]
    sorter: TopologicalSorter[int] = TopologicalSorter()
    first = START
    for node in nodes:
        for label, target, _ in arcs[node]:
            if label < 0:
                sorter.add(target, node)
                first = len(arcs) if target == START else first
    arcs = [*arcs, [(EMPTY, START, 0.0)]]  # a new start, should an empty arc enter the old one
    order = dict.fromkeys(node for node in chain([first], sorter.static_order(), nodes) if node != END)
    numbers = {node: number for number, node in enumerate([*order, END])}
    return [[(max(label, EMPTY), numbers[target], cost) for label, target, cost in arcs[node]] for node in numbers]


def _size(arcs: Arcs) -> int:
    return sum(map(len, arcs))


def _children_first(arcs: Arcs) -> list[int]:
    """The nodes that can be reached, each after its targets unless they lie on a cycle."""
    seen, order, stack = bytearray(len(arcs)), [], [START]
    while stack:
        if (node := stack.pop()) < 0:
            order.append(~node)
        elif not seen[node]:
            seen[node] = True
            stack.append(~node)
            stack += [target for _, target, _ in arcs[node] if not seen[target]]
    return order


def _without_dead_ends(arcs: Arcs) -> Arcs:
    sources: list[list[int]] = [[] for _ in arcs]
    for node, leaving in enumerate(arcs):
        for _, target, _ in leaving:
            sources[target].append(node)
    alive, stack = bytearray(len(arcs)), [END]
    while stack:
        if not alive[node := stack.pop()]:
            alive[node] = True
            stack += sources[node]
    return arcs if all(alive) else [[arc for arc in leaving if alive[arc[1]]] for leaving in arcs]


def _without_detours(arcs: Arcs) -> Arcs:
    """Passes by each node that only leads on to another, for nothing."""
    onward = list(range(len(arcs)))
    for node, leaving in enumerate(arcs):
        if len(leaving) == 1 and leaving[0][0] < 0 and not leaving[0][2]:
            onward[node] = leaving[0][1]
    while (further := [onward[node] for node in onward]) != onward:
        onward = further
    return _redirected(arcs, onward)


def _redirected(arcs: Arcs, targets: list[int]) -> Arcs:
    return [[(label, targets[target], cost) for label, target, cost in leaving] for leaving in arcs]


def _determinised(arcs: Arcs, work: int) -> Arcs | None:
    """One arc a word from each node, by the weighted subset construction; or None, if that takes more than `work`."""
    subsets: list[_Subset] = [((START, 0.0),), ((END, 0.0),)]
    numbers = {subset: number for number, subset in enumerate(subsets)}
    result: Arcs = []
    for subset in subsets:
        reached: dict[int, dict[int, float]] = {}
        leaving: list[Arc] = []
        for node, owed in _closure(arcs, subset).items():
            work -= len(arcs[node]) + 1
            if node == END and len(result) != END:
                leaving.append((EMPTY, END, round(owed, _COST_DECIMALS)))
            for label, target, cost in arcs[node]:
                if label >= 0:
                    costs = reached.setdefault(label, {})
                    costs[target] = min(owed + cost, costs.get(target, np.inf))
        for label, costs in reached.items():
            least = min(costs.values())
            after = tuple(
                sorted([(node, cost and round(cost - least, _COST_DECIMALS)) for node, cost in costs.items()])
            )
            if (number := numbers.setdefault(after, len(subsets))) == len(subsets):
                subsets.append(after)
            leaving.append((label, number, least and round(least, _COST_DECIMALS)))
        result.append(leaving)
        if work < 0:
            return None
    return result


def _closure(arcs: Arcs, subset: _Subset) -> dict[int, float]:
    """The least cost of each node that empty arcs reach."""
    found: dict[int, float] = {}
    queue = sorted([(owed, node) for node, owed in subset])
    while queue:
        owed, node = heapq.heappop(queue)
        if node not in found:
            found[node] = owed
            for label, target, cost in arcs[node]:
                if label < 0:
                    heapq.heappush(queue, (owed + cost, target))
    return found


def _merged(arcs: Arcs) -> Arcs:
    """Joins the nodes that have the same arcs. A deterministic graph without cycles becomes minimal."""
    same = list(range(len(arcs)))
    by_arcs: dict[frozenset[Arc], int] = {}
    for node in _children_first(arcs):
        leaving = frozenset([(label, same[target], cost) for label, target, cost in arcs[node]])
        same[node] = by_arcs.setdefault(leaving, node)
    merged: Arcs = [[] for _ in arcs]
    for node in (START, *by_arcs.values()):
        merged[node] = list(dict.fromkeys([(label, same[target], cost) for label, target, cost in arcs[node]]))
    return merged


def _factored(arcs: Arcs) -> Arcs:
    """Options and repeats leave a node with all of another's arcs. An empty arc to that one replaces them."""
    forks = {node: frozenset(leaving) for node, leaving in enumerate(arcs) if len(leaving) > 1}
    counts = Counter(chain.from_iterable(forks.values()))
    by_rarest_arc = defaultdict(list)
    for node in sorted(forks, key=lambda node: -len(forks[node])):
        by_rarest_arc[min(arcs[node], key=counts.__getitem__)].append(node)
    factored = list(arcs)
    for node, own in forks.items():
        candidates = [other for arc in arcs[node] for other in by_rarest_arc.get(arc, ())[:_MOST_CANDIDATES]]
        left, links = set(own), []
        for other in sorted(candidates, key=lambda other: -len(forks[other])):
            if len(forks[other]) < len(own) and forks[other] <= left:
                left -= forks[other]
                links.append((EMPTY, other, 0.0))
        factored[node] = [arc for arc in arcs[node] if arc in left] + links
    return factored


def _without_empty_cycles(arcs: Arcs) -> Arcs:
    """The nodes of a cycle of empty arcs become one. The costs on such a cycle are lost."""
    from scipy.sparse import coo_array, csgraph

    links = [(node, target) for node, leaving in enumerate(arcs) for label, target, _ in leaving if label < 0]
    matrix = coo_array((np.ones(len(links)), np.array(links, np.int32).reshape(-1, 2).T), (len(arcs), len(arcs)))
    _, cycles = csgraph.connected_components(matrix, connection="strong")
    same = np.unique(cycles, return_index=True)[1][cycles].tolist()
    joined: Arcs = [[] for _ in arcs]
    for node, leaving in zip(same, _redirected(arcs, same), strict=True):
        joined[node] += [(max(label, EMPTY), to, cost) for label, to, cost in leaving if label >= 0 or to != node]
    return joined
