"""The word error rates of Whisper and wav2vec2 in noise, raw and through the hook, and their paired differences."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from mmf.errors import require
from mmf.experiments.asr_hook.transcription import scorable, transcribe
from mmf.experiments.mixtures import SENTENCE_RATE, Passage, choose_utterances, noisy_passage, passages
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage, read_result
from mmf.formats.tables import Row
from mmf.integrations.hook import Hook, for_asr
from mmf.scoring import compare, score
from mmf.units import Decibels, Samples, Seconds

_RAW, _HOOK, _SPEECH_ONLY = "raw", "hook", "hook, speech only"
_LOW_SNRS = (0, 5)


@dataclass(frozen=True)
class HookTrial:
    """One model on one corpus: on `utterances` of it, or on all. Fixed `shares` replace the hook's rule."""

    model: str
    corpus: Literal["librispeech", "an4"]
    snrs: Annotated[tuple[Decibels | Literal["clean"], ...], Field(min_length=1)]
    utterances: PositiveInt | None = None
    precision: Literal["float32", "int8"] = "float32"
    shares: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()
    window: Annotated[Seconds, Field(ge=0, le=29)] = 0  # a speaker's utterances are joined up to this length
    half_noise: bool = False  # half of each clip is noise alone, and the hook has `speech_only`


@dataclass(frozen=True)
class HookRecipe:
    trials: Annotated[tuple[HookTrial, ...], Field(min_length=1)]
    part: Literal["development", "test"] = "test"
    seed: NonNegativeInt = 0


class _Clip(NamedTuple):
    passage: Passage
    snr_db: Decibels | None
    noise: str
    stages: dict[str, Stage]  # by system

    @property
    def id(self) -> str:
        return f"{self.passage.id} {self.snr_db}"


def run(recipe: HookRecipe, runner: Runner, report: Report) -> None:
    require("transformers", "asr")
    runner.root.mkdir(parents=True, exist_ok=True)
    report.text(
        f"On the {recipe.part} speakers. A change is in points of WER, with its 95% interval from a paired bootstrap "
        "over speakers. `untouched` counts the clips that reached the recognizer exactly as they came."
    )
    tables: dict[tuple[str, str, str], list[_Clip]] = defaultdict(list)
    texts: dict[str, str] = {}
    for trial in recipe.trials:
        with tempfile.TemporaryDirectory(".part", ".audio.", runner.root) as scratch:
            clips = list(_clips(trial, recipe, Path(scratch)))
            for folder in runner.run(stage for clip in clips for stage in clip.stages.values()):
                texts[folder.name] = scorable(read_result(folder))
        tables[trial.model, trial.precision, trial.corpus + "-half-noise" * trial.half_noise] += clips
    by_noise: list[Row] = []
    for (model, precision, corpus), clips in tables.items():
        rows = [row for name, group in _by_snr(clips) for row in _rows(name, group, texts)]
        report.table(f"{Path(model).name}-{precision}-{corpus}", f"{model} in {precision}, on {corpus}", rows, 1)
        by_noise += [
            {"model": model, "precision": precision, "corpus": corpus, **row}
            for noise in sorted({clip.noise for clip in clips})
            for row in _rows(noise, [clip for clip in clips if clip.noise == noise], texts)
        ]
    report.data("by-noise", by_noise, decimals=1)


def _clips(trial: HookTrial, recipe: HookRecipe, scratch: Path) -> Iterator[_Clip]:
    def stage(samples: Samples) -> Stage:
        path = scratch / f"{hashlib.sha256(samples.tobytes()).hexdigest()}.npy"
        np.save(path, samples)
        return Stage(transcribe, model=trial.model, precision=trial.precision, audio=path)

    utterances = choose_utterances(recipe.part, trial.corpus, trial.utterances, recipe.seed)
    said = list(passages(utterances, trial.window, 0.5 if trial.half_noise else 1))
    hook = Hook(lambda samples: samples, SENTENCE_RATE, speech_only=trial.half_noise)
    for snr_db in dict.fromkeys(None if isinstance(each, str) else each for each in trial.snrs):
        for place, passage in enumerate(said):
            noise, samples = noisy_passage(passage, place, recipe.part, snr_db, recipe.seed)
            fixed = {f"share {share:g}": _with_share(samples, share) for share in trial.shares}
            systems = {_RAW: samples} | (fixed or {_SPEECH_ONLY if trial.half_noise else _HOOK: hook(samples)})
            yield _Clip(passage, snr_db, noise, {name: stage(audio) for name, audio in systems.items()})


def _with_share(samples: Samples, share: float) -> Samples:
    return for_asr(samples, SENTENCE_RATE, rule=lambda _: share)


def _by_snr(clips: Sequence[_Clip]) -> Iterator[tuple[str, list[_Clip]]]:
    snrs = sorted({clip.snr_db for clip in clips}, key=lambda snr_db: -np.inf if snr_db is None else -snr_db)
    for snr_db in snrs:
        yield "clean" if snr_db is None else f"{snr_db:g} dB", [clip for clip in clips if clip.snr_db == snr_db]
    low = [clip for clip in clips if clip.snr_db in _LOW_SNRS and _HOOK in clip.stages]
    if len({clip.snr_db for clip in low}) > 1:
        yield "0 and 5 dB", low


def _rows(condition: str, clips: Sequence[_Clip], texts: dict[str, str]) -> Iterator[Row]:
    for system in dict.fromkeys(system for clip in clips for system in clip.stages if system != _RAW):
        paired = {clip.id: clip for clip in clips if system in clip.stages}
        references = {key: scorable(clip.passage.text) for key, clip in paired.items()}
        raw, scored = (
            score(references, {key: texts[clip.stages[name].name] for key, clip in paired.items()})
            for name in (_RAW, system)
        )
        comparison = compare(scored, raw, {key: clip.passage.speaker for key, clip in paired.items()})
        yield {
            "condition": condition,
            "system": system,
            "clips": len(paired),
            "untouched": sum(clip.stages[system].name == clip.stages[_RAW].name for clip in paired.values()),
            "words": raw.words,
            "raw WER": raw.wer,
            "WER": scored.wer,
            "raw insertions": raw.insertions,
            "insertions": scored.insertions,
            "change": comparison.difference,
            "from": comparison.difference_interval[0],
            "to": comparison.difference_interval[1],
            "fewer errors, %": comparison.error_reduction,
        }
