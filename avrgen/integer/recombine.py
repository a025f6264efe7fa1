"""The last step of refined Karatsuba, which products and squares share.

With B = 256**k and H' = H + L_hi, the result is (1 + B) * (L_lo + B * H') + B * M. Its middle bytes are
the sum of M, `first` = (L_lo, the low bytes of H') and `second` = H'. The high bytes of H' take the carries.
"""

from __future__ import annotations

from avrgen.ir.arithmetic import add, chain
from avrgen.ir.machine import Machine
from avrgen.ir.sums import Sum, Tally, Term
from avrgen.ir.values import CLEAR, NOTHING, Byte, Number

# The order in which `first`, `second` and M are summed. F sums the first two as soon as they exist.
SUM_ORDERS = ("1M2", "2M1", "12M", "F")
SEGMENTS = (1, 2, 3, 4)


class Recombination:
    def __init__(self, m: Machine, split: int, order: str, segments: int, middle_sign: int) -> None:
        self.m = m
        self.split = split
        self.order = order
        self.segments = segments
        self.closing_sign = middle_sign if order in ("12M", "F") else 1
        self.tally = Tally(m)
        self.low = NOTHING
        self.high = NOTHING
        # The addend's low `split` bytes, and those above that nobody else has taken.
        self.plus_low = NOTHING
        self.plus_high = NOTHING
        self._bottom: list[Byte] = []
        self._sum: Sum | None = None

    def outer_products_done(self, high_has_overlap: bool) -> None:
        if not high_has_overlap:
            with self.m.step("H += L_hi, which cannot overflow"):
                self.high = add(self.m, self.high, self.low.split(self.split)[1])
        if self.order == "F":
            with self.m.step("middle = L + H, sharing the bytes that overlap"):
                self._sum, terms = self._begin()
                self._sum.add(terms, self.segments)

    def finish(self, middle: Term, high: int) -> Number:
        with self.m.step("sum the three products" if self._sum is None else "add M to the middle"):
            total, terms = (self._sum, []) if self._sum else self._begin()
            terms.insert(len(terms) if self.order in ("12M", "F") else len(terms) - 1, middle)
            total.add(terms, self.segments, close=True)
        return Number(self._bottom + total.digits, high)

    def _begin(self) -> tuple[Sum, list[Term]]:
        self._bottom = self.low.bytes[: self.split]
        shared = len(self.high) - self.split
        first, second = self._bottom + self.high.bytes[:shared], self.high.bytes
        if self.order == "2M1":
            first, second = second, first
        terms = [Term(self.plus_high.bytes), Term(second)] if len(self.plus_high) else [Term(second)]
        if len(self.plus_low):
            self._bottom, terms[0].carry = chain(self.m, self.plus_low.bytes, self._bottom, 1, CLEAR)
        return Sum(self.tally, first, self.high.bytes[shared:], self.closing_sign), terms
