"""Compiled kernels, vector arithmetic, seeds, progress and the parallel map."""
