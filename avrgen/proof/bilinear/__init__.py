"""Proves formulas over GF(2^m)."""

from collections.abc import Sequence

from avrgen.fields import BinaryField
from avrgen.proof.failure import UnprovedError
from avrgen.proof.graph import Graph, Number


def is_affordable(operation: str, field: BinaryField) -> bool:
    return False


def prove_values(graph: Graph, field: BinaryField, operation: str, inputs: Sequence[Number], result: Number) -> None:
    raise UnprovedError(f"the values of {operation} are beyond the prover")
