"""The two routines of a prime field that work on bits rather than sums."""

from avrgen.proof.failure import UnprovedError
from avrgen.proof.graph import AND, OR, SYMBOLS, UNKNOWN, XOR, Graph, Number, Value, evaluate

# Longer chains of operations than these routines need are refused, which bounds the recursion.
DEEPEST = 16


def _constant(graph: Graph, value: Value, known: dict[Value, int], depth: int = DEEPEST) -> int | None:
    if value < SYMBOLS or value in known:
        return known.get(value, value)
    operation, *operands, _ = graph.definitions[value >> 1]
    if operation == UNKNOWN or not depth:
        return None
    constants = [found for operand in operands if (found := _constant(graph, operand, known, depth - 1)) is not None]
    return evaluate(operation, *constants)[value & 1] if len(constants) == len(operands) else None


def _exclusive_or(graph: Graph, value: Value, known: dict[Value, int], depth: int = DEEPEST) -> frozenset[Value]:
    """The values whose exclusive or this is."""
    operation, x, y, *_ = graph.definitions[value >> 1]
    if depth and operation == XOR:
        return _exclusive_or(graph, x, known, depth - 1) ^ _exclusive_or(graph, y, known, depth - 1)
    for byte, mask in ((x, y), (y, x)) if depth and operation == AND else ():
        if (constant := _constant(graph, mask, known)) in (0, 255):
            return _exclusive_or(graph, byte, known, depth - 1) if constant else frozenset()
    return frozenset((value,))


def prove_swap(graph: Graph, inputs: dict[str, Number], outputs: dict[str, Number]) -> None:
    for bit, sources in enumerate(("ab", "ba")):
        for name, source in zip("ab", sources, strict=True):
            found = [_exclusive_or(graph, value, {inputs["bit"][0]: bit}) for value in outputs[name]]
            if found != [{value} for value in inputs[source]]:
                raise UnprovedError(f"with bit = {bit}, {name} does not end as the old {source}")


def tested_bytes(graph: Graph, answer: Value) -> set[Value]:
    """The answer must be 1 if the OR of these bytes is zero, and else 0."""
    seen = answer
    for _ in range(DEEPEST):
        operation, *operands, _ = graph.definitions[seen >> 1]
        if operation != OR:
            seen = max(operands)
    if seen < SYMBOLS or any(_constant(graph, answer, {seen: byte}) != (byte == 0) for byte in range(256)):
        raise UnprovedError("the answer is not whether an OR of bytes is zero")
    tested, pending = set(), [seen]
    while pending:
        operation, x, y, *_ = graph.definitions[(value := pending.pop()) >> 1]
        if operation == OR:
            pending += [x, y]
        else:
            tested.add(value)
    return tested
