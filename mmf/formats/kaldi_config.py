"""Reads the options of `compute-mfcc-feats` from a file such as `conf/mfcc.conf`."""

from pathlib import Path
from typing import Any

from mmf.errors import SettingError, check_choice
from mmf.features.kaldi import KaldiOptions
from mmf.formats.text import numbered_lines

_TRUTHS = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_ALWAYS_ON = ("allow_downsample", "allow_upsample")


def read_mfcc_config(path: Path) -> KaldiOptions:
    types = {name: each.type for name, each in KaldiOptions.__dataclass_fields__.items()}
    options: dict[str, Any] = {}
    for number, line in numbered_lines(path):
        name, _, value = (part.strip() for part in line.split("#")[0].partition("="))
        name = name.removeprefix("--").replace("-", "_").lower()
        if not (name or value) or name in _ALWAYS_ON:
            continue
        try:
            check_choice("option", name, types)
            options[name] = _parse(value.lower(), types[name])
        except (ValueError, KeyError) as error:
            reason = error if isinstance(error, SettingError) else f"{value!r} is no value for {name}"
            raise SettingError(f"{path}:{number}: {reason}") from error
    try:
        return KaldiOptions(**options)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from error


def _parse(value: str, kind: Any) -> Any:
    return _TRUTHS[value] if kind is bool else kind(value) if kind in (int, str) else float(value)
