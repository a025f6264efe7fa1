"""Finds every value that a distance computed from data can take, so that a look-up can be kept inside its table."""

from typing import NamedTuple

from avrgen.proof.graph import AND, SYMBOLS, UNKNOWN, Graph, Value, evaluate, submasks

_LONGEST_DERIVATION = 8


class Distance(NamedTuple):
    """A 16-bit function of one byte, the selector, which has no bits outside the mask."""

    selector: Value
    mask: int
    # In the order of `submasks(mask)`.
    amounts: tuple[int, ...]


def distance_in(graph: Graph, low: Value, high: Value) -> Distance | None:
    """None unless the two bytes follow from one index and constants."""
    indices = {_index_of(graph, value) for value in (low, high) if value >= SYMBOLS}
    if len(indices) != 1:
        return None
    index = indices.pop()
    mask = _possible_bits(graph, index)
    lows, highs = (_values(graph, value, index, submasks(mask)) for value in (low, high))
    return Distance(index, mask, tuple(x | y << 8 for x, y in zip(lows, highs, strict=True)))


def _index_of(graph: Graph, value: Value) -> Value:
    """Goes back through operations on one byte and constants, as far as a mask."""
    for _ in range(_LONGEST_DERIVATION):
        operation, *operands, _ = graph.definitions[value >> 1]
        symbols = {operand for operand in operands if operand >= SYMBOLS}
        if operation in (AND, UNKNOWN) or len(symbols) != 1:
            break
        value = symbols.pop()
    return value


def _possible_bits(graph: Graph, value: Value) -> int:
    mask = (1 << graph.bounds[value].bit_length()) - 1
    operation, x, y, _, _ = graph.definitions[value >> 1]
    return mask & min(x, y) if operation == AND and min(x, y) < SYMBOLS else mask


def _values(graph: Graph, value: Value, index: Value, choices: tuple[int, ...]) -> tuple[int, ...]:
    if value == index:
        return choices
    if value < SYMBOLS:
        return (value,) * len(choices)
    operation, x, y, z, _ = graph.definitions[value >> 1]
    columns = {operand: _values(graph, operand, index, choices) for operand in {x, y, z}}
    return tuple(evaluate(operation, *row)[value & 1] for row in zip(columns[x], columns[y], columns[z], strict=True))
