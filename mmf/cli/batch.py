"""A command's batch, whose failures become the exit status."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from mmf.jobs.batch import Batch


@contextmanager
def command_batch(
    inputs: Sequence[Path], allow_pipes: bool, jobs: int | None, scheduler: str | None = None, **options: Any
) -> Iterator["Batch"]:
    from mmf.jobs.batch import Batch
    from mmf.runtime.compiled import start_without_blas
    from mmf.runtime.parallel import CAN_FORK, Workers

    start_without_blas()
    batch = Batch(inputs, Workers(jobs, scheduler, CAN_FORK), allow_pipes=allow_pipes, **options)
    yield batch
    if batch.failures:
        raise typer.Exit(1)
