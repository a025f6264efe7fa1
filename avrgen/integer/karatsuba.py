"""Refined subtractive Karatsuba (Hutter and Schwabe), and a form of it without absolute values.

The complement form leaves each difference in two's complement, as u - s * B. The product of the two
is then u * v less B * (s_u * v + s_v * u), plus B * B if both signs are set. That saves negating the
differences and the product, and lets M take an addend, but u and v are needed a second time.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations
from typing import ClassVar

from avrgen.integer.plans import EITHER, Choices, Product, Shape
from avrgen.integer.recombine import SEGMENTS, SUM_ORDERS, Recombination
from avrgen.ir.arithmetic import Signed, abs_diff, wrapped
from avrgen.ir.machine import Machine
from avrgen.ir.sums import Tally, Term
from avrgen.ir.values import CLEAR, NOTHING, Byte, Flag, Number

# L, H and M are the products; A and B the differences, which M needs.
ORDERS = tuple("".join(order) for order in permutations("LHABM") if order.index("M") > max(map(order.index, "AB")))


def splits(size: int) -> range:
    """The low half is the shorter, so that H has room for L's high half."""
    return range(max(1, size // 2 - 1), size // 2 + 1)


def correct(m: Machine, product: Number, u: Signed, v: Signed, tally: Tally, sign: int, branch: bool) -> Number:
    """Turn the product of two wrapped numbers into the true one; `sign` says how its top is tallied."""
    digits = list(product.bytes)
    for factor, other in ((u, v), (v, u)):
        carry, offset = CLEAR, len(factor.digits)
        if branch:
            m.fork(factor.mask)
        for index, byte in enumerate(other.digits.bytes, offset):
            digits[index], carry = m.sub(digits[index], byte if branch else m.logic("and", byte, factor.mask), carry)
            if branch:
                m.otherwise("nop")
        if branch:
            tally.count_in_arm(carry, -sign, v.mask if factor is u else None)
            m.join()
        elif factor is u:
            tally.count_against(carry, -sign, m.logic("and", u.mask, v.mask))
        else:
            tally.count_carry(carry, -sign)
    return Number(digits)


@dataclass(frozen=True)
class Karatsuba(Product):
    method: ClassVar[str] = "karatsuba"

    split: int
    low: Product
    high: Product
    middle: Product
    order: str = "LABHM"
    complement: bool = False
    # Which differences are high half minus low half.
    reverse: str = ""
    # Whether H takes L's high half as its addend, where L comes first.
    merge: bool = True
    branch: bool = False
    sign_in_t: bool = False
    sum_order: str = "12M"
    segments: int = 1
    # The children that take their own differences when this node takes its, while the bytes are at hand.
    eager: str = ""

    def choices(self, shape: Shape) -> Choices:
        return {
            "split": splits(min(shape)),
            "order": ORDERS,
            "complement": EITHER,
            "reverse": ("", "A", "B", "AB"),
            "merge": EITHER,
            "branch": EITHER,
            "sign_in_t": EITHER,
            "sum_order": SUM_ORDERS,
            "segments": SEGMENTS,
            "eager": ("", "M", "L", "H", "LM", "HM"),
        }

    def children(self, shape: Shape) -> dict[str, Shape]:
        upper = tuple(size - self.split for size in shape)
        return {"low": (self.split, self.split), "high": upper, "middle": upper}

    def method_name(self) -> str:
        return "complement-karatsuba" if self.complement else self.method

    def multiply(self, m: Machine, a: Number, b: Number, plus: Number) -> Number:
        return _Node(m, self).multiply(a, b, plus)


class _Node:
    """One use of a plan: the differences taken so far, its own and those of its children."""

    def __init__(self, m: Machine, plan: Karatsuba) -> None:
        self.m = m
        self.plan = plan
        self.differences: dict[str, Signed] = {}
        self.plans = {"L": plan.low, "H": plan.high, "M": plan.middle}
        self.nodes = {name: _Node(m, child) for name, child in self.plans.items() if isinstance(child, Karatsuba)}
        self.done = ""
        self.sign: Byte | Flag | None = None

    def multiply(self, a: Number, b: Number, plus: Number) -> Number:
        m, plan = self.m, self.plan
        (a_lo, a_hi), (b_lo, b_hi) = a.split(plan.split), b.split(plan.split)
        # (a_lo - a_hi) * (b_lo - b_hi) is subtracted; reversing one difference makes it an addition.
        sign = 1 if len(plan.reverse) == 1 else -1
        total = Recombination(m, plan.split, plan.sum_order, plan.segments, sign)
        total.plus_low, total.plus_high = plus.split(plan.split)
        middle_plus = NOTHING
        if plan.complement and sign > 0:
            middle_plus, total.plus_high = total.plus_high, NOTHING
        merges = plan.merge and plan.order.index("L") < plan.order.index("H")
        middle = NOTHING
        for name in plan.order:
            if name == "L":
                total.low = self._child(name, "L = a_lo * b_lo", a_lo, b_lo, NOTHING)
            elif name == "H" and merges:
                total.high = self._child(name, "H = a_hi * b_hi + L_hi", a_hi, b_hi, total.low.split(plan.split)[1])
            elif name == "H":
                total.high = self._child(name, "H = a_hi * b_hi", a_hi, b_hi, NOTHING)
            elif name == "M":
                middle = self._middle(middle_plus, total.tally, sign * total.closing_sign)
            elif name not in self.differences:
                self.take_difference(name, a if name == "A" else b)
            self.done += name
            if name in "LH" and "L" in self.done and "H" in self.done:
                total.outer_products_done(merges)
        term = Term(middle.bytes, sign, self.sign)
        term.forked = plan.branch and not plan.complement
        result = total.finish(term, a.high * b.high + plus.high)
        m.claim_product("K", result, a, b, plus)
        return result

    def take_difference(self, side: str, operand: Number) -> None:
        m, plan, letter = self.m, self.plan, side.lower()
        low, high = operand.split(plan.split)
        self._prepare("L", side, low)
        self._prepare("H", side, high)
        x, y = (high, low) if side in plan.reverse else (low, high)
        formula = f"{letter}_hi - {letter}_lo" if side in plan.reverse else f"{letter}_lo - {letter}_hi"
        with m.step(f"d{letter} = {formula}, " + ("wrapped" if plan.complement else "as sign and magnitude")):
            m.fetch(x.bytes)
            self.differences[side] = wrapped(m, x, y, -1) if plan.complement else abs_diff(m, x, y)
            if len(self.differences) == 2 and not plan.complement:
                mask = m.logic("eor", self.differences["A"].mask, self.differences["B"].mask)
                self.sign = m.keep_bit(mask) if plan.sign_in_t else mask
        self._prepare("M", side, self.differences[side].digits)

    def _prepare(self, name: str, side: str, operand: Number) -> None:
        if name in self.plan.eager and name in self.nodes and name not in self.done:
            with self.m.step(f"ahead of {name}"):
                self.nodes[name].take_difference(side, operand)

    def _child(self, name: str, formula: str, a: Number, b: Number, plus: Number) -> Number:
        with self.m.step(f"{formula} ({len(a)} by {len(b)} bytes, {self.plans[name].method_name() or 'in blocks'})"):
            if name in self.nodes:
                return self.nodes[name].multiply(a, b, plus)
            return self.plans[name].multiply(self.m, a, b, plus)

    def _middle(self, plus: Number, tally: Tally, sign: int) -> Number:
        u, v = self.differences["A"], self.differences["B"]
        formula = "M = da * db" if self.plan.complement else "M = |da| * |db|"
        product = self._child("M", formula + (" + the addend's high half" if len(plus) else ""), u.digits, v.digits, plus)
        if not self.plan.complement:
            return product
        with self.m.step("correct M for the signs of da and db"):
            return correct(self.m, product, u, v, tally, sign, self.plan.branch)
