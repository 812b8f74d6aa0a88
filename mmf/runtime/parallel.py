"""Spreads work over local cores or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from mmf.errors import MmfError
from mmf.runtime.cluster import on_cluster

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CAN_FORK = sys.platform == "linux"
_WATCH_SECONDS = 0.2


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
            return on_cluster(self.scheduler, partial(_on_one_thread, task), items)
        if self.jobs == 1 or len(items) < 2:
            return (_on_one_thread(task, item) for item in items)
        return self._in_processes(self._in_forks if self.forked else self._in_new_processes, task, items)

    @staticmethod
    def _in_processes(spread: Callable[..., Iterator[Outcome]], task: Callable, items: Sequence) -> Iterator[Outcome]:
        from concurrent.futures.process import BrokenProcessPool

        try:
            yield from spread(task, items)
        except BrokenProcessPool as error:
            raise MmfError("a worker was killed: if memory ran out, use fewer --jobs") from error

    def _in_new_processes(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """joblib kills these workers when their caller is interrupted."""
        from multiprocessing import resource_tracker

        import joblib
        from joblib.externals.loky.backend import resource_tracker as joblib_tracker

        warnings.filterwarnings("ignore", "A worker stopped")  # joblib renews a worker that grew, and loses nothing
        warnings.filterwarnings("ignore", r"\d+ tasks (have been|which were)")  # said when a caller stops early
        if os.name == "posix":  # started later, these would let Ctrl-C through again
            resource_tracker.ensure_running()
            joblib_tracker.ensure_running()
        pool = joblib.Parallel(self.jobs or -1, return_as="generator", batch_size=1, initializer=_follow_parent)
        with _interrupts_held():
            outcomes = pool(joblib.delayed(_on_one_thread)(task, item) for item in items)
        yield from outcomes

    def _in_forks(self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        from concurrent.futures.process import ProcessPoolExecutor

        count, others = min(self.jobs or len(os.sched_getaffinity(0)), len(items)), multiprocessing.active_children()
        sys.stdout.flush()  # or each fork would write it again
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _follow_parent)
        try:
            with _interrupts_held():
                outcomes = pool.map(partial(_interruptible, task), items)
            yield from outcomes
        except BaseException:
            for worker in set(multiprocessing.active_children()).difference(others):
                with suppress(ProcessLookupError):
                    os.kill(worker.pid, signal.SIGINT)  # type: ignore[arg-type]
            raise
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers that start meanwhile inherit this, so that Ctrl-C cannot draw a traceback from each."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """A worker ends when its parent is killed."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if os.name == "posix" and (parent := multiprocessing.parent_process()):
        threading.Thread(target=watch, args=[parent.pid], daemon=True).start()


def _interruptible(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    """A forked worker hears Ctrl-C only while it has a task to tidy up, and takes no other after it."""
    if signal.getsignal(signal.SIGINT) is _stopped:
        raise KeyboardInterrupt
    signal.signal(signal.SIGINT, _stop)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        return task(item)
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _stop(*_: object) -> None:
    signal.signal(signal.SIGINT, _stopped)
    raise KeyboardInterrupt


def _stopped(*_: object) -> None: ...


def _on_one_thread(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return task(item)
