"""Finds the estimator that a name or a folder stands for."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias, cast

from mmf.errors import ModelError, SettingError
from mmf.files import storage
from mmf.snr import neural, regression
from mmf.snr.estimate import MODEL_KIND, MODEL_VERSION, Estimator
from mmf.snr.nist import NistEstimator
from mmf.snr.wada import WadaEstimator

ESTIMATORS = ("default", "regression", "wada", "nist")
EstimatorChoice: TypeAlias = Estimator | storage.PathLike


def load_estimator(choice: EstimatorChoice = "default") -> Estimator:
    """`choice` is one of `ESTIMATORS`, or the folder of a trained estimator. Loaded models are kept.

    A regression estimator picks its noise model by itself. Name a known noise after a colon: "regression:highway".
    """
    if isinstance(choice, Estimator):
        return choice
    name = os.fspath(choice)
    if estimator := _find(name):
        return estimator
    base, _, noise = name.rpartition(":")
    if base and (estimator := _find(base)):
        if not isinstance(estimator, regression.RegressionEstimator):
            raise SettingError(f"{name}: only a regression estimator takes the name of a noise")
        return estimator.for_noise(noise)
    raise SettingError(f"unknown SNR estimator {name!r}: choose from {', '.join(ESTIMATORS)}, or give a folder")


def default_estimator() -> neural.NetworkEstimator:
    """The one that also tells where the speech lies."""
    return cast(neural.NetworkEstimator, _built_in("default"))


def _find(name: str) -> Estimator | None:
    if name in ESTIMATORS:
        return _built_in(name)
    folder = Path(name).absolute()
    if not name or not folder.exists():
        return None
    manifest = folder / storage.MANIFEST
    return _stored(folder, manifest.read_bytes() if manifest.is_file() else b"")


@lru_cache
def _built_in(name: str) -> Estimator:
    baselines = {"wada": WadaEstimator(), "nist": NistEstimator()}
    return baselines.get(name) or _stored(storage.BUNDLED / f"snr-{name}", b"")


@lru_cache(maxsize=8)
def _stored(folder: Path, _manifest: bytes) -> Estimator:
    """The manifest is part of the key, so that a folder trained again is read again."""
    contents = storage.load(folder, MODEL_KIND, MODEL_VERSION)
    method = contents.settings.get("method")
    if method == neural.METHOD:
        return neural.NetworkEstimator.from_contents(contents)
    if method == regression.METHOD:
        return regression.RegressionEstimator.from_contents(contents)
    raise ModelError(f"{folder}: its method {method!r} is unknown to this mmf")
