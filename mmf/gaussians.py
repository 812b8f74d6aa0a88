"""Groups of diagonal Gaussian mixtures: the densities of HMM states and of noise types."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from mmf.logsum import log_sum_rows
from mmf.units import Floats, Integers

_BLOCK_FRAMES = 512  # keeps a block's scores in cache
_VECTOR_FRAMES = 32  # a multiple of this leaves the vector loops no slow remainder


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
        out = np.empty((len(self), len(features)), np.float32)
        for first in range(0, len(features), _BLOCK_FRAMES):
            scores = self.projection @ expand(features[first : first + _BLOCK_FRAMES]).T
            log_sum_rows(scores, self.offsets, out, first)
        return out.T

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


def expand(features: Floats) -> Floats:
    """`[x, x², 1]` for each frame, then rows of zeros up to a multiple of the vector length."""
    return _expand(np.ascontiguousarray(features, np.float32), -len(features) % _VECTOR_FRAMES)


@njit(cache=True, nogil=True)
def _expand(features: Floats, padding: int) -> Floats:
    frames, width = features.shape
    expanded = np.zeros((frames + padding, 2 * width + 1), np.float32)
    for frame in range(frames):
        values, plain, squares = features[frame], expanded[frame], expanded[frame, width:]
        for column in range(width):
            plain[column] = values[column]
            squares[column] = values[column] * values[column]
        squares[width] = 1
    return expanded


@njit(cache=True, nogil=True, fastmath=True)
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
