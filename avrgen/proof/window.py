"""Shows that a dropped carry is zero, because the sum that it would carry out of fits without it.

The walk keeps one inequality: weight * suspect + (slack terms) <= a weighted sum of earlier values.
Each step replaces the latest addition's result and carry by its operands. All terms are at least
zero, so once the bounds of the right side total less than the weight, the suspect is zero.
"""

from collections.abc import Container
from heapq import heappop, heappush

from avrgen.proof.facts import Boundary, Fact
from avrgen.proof.graph import ADD, MULTIPLY, Graph, Value


class Window:
    def __init__(self, graph: Graph, boundary: Boundary) -> None:
        self.graph = graph
        self.boundary = boundary
        # The weights of the results and carries that the walk may yet replace.
        self.weights: dict[Value, int] = {}
        # The most that the right side can be.
        self.total = 0
        # Negated, so that the latest comes first.
        self.additions: list[int] = []
        # For each product or proved number met: the most that its bytes can add one by one, and the
        # least multiple of the whole that gives each of them its weight.
        self.words: dict[Value | Fact, tuple[int, int]] = {}
        self.weights_in_words: dict[Value, int] = {}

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
            scale = max(result_weight, _divided_up(carry_weight, 1))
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
        bounds, weights = self.graph.bounds, self.weights
        if not bounds[value]:
            return
        operation, x, y, _, _ = self.graph.definitions[value >> 1]
        if value in self.boundary.facts.about:
            fact = self.boundary.facts.about[value][-1]
            self._include_in_word(value, weight, fact, fact.number.index(value), fact.limit)
        elif operation == MULTIPLY:
            self._include_in_word(value, weight, value & ~1, value & 1, bounds[x] * bounds[y])
        else:
            self.total += weight * bounds[value]
            if operation == ADD and value not in self.boundary.inputs:
                if value not in weights and value ^ 1 not in weights:
                    heappush(self.additions, -(value & ~1))
                weights[value] = weights.get(value, 0) + weight

    def _include_in_word(self, value: Value, weight: int, word: Value | Fact, position: int, limit: int) -> None:
        """The bytes of a product cannot all be at their bounds at once."""
        by_bytes, scale = self.words.get(word, (0, 0))
        self.total -= min(by_bytes, scale * limit)
        self.weights_in_words[value] = self.weights_in_words.get(value, 0) + weight
        by_bytes += weight * self.graph.bounds[value]
        scale = max(scale, _divided_up(self.weights_in_words[value], position))
        self.words[word] = by_bytes, scale
        self.total += min(by_bytes, scale * limit)


def _divided_up(weight: int, byte_count: int) -> int:
    return -(-weight >> 8 * byte_count)
