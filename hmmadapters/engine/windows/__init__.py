"""Kernels that score every window of a sequence."""
