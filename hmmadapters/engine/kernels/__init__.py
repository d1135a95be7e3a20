"""Everything that Numba compiles. Kernels check nothing and allocate nothing: their callers do both."""
