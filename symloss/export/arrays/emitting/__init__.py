"""Kernels as Python text: for an array namespace, or as loops for numba."""
