"""What the digit experiments share: their data, their model stages and their evaluation."""
