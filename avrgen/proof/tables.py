"""Values that depend on a few carry bits only, such as masks, signs and tallies, by truth table."""

from avrgen.proof.facts import Boundary
from avrgen.proof.graph import DEEP, SELECT, SYMBOLS, UNKNOWN, Graph, Value, evaluate

# The bits that are taken as 0 or 1 in one case of a proof.
Case = dict[Value, int]
Bits = frozenset[Value]

MOST_BITS = 10


class UndecidedError(Exception):
    """The proof must be split on this bit."""

    def __init__(self, bit: Value) -> None:
        super().__init__()
        self.bit = bit


class Tables:
    def __init__(self, graph: Graph, boundary: Boundary, case: Case) -> None:
        self.graph = graph
        self.boundary = boundary
        self.case = case
        self._supports: dict[Value, Bits | None] = {}

    def support(self, value: Value) -> Bits | None:
        """The free bits that determine the value, or None unless there are few enough."""
        if value < SYMBOLS or value in self.case or not self.graph.bounds[value]:
            return frozenset()
        if value in self.boundary:
            return None
        if value not in self._supports:
            bits = self._support_of_operands(value)
            self._supports[value] = frozenset((value,)) if bits is None and self.graph.bounds[value] == 1 else bits
        return self._supports[value]

    def constant(self, value: Value) -> int | None:
        """The value in this case, asking for a finer case if that would fix it. None if none would."""
        bits = self.support(value)
        if bits:
            raise UndecidedError(max(bits))
        return None if bits is None else self._evaluate(value, dict(self.case))

    def polynomial(self, value: Value) -> dict[Bits, int] | None:
        """The value as a weighted sum of products of free bits. That form is unique, so equal sums cancel."""
        support = self.support(value)
        if support is None:
            return None
        subsets: list[Bits] = [frozenset()]
        for bit in support:
            subsets += [subset | {bit} for subset in subsets]
        weights = {
            ones: self._evaluate(value, self.case | {bit: int(bit in ones) for bit in support}) for ones in subsets
        }
        # The Moebius transform turns the table of values into the table of weights.
        for bit in support:
            for ones in subsets:
                if bit in ones:
                    weights[ones] -= weights[ones - {bit}]
        return {ones: weight for ones, weight in weights.items() if weight}

    def _support_of_operands(self, value: Value) -> Bits | None:
        if not 0 < self.graph.depths[value] < DEEP:
            return None
        bits: Bits = frozenset()
        for operand in self._operands(value):
            more = self.support(operand)
            if more is None or len(bits := bits | more) > MOST_BITS:
                return None
        return bits

    def _operands(self, value: Value) -> tuple[Value, Value, Value]:
        operation, x, y, z, _ = self.graph.definitions[value >> 1]
        assert operation != UNKNOWN
        if operation == SELECT and (condition := self.constant(z)) is not None:
            return (x, 0, 1) if condition else (0, y, 0)
        return x, y, z

    def _evaluate(self, value: Value, known: dict[Value, int]) -> int:
        if value < SYMBOLS:
            return value
        if not self.graph.bounds[value]:
            return 0
        if value not in known:
            x, y, z = (self._evaluate(operand, known) for operand in self._operands(value))
            known[value] = evaluate(self.graph.definitions[value >> 1][0], x, y, z)[value & 1]
        return known[value]
