"""`mmf enhance`: copies of a data set with less noise."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from mmf.audio import Source, write_wav
from mmf.enhancement import EnhancerModel, Settings, enhance_blocks
from mmf.errors import SettingError, check_choice
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance
from mmf.jobs.batch import Batch
from mmf.jobs.copies import write_copies
from mmf.jobs.shared import Shared
from mmf.units import Decibels, Samples

Process: TypeAlias = Callable[[Source], Iterator[Samples]]

_SUBTYPES = {"16": "PCM_16", "24": "PCM_24", "float": "FLOAT"}


@dataclass(frozen=True, kw_only=True)
class EnhanceSettings:
    """The first five are those of `mmf.enhance`."""

    method: str = "best"
    floor_db: Decibels | None = None
    mu: float = 1
    beta: float = 1
    tracker: str = "presence"
    model: Path | None = None  # the folder of a network for "best"
    for_asr: bool = False  # write what the hook gives a recognizer
    depth: str = "16"  # or "24", "float"

    def load(self) -> Process:
        check_choice("depth", self.depth, _SUBTYPES)
        options = {name: getattr(self, name) for name in ("method", "floor_db", "mu", "beta", "tracker")}
        options["model"] = self.model and EnhancerModel.load(self.model)
        if Settings(**options) != Settings() and self.for_asr:
            raise SettingError("--for-asr chooses its own settings: drop --method, --floor, --mu, --beta and --model")
        if self.for_asr:
            from mmf.integrations.hook import for_asr_blocks  # it brings the SNR estimator

            return for_asr_blocks
        return partial(enhance_blocks, **options)


def enhance(batch: Batch, settings: EnhanceSettings, out: Path) -> list[Utterance]:
    """Write `out/id.wav`, and return the copies."""
    return write_copies(batch, partial(_enhance_one, Shared(settings), _SUBTYPES[settings.depth]), "Enhancing", out)


class _BeyondFullScale(Exception):
    """The input holds floats that no integer depth can."""


def _enhance_one(process: Shared[Process], subtype: str, out: Path, utterance: Utterance) -> None:
    path, source = output_path(out, utterance), utterance.open()
    blocks = process.get()(source)
    try:
        write_wav(
            path, blocks if subtype == "FLOAT" else _unclipped(blocks), source.sample_rate, source.channels, subtype
        )
    except _BeyondFullScale:
        logging.getLogger(__name__).warning("%s: goes beyond full scale, so its copy holds floats", source.name)
        _enhance_one(process, "FLOAT", out, utterance)


def _unclipped(blocks: Iterable[Samples]) -> Iterator[Samples]:
    for block in blocks:
        if abs(block).max(initial=0) > 1:
            raise _BeyondFullScale
        yield block
