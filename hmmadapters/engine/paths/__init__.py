"""Decoding beyond the one best path, from the forward passes of `chain`. Twins: `hmmreference.paths`."""
