"""Spectra, MFCCs and their deltas."""
