"""Reads a TOML recipe and runs the experiment that it names.

An experiment is a module with a frozen dataclass `Recipe`, whose fields are the recipe's keys, and a
function `run(recipe, runner, report)`.
"""

import tomllib
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pydantic

from mmf.errors import SettingError
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, forget_inputs
from mmf.formats.text import read_text
from mmf.parallel import Workers

EXPERIMENTS = (
    "multiple-model",
    "snr-surface",
    "best-method",
    "global-snr",
    "snr-model",
    "wiener",
    "enhancer-model",
    "kaldi-routing",
)


def read_recipe(path: Path) -> tuple[ModuleType, Any]:
    """The experiment's module and its checked settings."""
    try:
        keys = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SettingError(f"{path}: {error}") from error
    name = keys.pop("experiment", None)
    if name not in EXPERIMENTS:
        found = f"got {name!r}" if name else f"the keys here are {', '.join(keys) or 'none'}"
        raise SettingError(f"{path}: `experiment` must be one of {', '.join(EXPERIMENTS)}; {found}")
    experiment = import_module(f"mmf.experiments.{name.replace('-', '_')}")
    try:
        return experiment, pydantic.TypeAdapter(experiment.Recipe).validate_python(keys, extra="forbid")
    except pydantic.ValidationError as error:
        raise SettingError(f"{path}: {'; '.join(map(_complaint, error.errors()))}") from error


def run_recipe(path: Path, out: Path, stages: Path, workers: Workers) -> str:
    """Write the tables and figures into `out`, and return the report's text."""
    experiment, recipe = read_recipe(path)
    forget_inputs()
    report = Report(out, path.stem)
    experiment.run(recipe, Runner(stages.absolute(), workers), report)
    return report.finish()


def _complaint(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        return f"unknown key `{key}`"
    message = error["msg"].removeprefix("Value error, ")
    return f"`{key}`: {message}" if key else message
