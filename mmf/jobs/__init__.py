"""Each command's work, callable from Python."""
