"""Progress on standard error: a bar on a terminal, and elsewhere a logged line now and then. Workers show none."""

import logging
import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")

_LINE_SECONDS = 30.0


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    if isinstance(items, Sized):
        total = len(items)
    if total == 1 or multiprocessing.parent_process():
        yield from items
    elif sys.stderr.isatty():
        with _bars() as bars:
            yield from bars.track(items, total, description=description)
    else:
        yield from _logged(items, description, total)


def _logged(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    """The first item sets no pace, since it may load models or compile."""
    began = said = 0.0
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if done == 1:
            began = said = now
        elif now - said >= _LINE_SECONDS and done != total:
            said, pace = now, (now - began) / (done - 1)
            rest = f"of {total}, about {pace * (total - done) / 60:.0f} min left" if total else "done"
            logging.getLogger(__name__).info("%s: %d %s", description, done, rest)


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
