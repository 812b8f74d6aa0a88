"""The a priori SNR paper's comparison, on the open benchmark's digit strings: its three tables and two figures."""

from mmf.experiments.wiener.comparison import Recipe, run

__all__ = ["Recipe", "run"]
