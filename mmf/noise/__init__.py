"""Speech detection, noise type and noise tracking."""
