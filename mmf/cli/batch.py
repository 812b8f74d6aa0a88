"""Runs a task over the utterances of a command's inputs. A bad one is reported and the rest go on."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import typer

from mmf.cli.messages import report
from mmf.errors import AudioError, DataError
from mmf.formats.inputs import check_unique, read_input
from mmf.formats.utterance import Utterance
from mmf.runtime.compiled import start_without_blas
from mmf.runtime.parallel import CAN_FORK, Workers
from mmf.runtime.progress import track

Outcome = TypeVar("Outcome")

_TRIAL_SECONDS = 0.02
_WORTH_WORKERS_SECONDS = 0.2 if CAN_FORK else 3.0  # a worker that is not forked takes a second to start
_CHUNK_SECONDS = 0.05 if CAN_FORK else 0.5
_CLUSTER_CHUNK = 32


class Batch:
    def __init__(
        self,
        inputs: Sequence[Path],
        allow_pipes: bool,
        jobs: int | None,
        scheduler: str | None = None,
        read: Callable[[Path, bool], list[Utterance]] = read_input,
    ) -> None:
        start_without_blas()
        self.utterances: list[Utterance] = []
        self._workers = Workers(jobs, scheduler, CAN_FORK)
        self._inputs, self._failed = inputs, False
        for path in inputs:
            try:
                self.utterances += read(path.absolute() if scheduler else path, allow_pipes)
            except DataError as error:
                self._fail(error)
        check_unique(self.utterances)

    def map(self, task: Callable[[Utterance], Outcome], description: str) -> Iterator[tuple[Utterance, Outcome]]:
        """Yield the utterances that succeed, in order. `task` is pickled for workers: keep it small."""
        outcomes = track(self._outcomes(task), description, len(self.utterances))
        for utterance, outcome in zip(self.utterances, outcomes, strict=True):
            if isinstance(outcome, AudioError | DataError):
                self._fail(outcome)
            else:
                yield utterance, outcome

    def write_copies(self, task: Callable[[Path, Utterance], None], description: str, out: Path) -> None:
        """`task` writes an utterance's audio into the scratch folder that it is given, on its way to `out`."""
        from mmf.formats.outputs import write_copies

        def write(scratch: Path) -> list[Utterance]:
            written = [utterance for utterance, _ in self.map(partial(task, scratch), description)]
            for key in sorted({each.id for each in self.utterances} - {each.id for each in written}):
                if os.path.isfile(earlier := f"{out}/{key}.wav"):  # noqa: PTH113 (Path's raises on a long name)
                    report(f"{earlier}: is left from an earlier run")
            return written

        write_copies(out, self._inputs, write)

    def finish(self) -> None:
        """Exit with status 1 if anything failed."""
        if self._failed:
            raise typer.Exit(1)

    def _fail(self, error: Exception) -> None:
        report(str(error))
        self._failed = True

    def _outcomes(self, task: Callable[[Utterance], Outcome]) -> Iterator[Outcome | AudioError | DataError]:
        """Work here until the pace shows that workers would finish the rest sooner."""
        done, chunk, spent = 0, _CLUSTER_CHUNK, 0.0
        while done < len(self.utterances) and not self._workers.scheduler:
            began = time.perf_counter()
            outcome = _attempt(task, self.utterances[done])
            spent += time.perf_counter() - began if done else 0  # the first call loads models
            yield outcome
            done += 1
            if self._workers.jobs != 1 and spent > _TRIAL_SECONDS:
                pace = spent / (done - 1)
                if pace * (len(self.utterances) - done) > _WORTH_WORKERS_SECONDS:
                    chunk = max(1, round(_CHUNK_SECONDS / pace))
                    break
        chunks = [self.utterances[first : first + chunk] for first in range(done, len(self.utterances), chunk)]
        yield from chain.from_iterable(self._workers.map(partial(_attempt_all, task), chunks))


def _attempt(task: Callable[[Utterance], Outcome], utterance: Utterance) -> Outcome | AudioError | DataError:
    try:
        return task(utterance)
    except (AudioError, DataError) as error:
        return error


def _attempt_all(
    task: Callable[[Utterance], Outcome], utterances: list[Utterance]
) -> list[Outcome | AudioError | DataError]:
    return [_attempt(task, utterance) for utterance in utterances]
