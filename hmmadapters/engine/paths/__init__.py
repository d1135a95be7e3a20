"""Decoding beyond the one best path. Each module reuses the sweeps, spans and checkpoints of the engine."""
