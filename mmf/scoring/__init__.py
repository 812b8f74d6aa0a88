"""Word and character error rates, with intervals and paired tests."""

from mmf.scoring.aurora import AuroraCondition, aurora_averages
from mmf.scoring.bootstrap import Comparison, compare, interval
from mmf.scoring.branches import BranchingText
from mmf.scoring.word_errors import Score, score

__all__ = ["AuroraCondition", "BranchingText", "Comparison", "Score", "aurora_averages", "compare", "interval", "score"]
