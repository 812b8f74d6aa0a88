"""Builds model databases and trains the networks."""
