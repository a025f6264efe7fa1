"""Algorithms over field elements, written in Python and compiled to calls of a field's kernels."""
