"""Kernels for a row of nodes, each with a match, an insert and a delete state. Twins: `hmmreference.profiles`."""
