"""Spreads work over local cores or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mmf.errors import SettingError, require

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (None: one a core), or the cluster whose scheduler is at `scheduler`."""

    jobs: int | None = 1
    scheduler: str | None = None

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """Yield `task(item)` in order. Each call has one thread, so results do not depend on `jobs`."""
        if self.scheduler:
            return self._on_cluster(task, items)
        if self.jobs == 1 or len(items) < 2:
            return (_on_one_thread(task, item) for item in items)
        import joblib

        warnings.filterwarnings("ignore", "A worker stopped")  # joblib renews a worker that grew, and loses nothing
        pool = joblib.Parallel(self.jobs or -1, return_as="generator", batch_size=1)
        return pool(joblib.delayed(_on_one_thread)(task, item) for item in items)

    def _on_cluster(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        import joblib

        distributed = require("distributed", "dask")
        try:
            client = distributed.Client(self.scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise SettingError(f"{self.scheduler}: no Dask scheduler answers there") from error
        # Scattered arguments are lost for good when their worker dies, so tasks carry their own.
        with client, joblib.parallel_config("dask", client=client):
            pool = joblib.Parallel(-1, return_as="generator", batch_size=1)
            yield from pool(joblib.delayed(_Call(task, item))() for item in items)


@dataclass(frozen=True)
class _Call:
    task: Callable
    item: object

    def __call__(self) -> object:
        return _on_one_thread(self.task, self.item)


def _on_one_thread(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return task(item)
