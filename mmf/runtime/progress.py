"""Progress bars on standard error, drawn only on a terminal and never by a worker."""

import multiprocessing
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    if isinstance(items, Sized):
        total = len(items)
    if total == 1 or not sys.stderr.isatty() or multiprocessing.parent_process():
        yield from items
        return
    with _bars() as bars:
        yield from bars.track(items, total, description=description)


@contextmanager
def download_bar(description: str) -> Iterator[Any]:
    """Yield what pooch takes as its `progressbar`."""
    if not sys.stderr.isatty():
        yield False
        return
    with _bars() as bars:
        yield _PoochBar(bars, description)


class _PoochBar:
    total = 0

    def __init__(self, bars: Any, description: str) -> None:
        self._bars, self._task = bars, bars.add_task(description, total=None)

    def update(self, count: int) -> None:
        self._bars.update(self._task, advance=count, total=self.total or None)

    def reset(self) -> None: ...

    def close(self) -> None: ...


def _bars() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    # Redirecting a piped standard output would send results to the terminal.
    console = Console(stderr=True, soft_wrap=True)
    return Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
