"""Runs tasks on a Dask cluster. Whatever goes wrong there ends in an `MmfError`."""

import logging
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from mmf.errors import MmfError, SettingError, require

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60.0  # a cluster that grows on demand starts its first worker when tasks arrive
_TASKS_A_THREAD = 4  # enough to keep the workers busy; more would pile up results there


def on_cluster(scheduler: str, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Yield `task(item)` in order."""
    distributed = require("distributed", "dask")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what it is about to raise
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"{scheduler}: no Dask scheduler answers there") from error
    submitted = (client.submit(_Call(task, item), key=f"mmf-{secrets.token_hex(16)}") for item in items)
    pending: deque[Any] = deque()
    try:
        for _ in items:
            room = _TASKS_A_THREAD * max(1, sum(client.nthreads().values())) - len(pending)
            pending.extend(islice(submitted, max(0, room)))
            yield _result(client, pending.popleft(), scheduler)
    except MmfError:
        raise
    except Exception as error:
        raise MmfError(f"{scheduler}: the cluster failed ({type(error).__name__}: {error})") from error
    finally:
        client.close()


def _result(client: Any, future: Any, scheduler: str) -> Any:
    while True:
        try:
            return future.result(_WORKERLESS_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            if not client.nthreads():
                raise MmfError(f"{scheduler}: the cluster has no workers") from None


@dataclass(frozen=True)
class _Call:
    """Dask would search plain arguments for its own keys and collections."""

    task: Callable
    item: object

    def __call__(self) -> object:
        return self.task(self.item)
