"""Arithmetic in GF(2^m): one module for each method, and the kernels that they share."""
