"""Typed words: how they are written, and how they sound."""
