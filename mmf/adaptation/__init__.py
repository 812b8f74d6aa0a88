"""Jacobian adaptation of Gaussian means, and interpolation of state densities."""

from mmf.adaptation.interpolation import interpolate
from mmf.adaptation.jacobian import Jacobian

__all__ = ["Jacobian", "interpolate"]
