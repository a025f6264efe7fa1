"""Compiling binary-field procedures, and choosing how to split a carry-less product by static cost."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from avrgen.avr.cores import Target
from avrgen.backend.link import Program
from avrgen.backend.listing import Entry, flash_of
from avrgen.backend.pipeline import Allocation, Draft
from avrgen.binary import toeplitz
from avrgen.binary.bits import size_of
from avrgen.binary.comb import WIDEST_WINDOW, Comb, comb, strips
from avrgen.binary.karatsuba import karatsuba
from avrgen.binary.passes import Pace
from avrgen.binary.table import row_size
from avrgen.contract import Figures
from avrgen.ir.ops import Procedure
from avrgen.ir.values import PlanError

Listings = dict[Procedure, list[Entry]]

# A comb spends as much on its table as on about nine bytes of b, so halves below this size never pay.
SMALLEST_USEFUL_HALF = 12


class Workshop:
    """Compiles each procedure once. Builders are pure, so a builder and its arguments identify the code."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._made: dict[Hashable, Procedure | PlanError] = {}
        self._entries: Listings = {}
        self._figures: dict[Procedure, Figures] = {}
        self._flash: dict[Procedure, int] = {}
        self._callees: dict[Procedure, list[Procedure]] = {}

    def make(self, build: Callable[..., Procedure], *arguments: Hashable, entry: bool = False) -> Procedure:
        key = (build, arguments, entry)
        if key not in self._made:
            try:
                self._made[key] = self._compile(build(*arguments), entry)
            except PlanError as error:
                self._made[key] = error
        made = self._made[key]
        if isinstance(made, PlanError):
            raise made
        return made

    def _compile(self, procedure: Procedure, entry: bool) -> Procedure:
        entries = self._entries[procedure] = Draft(procedure, Allocation(), entry).finish(self.target)
        self._flash[procedure] = flash_of(entries)
        self._callees[procedure] = [entry.callee for entry in entries if entry.callee]
        return procedure

    def listings(self, roots: Iterable[Procedure]) -> Listings:
        """These and their subroutines, callers first."""
        order: dict[Procedure, None] = {}

        def visit(procedure: Procedure) -> None:
            if procedure not in order:
                for callee in self._callees[procedure]:
                    visit(callee)
                order[procedure] = None

        for root in reversed(list(roots)):
            visit(root)
        return {procedure: self._entries[procedure] for procedure in reversed(order)}

    def flash(self, roots: Iterable[Procedure]) -> int:
        """With every call a long one."""
        return sum(self._flash[procedure] for procedure in self.listings(roots))

    def figures(self, procedure: Procedure) -> Figures:
        if procedure not in self._figures:
            anywhere = replace(self.target, has_long_call=True)
            self._figures[procedure] = Program(self.listings([procedure]), anywhere).figures()
        return self._figures[procedure]

    def fastest(self, candidates: Iterable[Callable[[], Procedure]]) -> Procedure:
        made = []
        for candidate in candidates:
            with suppress(PlanError):
                made.append(candidate())
        if not made:
            raise PlanError("no candidate fits the registers")
        return min(made, key=lambda procedure: self.figures(procedure).cycles)


@dataclass(frozen=True)
class ProductStyle:
    leaf: Comb
    pace: Pace
    # The longest table row, in bytes. A short one saves stack, and code too.
    window: int = WIDEST_WINDOW


def _rounded(bits: int) -> int:
    """The most bits that get the same comb: spare bits count only if they save a column or a look-up."""
    return next(limit for limit in (bits - (bits - 1) % 8 - 1 + used for used in (4, 5, 8)) if limit >= bits)


class Products:
    """The carry-less products of one style."""

    def __init__(self, workshop: Workshop, style: ProductStyle) -> None:
        self.workshop = workshop
        self.style = style
        self._fastest: dict[int, Procedure] = {}

    def comb(self, bits: int) -> Procedure:
        if row_size(bits) <= self.style.window:
            with suppress(PlanError):
                return self._leaf(comb, _rounded(bits), _rounded(bits))
        size = size_of(bits)
        fewest = max(2, -(-size // (self.style.window - 1)))
        return self.workshop.fastest(partial(self._strips, bits, count) for count in (fewest, fewest + 1))

    def karatsuba(self, bits: int) -> Procedure:
        half = -(-size_of(bits) // 2)
        return self.workshop.make(karatsuba, self.style.pace, self.fastest(8 * half), self.fastest(bits - 8 * half))

    def fastest(self, bits: int) -> Procedure:
        bits = _rounded(bits)
        if bits not in self._fastest:
            candidates = []
            if row_size(bits) <= self.style.window:
                candidates.append(partial(self._leaf, comb, bits, bits))
            if not candidates or size_of(bits) >= 2 * SMALLEST_USEFUL_HALF:
                candidates.append(partial(self.karatsuba, bits))
            try:
                self._fastest[bits] = self.workshop.fastest(candidates)
            except PlanError:
                self._fastest[bits] = self.karatsuba(bits)
        return self._fastest[bits]

    def toeplitz(self, size: int) -> Procedure:
        """Split once at least. The size is padded until every half is whole."""
        levels = 1
        while True:
            leaf_size = -(-size >> levels)
            with suppress(PlanError):
                if leaf_size < self.style.window:
                    procedure = self._leaf(toeplitz.comb_leaf, leaf_size)
                    break
            levels += 1
        for _ in range(levels):
            procedure = self.workshop.make(toeplitz.split, self.style.pace, procedure)
        return procedure

    def _leaf(self, build: Callable[..., Procedure], *sizes: int) -> Procedure:
        try:
            return self.workshop.make(build, self.style.leaf, *sizes)
        except PlanError:
            return self.workshop.make(build, replace(self.style.leaf, multiplies=False), *sizes)

    def _strips(self, bits: int, count: int) -> Procedure:
        size = size_of(bits)
        ends = [min(bits, 8 * -(-size * part // count)) for part in range(count + 1)]
        widths = [_rounded(stop - start) for start, stop in zip(ends, ends[1:], strict=False) if stop > start]
        products = tuple(self._leaf(comb, width, _rounded(bits)) for width in widths)
        return self.workshop.make(strips, self.style.pace, size, products)
