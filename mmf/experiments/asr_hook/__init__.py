"""The word error rates of Whisper and wav2vec2 in noise, raw and through the hook."""

from mmf.experiments.asr_hook.comparison import Recipe, run

__all__ = ["Recipe", "run"]
