"""Kernels that read a sequence as overlapping words, in phases of a period."""
