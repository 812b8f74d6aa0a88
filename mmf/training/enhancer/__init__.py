"""Trains the learned estimator of the a priori SNR. Importing its modules needs PyTorch."""
