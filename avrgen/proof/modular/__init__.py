"""Proves the value and the range of a prime-field routine's result.

`stages` finds each marked sum's exact linear form and its range, in every case of the masks that it
uses. `goals` then traces the result back through those forms, modulo the prime.
"""

from avrgen.proof.modular.goals import prove_values

__all__ = ["prove_values"]
