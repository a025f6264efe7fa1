"""Row scanning: one byte times a run of bytes, at 5 cycles a product less one a row.

MUL destroys the carry, so a chain holds one product straight from MUL and any that were parked
before it. Parking costs a cycle and so does catching a chain's carry; the last chain of a row ends
in a new top byte, which cannot overflow, and so costs neither. With a single strip this is operand
scanning.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from avrgen.integer.plans import EITHER, Choices, Product, Shape, even_parts
from avrgen.ir.machine import Machine
from avrgen.ir.values import CLEAR, BuildError, Byte, Number, PlanError, bytes_to_hold

PARK, CHAIN = True, False
WIDEST_STRIP = 12


@cache
def row_schedule(width: int) -> tuple[tuple[bool, int], ...]:
    """The order of a row's products. At most two are parked at once, and only one up to a width of 5."""
    if width <= 2:
        return tuple((CHAIN, index) for index in range(width))
    at = 1 if width % 4 == 1 else 0
    steps = [(PARK, 1), (CHAIN, 0)] if at else [(PARK, 0)]
    # Here and after each round, product `at` is parked and all below it are added.
    while width - at > 6:
        steps += [(PARK, at + 3), (CHAIN, at + 2), (PARK, at + 4), (CHAIN, at + 1)]
        at += 4
    steps += [(PARK, index) for index in range(at + 2, width - 2) if (index - at) % 2 == 0 and width - at == 6]
    steps.append((CHAIN, width - 2))
    steps += [(PARK, index) for index in range(at + 1, width - 1, 2) if (width - at) % 2 == 0]
    return (*steps, (CHAIN, width - 1))


class RowSum:
    """A sum of rows, each of which adds one byte at the top."""

    def __init__(self, m: Machine, start: Number) -> None:
        self.m = m
        self.digits = list(start.bytes)
        self.high = start.high
        self._top: Byte | None = None

    def add_row(self, offset: int, x: Byte, ys: list[Byte], extra: Callable[[], Byte] | None = None) -> None:
        """Add (x * ys + extra) * 256**offset. The extra byte is asked for only when it is needed."""
        under = len(self.digits) - offset
        if under > len(ys) or (extra and under < 1):
            raise BuildError("a row must reach the top of the sum")
        if under:
            self._add_at_top(x, ys[:under], extra)
        else:
            self.digits += self.m.park(self.m.mul(x, ys[0]))
            self.high += x.high * ys[0].high << 8 * offset
        for y in ys[max(under, 1) :]:
            self._add_at_top(x, [y], None)

    def _add_at_top(self, x: Byte, ys: list[Byte], extra: Callable[[], Byte] | None) -> None:
        m, offset = self.m, len(self.digits) - len(ys)
        row_high = 255 if extra else 0
        for index, y in enumerate(ys):
            row_high += x.high * y.high << 8 * index
        self.high += row_high << 8 * offset
        if bytes_to_hold(self.high) > len(self.digits) + 1:
            raise BuildError("the new top byte may overflow")
        parked: dict[int, tuple[Byte, Byte]] = {}
        self._top = None
        for parks, index in row_schedule(len(ys)):
            low, high = m.mul(x, ys[index])
            if parks:
                parked[index] = m.park((low, high))
                continue
            if extra and len(ys) == 1:
                low, carry = m.add(low, extra())
                high, extra = m.absorb(high, carry, self._new_top()), None
            first, addend = index, [low, high]
            while first - 2 in parked:
                first -= 2
                addend = [*parked.pop(first), *addend]
            while first + len(addend) in parked:
                addend += parked.pop(first + len(addend))
            if extra and first == 1:
                first, addend, extra = 0, [extra(), *addend], None
            self._chain(offset, first, addend, parked)

    def _chain(self, offset: int, first: int, addend: list[Byte], parked: dict[int, tuple[Byte, Byte]]) -> None:
        m, digits, carry = self.m, self.digits, CLEAR
        column = offset + first
        for byte in addend:
            if column == len(digits):
                digits.append(m.add(self._new_top(), byte, carry)[0])
                return
            digits[column], carry = m.add(digits[column], byte, carry)
            column += 1
        if column == len(digits):
            self._top = m.absorb(self._new_top(), carry)
        else:
            # The high byte of a product is at most 254.
            low, high = parked[column - offset - 1]
            parked[column - offset - 1] = low, m.absorb(high, carry, self._new_top())

    def _new_top(self) -> Byte:
        """Until a carry reaches it, it also serves as the zero that the row needs."""
        if self._top is None:
            self._top = self.m.fresh_zero()
        return self._top


def multiply_by_rows(m: Machine, a: Number, b: Number, plus: Number) -> Number:
    """b stays in registers while a passes by."""
    total, rest = RowSum(m, plus.split(len(b))[0]), plus.bytes[len(b) :][::-1]
    for index, x in enumerate(a.bytes):
        total.add_row(index, x, b.bytes, rest.pop if len(b) <= index < len(plus) else None)
    return Number(total.digits, a.high * b.high + plus.high)


@dataclass(frozen=True)
class Rows(Product):
    method: ClassVar[str] = "row-scanning"

    strips: int = 1
    # Whether a stays in registers and b passes by.
    swap: bool = False
    # The operands to load at the start, in this order, rather than as they are needed.
    preload: str = ""

    def choices(self, shape: Shape) -> Choices:
        held = shape[0] if self.swap else shape[1]
        fewest = -(-held // WIDEST_STRIP)
        strips = range(fewest, min(held, fewest + 2 + held // 16) + 1)
        return {"strips": strips, "swap": EITHER, "preload": ("", "a", "b", "ab", "ba")}

    def multiply(self, m: Machine, a: Number, b: Number, plus: Number) -> Number:
        for name in self.preload:
            m.fetch((a if name == "a" else b).bytes)
        passing, held = (b, a) if self.swap else (a, b)
        if self.strips > len(held) or len(plus) > max(len(passing), len(held) // self.strips):
            raise PlanError("the strips are too narrow")
        digits: list[Byte] = []
        upper = plus
        for strip in even_parts(len(held), self.strips):
            part = Number(held.bytes[strip.start : strip.stop])
            if self.strips == 1:
                product = multiply_by_rows(m, passing, part, upper)
            else:
                with m.step(f"strip over bytes {strip.start} to {strip.stop - 1}"):
                    product = multiply_by_rows(m, passing, part, upper)
            lower, upper = product.split(len(strip))
            digits += lower.bytes
        result = Number(digits + upper.bytes, a.high * b.high + plus.high)
        m.claim_product("P", result, a, b, plus)
        return result
