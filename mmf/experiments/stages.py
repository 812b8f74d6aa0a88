"""Resumable steps of an experiment.

A stage is a function, `function(out, **arguments)`, that fills the folder `out`. Its folder is named by a
hash of the function and its arguments, so a change redoes just the stages that depend on it. An argument
may be JSON-like data, a frozen dataclass, a `Path` (hashed by the content at or below it) or another
stage, which the function receives as that stage's finished folder. `reads` are hashed too, but not passed.

What the function returns is kept as JSON, for `read_result`. If it has a parameter `checkpoint`, that is the path of
a file which outlasts a killed run.
"""

import hashlib
import inspect
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from mmf import __version__
from mmf.errors import DataError
from mmf.files.staging import renamed, scratch_folder
from mmf.runtime.parallel import Workers
from mmf.runtime.progress import track

_log = logging.getLogger(__name__)
_RESULT = "result.json"


class Stage:
    def __init__(self, function: Callable[..., Any], reads: Iterable[Path] = (), /, **arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        identity = [__version__, function.__module__, function.__name__, _describe(arguments), *map(_describe, reads)]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        self.name = f"{function.__name__.strip('_')}-{digest[:16]}"


@dataclass(frozen=True)
class Runner:
    """Keeps finished stages under `root`, which every worker must be able to reach."""

    root: Path
    workers: Workers
    _seen: set[str] = field(default_factory=set, init=False, compare=False)

    def run(self, stages: Iterable[Stage]) -> list[Path]:
        """Finish the stages and all that they need, in parallel; return their folders."""
        stages = list(stages)
        self._tell_reused(stages)
        while ready := self._ready(stages):
            names = ", ".join(dict.fromkeys(stage.function.__name__.strip("_") for stage in ready))
            _log.info("running %d stage(s): %s", len(ready), names)
            for _ in track(self.workers.map(partial(_build, self.root), ready), names, len(ready)):
                pass
            if lost := [stage.name for stage in ready if not (self.root / stage.name).exists()]:
                raise DataError(f"{self.root / lost[0]}: missing after its stage ran: workers must share this folder")
        return [self.root / stage.name for stage in stages]

    def _tell_reused(self, stages: list[Stage]) -> None:
        """Name the finished stages that these need, the first time that each is met."""
        reused: Counter[str] = Counter()
        waiting = list(stages)
        while waiting:
            if (stage := waiting.pop()).name not in self._seen:
                self._seen.add(stage.name)
                if (self.root / stage.name).exists():
                    reused[stage.function.__name__.strip("_")] += 1
                else:
                    waiting += _stages_in(stage.arguments)
        if reused:
            _log.info("reusing %d finished stage(s) in %s: %s", reused.total(), self.root, ", ".join(reused))

    def _ready(self, stages: list[Stage]) -> list[Stage]:
        """The unfinished stages whose inputs are all finished."""
        ready, finished = [], {}

        def visit(stage: Stage) -> bool:
            if stage.name not in finished:
                finished[stage.name] = (self.root / stage.name).exists()
                inputs = () if finished[stage.name] else [visit(each) for each in _stages_in(stage.arguments)]
                if not finished[stage.name] and all(inputs):
                    ready.append(stage)
            return finished[stage.name]

        for stage in stages:
            visit(stage)
        return ready


def read_result(folder: Path) -> Any:
    return json.loads((folder / _RESULT).read_bytes())


def _build(root: Path, stage: Stage) -> None:
    arguments, checkpoint = _with_folders(stage.arguments, root), root / f".{stage.name}.checkpoint"
    if "checkpoint" in inspect.signature(stage.function).parameters:
        arguments["checkpoint"] = checkpoint
    with scratch_folder(root) as scratch:
        if (result := stage.function(scratch, **arguments)) is not None:
            (scratch / _RESULT).write_text(json.dumps(result))
        renamed(scratch, root / stage.name)
    checkpoint.unlink(missing_ok=True)


def _stages_in(value: Any) -> Iterator[Stage]:
    if isinstance(value, Stage):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _stages_in(item)


def _with_folders(value: Any, root: Path) -> Any:
    if isinstance(value, Stage):
        return root / value.name
    if isinstance(value, dict):
        return {key: _with_folders(item, root) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_folders(item, root) for item in value)
    return value


def _describe(value: Any) -> Any:
    if isinstance(value, Stage):
        return value.name
    if isinstance(value, Path):
        return _content_hash(value)
    if is_dataclass(value):
        return [type(value).__name__, *(_describe(getattr(value, each.name)) for each in fields(value))]
    if isinstance(value, dict):
        return [[_describe(key), _describe(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return float(value) if type(value) is int else value


@lru_cache(maxsize=1024)
def _content_hash(path: Path) -> str:
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    digest = hashlib.sha256()
    for file in [path] if path.is_file() else sorted(each for each in path.rglob("*") if each.is_file()):
        with file.open("rb") as content:
            digest.update(bytes(file.relative_to(path)) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def forget_inputs() -> None:
    """Hash input files afresh: call it when a run begins."""
    _content_hash.cache_clear()
