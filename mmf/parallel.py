"""Spreads work over local cores or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from mmf.errors import MmfError, SettingError, require

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CAN_FORK = sys.platform == "linux"


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (None: one a core), or the cluster whose scheduler is at `scheduler`.

    `forked` workers start at once, with the models that this process has loaded. Use them only if `CAN_FORK`,
    from a program that runs no threads of its own.
    """

    jobs: int | None = 1
    scheduler: str | None = None
    forked: bool = False

    def map(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """Yield `task(item)` in order. Each call has one thread, so results do not depend on `jobs`."""
        if self.scheduler:
            return self._on_cluster(task, items)
        if self.jobs == 1 or len(items) < 2:
            return (_on_one_thread(task, item) for item in items)
        if self.forked:
            return self._in_forks(task, items)
        import joblib

        warnings.filterwarnings("ignore", "A worker stopped")  # joblib renews a worker that grew, and loses nothing
        pool = joblib.Parallel(self.jobs or -1, return_as="generator", batch_size=1)
        return pool(joblib.delayed(_on_one_thread)(task, item) for item in items)

    def _in_forks(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        count = min(self.jobs or len(os.sched_getaffinity(0)), len(items))
        sys.stdout.flush()  # or each fork would write it again
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _follow_parent)
        try:
            yield from pool.map(partial(_interruptible, task), items)
        except BrokenProcessPool as error:
            raise MmfError("a worker was killed: if memory ran out, use fewer --jobs") from error
        finally:
            pool.shutdown(cancel_futures=True)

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


def _follow_parent() -> None:
    """A worker ends with its parent, and hears Ctrl-C only while it has a task to tidy up."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, args=[multiprocessing.parent_process()], daemon=True).start()


def _interruptible(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return task(item)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_one_thread(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return task(item)
