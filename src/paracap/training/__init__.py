"""Data to batches, the loop, checkpoints."""
