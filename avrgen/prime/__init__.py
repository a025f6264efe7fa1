"""Arithmetic modulo an odd prime: representations, reductions and the routines over them."""
