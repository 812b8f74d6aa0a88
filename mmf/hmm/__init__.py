"""Whole-word HMM sets, word networks, Viterbi decoding and Baum-Welch re-estimation."""

from mmf.hmm.model_set import ModelSet, Topology
from mmf.hmm.network import WordNetwork, transcript_network, word_loop
from mmf.hmm.viterbi import Path, viterbi

__all__ = ["ModelSet", "Path", "Topology", "WordNetwork", "transcript_network", "viterbi", "word_loop"]
