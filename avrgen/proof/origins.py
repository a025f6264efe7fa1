"""Where a formula is not proved, at least no leftover in a register, no flag and no address may enter the result."""

from avrgen.proof.failure import UnprovedError
from avrgen.proof.graph import SYMBOLS, UNKNOWN, Graph, Number


class Origins:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # 1 for each value that is known to follow from constants and admitted numbers alone.
        self._is_clean = bytearray([1] * SYMBOLS)

    def admit(self, number: Number) -> None:
        self._grow()
        for value in number:
            self._is_clean[value] = 1

    def check(self, number: Number, subject: str) -> None:
        self._grow()
        is_clean = self._is_clean
        pending = [value for value in number if not is_clean[value]]
        while pending:
            value = pending.pop()
            if not is_clean[value]:
                operation, *operands, _ = self.graph.definitions[value >> 1]
                if operation == UNKNOWN:
                    raise UnprovedError(f"{subject} may depend on something other than the operands")
                is_clean[value] = 1
                pending += operands

    def _grow(self) -> None:
        self._is_clean += bytes(len(self.graph.bounds) - len(self._is_clean))
