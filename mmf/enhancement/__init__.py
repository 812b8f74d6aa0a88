"""Wiener enhancement: four classical estimators of the a priori SNR and a learned one, and quality measures."""

from mmf.enhancement.learned import EnhancerModel
from mmf.enhancement.settings import METHODS, Settings
from mmf.enhancement.stream import Enhancer, enhance, enhance_blocks

__all__ = ["METHODS", "Enhancer", "EnhancerModel", "Settings", "enhance", "enhance_blocks"]
