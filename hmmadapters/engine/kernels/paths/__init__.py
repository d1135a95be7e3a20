"""Kernels that work on a stored forward pass. Twins: `hmmreference.paths`."""
