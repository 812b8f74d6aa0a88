"""Reads a TOML recipe and runs the experiment that it names.

An experiment is a module with a function `run(recipe, runner, report)`. The type of `recipe` is a frozen
dataclass, whose fields are the recipe's keys.
"""

import math
import tomllib
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

import pydantic

from mmf.errors import SettingError
from mmf.experiments.report import drafted_report
from mmf.experiments.stages import Runner, forget_inputs
from mmf.formats.text import read_text
from mmf.runtime.parallel import Workers

EXPERIMENTS = (
    "multiple-model",
    "snr-surface",
    "global-snr",
    "snr-model",
    "wiener",
    "enhancer-model",
    "kaldi-routing",
    "asr-hook",
    "speech-network",
    "real-voices",
    "disturbances",
)


def read_recipe(path: Path) -> tuple[ModuleType, Any]:
    """The experiment's module and its checked settings."""
    text = read_text(path)
    try:
        keys = tomllib.loads(text, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path}: {error}") from error
    name = keys.pop("experiment", None)
    if name not in EXPERIMENTS:
        found = f"got {name!r}" if name else f"the keys here are {', '.join(keys) or 'none'}"
        raise SettingError(f"{path}: `experiment` must be one of {', '.join(EXPERIMENTS)}; {found}")
    experiment = import_module(f"mmf.experiments.{name.replace('-', '_')}")
    checker = pydantic.TypeAdapter(get_type_hints(experiment.run)["recipe"])
    try:
        return experiment, checker.validate_python(keys, extra="forbid")
    except pydantic.ValidationError as error:
        raise SettingError(f"{path}: {'; '.join(map(_complaint, error.errors()))}") from error


def run_recipe(path: Path, out: Path, stages: Path, workers: Workers) -> str:
    """Write the tables and figures into `out`, and return the report's text."""
    experiment, recipe = read_recipe(path)
    forget_inputs()
    with drafted_report(out, path.stem) as report:
        experiment.run(recipe, Runner(stages.absolute(), workers), report)
        return report.finish()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _complaint(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        return f"unknown key `{key}`"
    message = error["msg"].removeprefix("Value error, ")
    return f"`{key}`: {message}" if key else message
