"""The signal-to-noise ratio of a recording, from the recording alone."""

from mmf.snr.estimate import Estimator, SnrEstimate, SnrWindow
from mmf.snr.loading import ESTIMATORS, EstimatorChoice, load_estimator
from mmf.snr.recordings import estimate_snr, estimate_snr_windows

__all__ = [
    "ESTIMATORS",
    "Estimator",
    "EstimatorChoice",
    "SnrEstimate",
    "SnrWindow",
    "estimate_snr",
    "estimate_snr_windows",
    "load_estimator",
]
