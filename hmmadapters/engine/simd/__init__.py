"""Explicit SIMD for Numba, and aligned memory for it to work in."""
