"""Trains the speech network, which knows English phones, from transcribed speech and recorded sounds."""
