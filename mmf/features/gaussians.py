"""Groups of diagonal Gaussian mixtures: the densities of HMM states and of noise types."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.runtime.lanes import WIDTH, exp, larger, load, log, spread, store
from mmf.units import Floats, Integers

_NOTHING = np.float32(-1e30)


@dataclass(frozen=True, eq=False)
class GaussianMixtures:
    """Mixture `k` owns the Gaussians from `offsets[k]` to `offsets[k + 1]`."""

    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, dimensions)
    variances: Floats  # (gaussians, dimensions)
    offsets: Integers  # (mixtures + 1,)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def stack(cls, mixtures: list[tuple[Floats, Floats, Floats]]) -> Self:
        """From each mixture's weights, means and variances."""
        weights, means, variances = (np.concatenate(parts) for parts in zip(*mixtures, strict=True))
        return cls(weights, means, variances, np.cumsum([0, *(len(mixture[0]) for mixture in mixtures)]))

    def unstack(self) -> list[tuple[Floats, Floats, Floats]]:
        parts = (np.split(array, self.offsets[1:-1]) for array in (self.weights, self.means, self.variances))
        return list(zip(*parts, strict=True))

    def log_likelihoods(self, features: Floats) -> Floats:
        """(frames, mixtures) float32, in Fortran order."""
        return interpolated_log_likelihoods(self, self, 1, features)

    def with_means(self, means: Floats) -> Self:
        moved = replace(self, means=means)
        moved.__dict__["_spread"] = self._spread  # adaptation runs for every utterance
        return moved

    @cached_property
    def projection(self) -> Floats:
        """(gaussians, 2 dimensions + 1): times `[x, x², 1]`, it gives each weighted Gaussian's log density."""
        return _projection(self.means, *self._spread)

    @cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        constants = np.log(np.maximum(self.weights, 1e-30)) - 0.5 * np.log(2 * np.pi * self.variances).sum(axis=1)
        return (1 / self.variances).astype(np.float32), constants.astype(np.float64)

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}/{each.name}": getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str) -> Self:
        """Checks the shapes, since the compiled loops do not."""
        weights, means, variances, offsets = (arrays[f"{prefix}/{each.name}"] for each in fields(cls))
        ordered = offsets[0] == 0 and (np.diff(offsets) > 0).all()
        if not (ordered and means.shape == variances.shape and len(weights) == len(means) == offsets[-1]):
            raise ValueError(f"the arrays of {prefix} do not fit together")
        return cls(weights, means, variances, offsets)


def interpolated_log_likelihoods(
    one: GaussianMixtures, other: GaussianMixtures, weight: float, features: Floats
) -> Floats:
    """(frames, mixtures) of log(`weight` f_one + (1 − `weight`) f_other)."""
    if len(one) != len(other) or not one.means.shape[1] == other.means.shape[1] == features.shape[1]:
        raise ValueError("the features and Gaussians do not fit together")
    tracks, frames = np.require(features.T, np.float32, ["C", "W"]), len(features)
    projections, offsets = (one.projection, other.projection), (one.offsets, other.offsets)
    return _score(tracks, projections, offsets, (float(weight), 1.0 - weight))[:, :frames].T


@compiled()
def _score(tracks: Floats, projections: tuple, offsets: tuple, weights: tuple[float, float]) -> Floats:
    """From (dimensions, frames) to (mixtures, frames), three Gaussians at a time, summed in the registers."""
    dimensions, frames, mixtures = len(tracks), max(tracks.shape[1], WIDTH), len(offsets[0]) - 1
    log_weights = np.float32(math.log(weights[0] + 1e-300)), np.float32(math.log(weights[1] + 1e-300))
    out, panel = np.empty((mixtures, frames), np.float32), np.zeros((2 * dimensions, WIDTH), np.float32)
    for start in range(0, frames, WIDTH):
        first = min(start, frames - WIDTH)
        for row in range(dimensions):
            for lane, value in enumerate(tracks[row, first : first + WIDTH]):
                panel[row, lane], panel[row + dimensions, lane] = value, value * value
        for mixture in range(mixtures):
            peak, total = spread(_NOTHING), spread(0)
            for part in range(int(weights[0] == 0), 1 + int(weights[1] > 0)):
                projection, last = projections[part], offsets[part][mixture + 1] - 1
                for gaussian in range(offsets[part][mixture], last + 1, 3):
                    one, two = projection[gaussian], projection[min(gaussian + 1, last)]
                    three = projection[min(gaussian + 2, last)]
                    a = spread(one[-1] + log_weights[part])
                    b = spread(two[-1] + log_weights[part] if gaussian + 1 <= last else _NOTHING)
                    c = spread(three[-1] + log_weights[part] if gaussian + 2 <= last else _NOTHING)
                    for row in range(2 * dimensions):
                        x = load(panel, row * WIDTH)
                        a, b, c = a + x * one[row], b + x * two[row], c + x * three[row]
                    top = larger(larger(a, b), larger(c, peak))
                    peak, total = top, total * exp(peak - top) + exp(a - top) + exp(b - top) + exp(c - top)
            store(out, mixture * frames + first, peak + log(total))
    return out


@compiled(fastmath=True)
def _projection(means: Floats, precisions: Floats, constants: Floats) -> Floats:
    gaussians, width = means.shape
    projection = np.empty((gaussians, 2 * width + 1), np.float32)
    for gaussian in range(gaussians):
        mean, precision = means[gaussian], precisions[gaussian]
        linear, quadratic = projection[gaussian], projection[gaussian, width:]
        distance = np.float32(0)
        for column in range(width):
            linear[column] = mean[column] * precision[column]
            quadratic[column] = np.float32(-0.5) * precision[column]
            distance += mean[column] * mean[column] * precision[column]
        quadratic[width] = constants[gaussian] - 0.5 * distance
    return projection
