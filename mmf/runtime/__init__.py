"""What the rest runs on: Numba and its vectors, ONNX Runtime, workers and progress."""
