"""Shows that a dropped carry is zero, because the sum that it would carry out of fits without it.

The walk keeps one inequality: weight * suspect + (slack terms) <= a weighted sum of earlier values.
Each step replaces the latest addition's result and carry by its operands. All terms are at least
zero, so once the bounds of the right side total less than the weight, the suspect is zero.
"""

from collections.abc import Container
from heapq import heappop, heappush

from avrgen.proof.facts import Boundary
from avrgen.proof.graph import ADD, MULTIPLY, SYMBOLS, Graph, Value


class Window:
    def __init__(self, graph: Graph, boundary: Boundary) -> None:
        self.graph = graph
        self.boundary = boundary
        self.weights: dict[Value, int] = {}
        # The most that the right side can be.
        self.total = 0
        # Negated, so that the latest comes first.
        self.additions: list[int] = []

    def proves_zero(self, suspect: Value, weight: int, others: Container[Value]) -> bool:
        """Lowers the bound of the suspect to zero if it can, and those of the `others` met on the way.

        The weight is a power of two; the larger, the more columns down the walk stays exact.
        """
        bounds, weights = self.graph.bounds, self.weights
        slack = [(suspect, weight)]
        self._include(suspect, weight)
        while self.total >= weight:
            if not self.additions:
                return False
            result = -heappop(self.additions)
            carry = result + 1
            result_weight, carry_weight = weights.pop(result, 0), weights.pop(carry, 0)
            self.total -= result_weight * bounds[result] + carry_weight * bounds[carry]
            scale = _covering(result_weight, carry_weight)
            if carry in others:
                slack.append((carry, (scale << 8) - carry_weight))
            for operand in self.graph.definitions[result >> 1][1:4]:
                if operand:
                    self._include(operand, scale)
        for value, value_weight in slack:
            if value_weight > self.total:
                bounds[value] = 0
        return True

    def _include(self, value: Value, weight: int) -> None:
        graph, weights = self.graph, self.weights
        operation = graph.definitions[value >> 1][0]
        if value < SYMBOLS or not graph.bounds[value] or operation not in (ADD, MULTIPLY) or value in self.boundary:
            self.total += weight * graph.bounds[value]
        elif operation == ADD:
            if value not in weights and value ^ 1 not in weights:
                heappush(self.additions, -(value & ~1))
            weights[value] = weights.get(value, 0) + weight
            self.total += weight * graph.bounds[value]
        else:
            self.total -= self._most_of_product(value & ~1)
            weights[value] = weights.get(value, 0) + weight
            self.total += self._most_of_product(value & ~1)

    def _most_of_product(self, low: Value) -> int:
        bounds = self.graph.bounds
        low_weight, high_weight = self.weights.get(low, 0), self.weights.get(low + 1, 0)
        if not low_weight or not high_weight:
            return low_weight * bounds[low] + high_weight * bounds[low + 1]
        _, x, y, _, _ = self.graph.definitions[low >> 1]
        as_word = _covering(low_weight, high_weight) * (bounds[x] * bounds[y])
        return min(as_word, low_weight * bounds[low] + high_weight * bounds[low + 1])


def _covering(low_weight: int, high_weight: int) -> int:
    """The least weight of low + 256 * high that gives each of them at least its own."""
    return max(low_weight, (high_weight + 255) >> 8)
