"""Finds, by trying all its operands, whether an operation only moves and adds bits over GF(2)."""

from functools import cache
from typing import NamedTuple

from avrgen.proof.graph import SYMBOLS, UNKNOWN, Graph, Value, evaluate

# A byte and a carry.
_MOST_BITS = 9


class Move(NamedTuple):
    """The bits in the mask of the operand at this position, moved up by the distance."""

    position: int
    mask: int
    distance: int


class _Variable(NamedTuple):
    # Where it first stands among the operands.
    position: int
    bits: int


def as_moves(graph: Graph, value: Value) -> tuple[int, tuple[Move, ...]] | None:
    """A constant and the moves whose sum is the value, if there are any."""
    operation, *operands, _ = graph.definitions[value >> 1]
    if operation == UNKNOWN:
        return None
    shape = (x if x < SYMBOLS else _Variable(operands.index(x), graph.bounds[x].bit_length()) for x in operands)
    return _moves(operation, value & 1, *shape)


@cache
def _moves(operation: str, half: int, *shape: int | _Variable) -> tuple[int, tuple[Move, ...]] | None:
    variables = sorted({operand for operand in shape if isinstance(operand, _Variable)})
    bits = [(variable.position, bit) for variable in variables for bit in range(variable.bits)]
    if len(bits) > _MOST_BITS:
        return None

    def outcome(choice: int) -> int:
        values = [0] * len(shape)
        for rank, (position, bit) in enumerate(bits):
            values[position] |= (choice >> rank & 1) << bit
        x, y, z = (operand if isinstance(operand, int) else values[operand.position] for operand in shape)
        return evaluate(operation, x, y, z)[half]

    constant = outcome(0)
    expected, masks = [constant], dict[tuple[int, int], int]()
    for rank, (position, bit) in enumerate(bits):
        change = outcome(1 << rank) ^ constant
        expected += [earlier ^ change for earlier in expected]
        for place in range(8):
            if change >> place & 1:
                masks[position, place - bit] = masks.get((position, place - bit), 0) | 1 << bit
    if expected != list(map(outcome, range(len(expected)))):
        return None
    return constant, tuple(Move(position, mask, distance) for (position, distance), mask in masks.items())
