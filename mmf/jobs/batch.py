"""The utterances that a job works through. A bad one is noted, and the rest go on."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from mmf.errors import AudioError, DataError
from mmf.files.storage import PathLike
from mmf.formats.inputs import check_unique, on_channel, read_input
from mmf.formats.kaldi import WAV_SCP
from mmf.formats.utterance import Utterance
from mmf.runtime.parallel import Workers
from mmf.runtime.progress import track

Outcome = TypeVar("Outcome")

_TRIAL_SECONDS = 0.02
_CLUSTER_CHUNK = 32
_log = logging.getLogger(__name__)


class Batch:
    """`inputs` are audio files, folders, Kaldi directories or manifests, and are read when first needed.

    Each input or utterance that fails is logged as a warning, and its error joins `failures`.
    """

    def __init__(
        self,
        inputs: PathLike | Iterable[PathLike],
        workers: Workers | None = None,
        *,
        allow_pipes: bool = False,
        channel: int | str | None = None,
        read: Callable[[Path, bool], list[Utterance]] = read_input,
    ) -> None:
        self.inputs = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(each) for each in inputs]
        self.workers, self.allow_pipes, self._read = workers or Workers(), allow_pipes, read
        self.channel = channel  # for the utterances that name none
        self.readable_inputs: list[Path] = []
        self.failures: list[AudioError | DataError] = []

    @cached_property
    def utterances(self) -> list[Utterance]:
        """A job may sort or replace these before it calls `map`."""
        found: list[Utterance] = []
        for path in self.inputs:
            try:
                found += self._read(path.absolute() if self.workers.scheduler else path, self.allow_pipes)
                self.readable_inputs.append(path)
            except DataError as error:
                self._fail(error)
        check_unique(found)
        return on_channel(found, self.channel)

    def map(self, task: Callable[[Utterance], Outcome], description: str) -> Iterator[tuple[Utterance, Outcome]]:
        """Yield the utterances that succeed, in order. `task` is pickled for workers: give it models as `Shared`."""
        outcomes = track(self._outcomes(task), description, len(self.utterances))
        for utterance, outcome in zip(self.utterances, outcomes, strict=True):
            if isinstance(outcome, AudioError | DataError):
                self._fail(outcome)
            else:
                yield utterance, outcome

    @property
    def files(self) -> list[Path | str]:
        """All that the batch reads, which no output may replace."""
        listings = [path / WAV_SCP for path in self.inputs]
        return [*self.inputs, *listings, *{each.path for each in self.utterances if not each.piped}]

    def _fail(self, error: AudioError | DataError) -> None:
        _log.warning("%s", error)
        self.failures.append(error)

    def _outcomes(self, task: Callable[[Utterance], Outcome]) -> Iterator[Outcome | AudioError | DataError]:
        """Work here until the pace shows that workers would finish the rest sooner."""
        # A worker that is not forked takes a second to start.
        worth_workers_seconds, chunk_seconds = (0.2, 0.05) if self.workers.forked else (3.0, 0.5)
        done, chunk, spent = 0, _CLUSTER_CHUNK, 0.0
        while done < len(self.utterances) and not self.workers.scheduler:
            began = time.perf_counter()
            outcome = _attempt(task, self.utterances[done])
            spent += time.perf_counter() - began if done else 0  # the first call loads models
            yield outcome
            done += 1
            if self.workers.jobs != 1 and spent > _TRIAL_SECONDS:
                pace = spent / (done - 1)
                if pace * (len(self.utterances) - done) > worth_workers_seconds:
                    chunk = max(1, round(chunk_seconds / pace))
                    break
        chunks = [self.utterances[first : first + chunk] for first in range(done, len(self.utterances), chunk)]
        yield from chain.from_iterable(self.workers.map(partial(_attempt_all, task), chunks))


def _attempt(task: Callable[[Utterance], Outcome], utterance: Utterance) -> Outcome | AudioError | DataError:
    try:
        return task(utterance)
    except (AudioError, DataError) as error:
        return error


def _attempt_all(
    task: Callable[[Utterance], Outcome], utterances: list[Utterance]
) -> list[Outcome | AudioError | DataError]:
    return [_attempt(task, utterance) for utterance in utterances]
