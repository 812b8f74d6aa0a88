"""Trains the SNR estimators."""
