"""Whole-or-nothing output, and stored models."""
