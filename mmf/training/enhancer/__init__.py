"""Trains the learned estimator of the a priori SNR. Importing its modules, other than `examples`, needs PyTorch."""
