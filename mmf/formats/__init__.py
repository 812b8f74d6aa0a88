"""Kaldi directories, manifests, transcripts and tables."""
