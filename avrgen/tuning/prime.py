"""Choose a prime field's representation by cost, and the quickest set of its routines that fits the budgets.

Each routine is compiled once in each of its forms, calling stand-ins for the integer product and square.
The forms are then combined by their figures alone, and only the winners' subroutines are compiled.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from avrgen.avr.abi import MAX_DISPLACEMENT
from avrgen.avr.cores import Target
from avrgen.backend.library import reachable
from avrgen.backend.link import Program
from avrgen.backend.listing import Entry, flash_of
from avrgen.backend.pipeline import Allocation, Draft
from avrgen.contract import Figures
from avrgen.errors import BudgetError
from avrgen.fields import PrimeField
from avrgen.integer.looped.strips import LoopedRows
from avrgen.integer.plans import EITHER, Shape
from avrgen.ir.ops import Procedure
from avrgen.ir.values import PlanError
from avrgen.methods import AUTO, METHODS
from avrgen.prime.reduction import Representation, representations
from avrgen.prime.routines import LoopedRoutine, unrolled
from avrgen.prime.word_sums import signed_digits
from avrgen.tuning.families import Family
from avrgen.tuning.frontier import FLASH_PER_PRODUCT, LARGEST_FLASH, Frontier, Scope
from avrgen.tuning.planfile import Stored, shipped
from avrgen.tuning.recipes import Recipe, compile_recipe
from avrgen.tuning.search import Problem

# Calls in one step of a scalar multiplication, roughly. The other routines run a few times in all.
WEIGHTS = {"mul": 5.0, "sqr": 4.0, "add": 4.0, "sub": 4.0, "mul_small": 1.0, "reduce": 0.2, "neg": 0.2}
OTHER_WEIGHT = 0.02
# A Montgomery reduction with more byte products than this is left to the product subroutine.
MOST_UNROLLED_PRODUCTS = 1200
ALLOCATIONS = [Allocation(thrift=thrift, lasting_first=lasting) for lasting in EITHER for thrift in (1, 4)]
# What an estimate of a subroutine's size may be short by, in bytes.
FLASH_MARGIN = 24
LOOPED_FLASH = 4 << 10


@dataclass(frozen=True)
class Kernels:
    field: PrimeField
    procedures: dict[str, Procedure]
    listings: dict[Procedure, list[Entry]]
    methods: tuple[str, ...]


@dataclass(frozen=True)
class _Choice:
    procedures: dict[str, Procedure]
    # The recipe behind each stand-in that is called.
    integers: dict[Procedure, Stored]
    cost: float
    flash: int
    stack: int


def _is_unrollable(representation: Representation) -> bool:
    dense = sum(digit > 1 for digit in signed_digits(representation.prime))
    return not representation.word or dense * representation.size <= MOST_UNROLLED_PRODUCTS


@lru_cache(maxsize=8)
def choose_representation(prime: int, target: Target) -> Representation:
    """It does not depend on the budgets, so files for one prime and core agree on their elements."""

    def cycles(representation: Representation) -> int:
        procedure = unrolled(representation, "shrink")
        assert procedure
        return Draft(procedure, Allocation(), False).estimate(target)

    candidates = representations(prime)
    return min(filter(_is_unrollable, candidates), key=cycles, default=candidates[0])


class _Workshop:
    def __init__(self, representation: Representation, target: Target, as_entries: bool, max_flash: int) -> None:
        self.representation = representation
        self.target = target
        self.as_entries = as_entries
        # Code well past this is not worth colouring. Below LOOPED_FLASH it may still be the smallest form.
        self.most_unrolled_flash = max(max_flash, LOOPED_FLASH)
        size = representation.size
        self.product, self.square = Procedure("", (size, size), 2 * size), Procedure("", (size,), 2 * size)
        self.listings: dict[Procedure, list[Entry]] = {self.product: [], self.square: []}
        self.stack_above: dict[str, int] = {}
        self.fused: dict[Procedure, Recipe] = {}
        self._own: dict[Procedure, tuple[Figures, list[Entry]]] = {}
        self._looped: dict[tuple[str, bool, Procedure | None], Procedure] = {}
        self._multipliers = {(size, size): self.product}

    def _compile(self, draft: Draft) -> Procedure:
        entries = self.listings[draft.procedure] = draft.finish(self.target)
        calls = [entry for entry in entries if entry.callee]
        alone = {draft.procedure: entries} | {entry.callee: list[Entry]() for entry in calls if entry.callee}
        figures = Program(alone, replace(self.target, has_long_call=True)).figures()
        self._own[draft.procedure] = replace(figures, flash=flash_of(entries)), calls
        return draft.procedure

    def straight(self, operation: str, recipe: Recipe | None = None, is_tuned: bool = False) -> Procedure | None:
        """Unless the recipe was tuned together with this reduction, a few settings of the back end are tried."""
        drafts: list[Draft] = []
        for allocation in [recipe.allocation] if recipe and is_tuned else ALLOCATIONS:
            if allocation.lasting_first and drafts and all(draft.frame.size <= MAX_DISPLACEMENT for draft in drafts):
                break
            if procedure := unrolled(self.representation, operation, recipe and recipe.body):
                with suppress(PlanError):
                    drafts.append(Draft(procedure, allocation, self.as_entries and operation != "shrink"))
            if drafts and 2 * len(drafts[0].insns) > 1.25 * self.most_unrolled_flash:
                return None
        if not drafts:
            return None
        procedure = self._compile(min(drafts, key=lambda draft: draft.estimate(self.target)))
        self.fused.update({procedure: recipe} if recipe else {})
        return procedure

    def looped(self, operation: str, shrinker: Procedure | None, has_square: bool = False) -> Procedure:
        key = (operation, has_square, shrinker)
        if key not in self._looped:
            square = self.square if has_square else None
            routine = LoopedRoutine(self.representation, operation, self._multiplier, square, shrinker)
            draft = Draft(routine.build(self.as_entries), Allocation(pairs=False), self.as_entries)
            self._looped[key] = self._compile(draft)
        return self._looped[key]

    def _multiplier(self, long: int, short: int) -> Procedure:
        """A product by a short constant gets a small loop of its own."""
        if (long, short) not in self._multipliers:
            plan = LoopedRows(min(long, short, 3), swap=long < short)
            self._multipliers[long, short] = self._compile(Recipe(plan, pairs=False).draft((long, short), False, {}))
        return self._multipliers[long, short]

    def measure(self, procedures: dict[str, Procedure], integers: dict[Procedure, Stored]) -> _Choice:
        flash: dict[Procedure, int] = {}

        def cycles_and_stack(procedure: Procedure) -> tuple[int, int]:
            if procedure in integers:
                figures = integers[procedure].figures
                flash[procedure] = figures.flash + FLASH_MARGIN
                return figures.body_cycles, figures.stack
            figures, calls = self._own[procedure]
            flash[procedure] = figures.flash
            inner = [(call, *cycles_and_stack(call.callee)) for call in calls if call.callee]
            deepest = max(
                (call.depth + stack + self.target.return_address_bytes for call, _, stack in inner), default=0
            )
            return figures.cycles + sum(call.runs * count for call, count, _ in inner), max(figures.stack, deepest)

        totals = {name: cycles_and_stack(procedure) for name, procedure in procedures.items()}
        cost = sum(WEIGHTS.get(name.partition(":")[0], OTHER_WEIGHT) * total[0] for name, total in totals.items())
        called = {procedure: item for procedure, item in integers.items() if procedure in flash}
        stack = max(total[1] + self.stack_above.get(name, 0) for name, total in totals.items())
        return _Choice(procedures, called, cost, sum(flash.values()), stack)

    def link(self, choice: _Choice) -> Kernels:
        """Put the real subroutines in the place of their stand-ins."""
        listings, size = dict(self.listings), self.representation.size
        real = {}
        for stand_in, item in choice.integers.items():
            program = compile_recipe(item.recipe, (size,) * len(stand_in.operands), self.target, False)
            real[stand_in] = program.entry
            listings.update(program.listings)
        for _, calls in self._own.values():
            for call in calls:
                call.callee = real.get(call.callee, call.callee) if call.callee else None
        listings = reachable(listings, *choice.procedures.values())
        recipes = [(recipe, len(fused.operands)) for fused, recipe in self.fused.items() if fused in listings]
        recipes += [(item.recipe, len(stand_in.operands)) for stand_in, item in choice.integers.items()]
        inner = [plan.method_name() for recipe, count in recipes for plan, _ in recipe.tree((size,) * count)]
        methods = tuple(dict.fromkeys(filter(None, (self.representation.method, *inner))))
        return Kernels(self.representation.field, choice.procedures, listings, methods)


class _Planner:
    def __init__(self, workshop: _Workshop, method: str, max_flash: int, max_stack: int | None) -> None:
        self.workshop = workshop
        self.method = method
        self.max_flash = max_flash
        self.max_stack = max_stack

    def fits(self, choice: _Choice) -> bool:
        return choice.flash <= self.max_flash and (self.max_stack is None or choice.stack <= self.max_stack)

    def _frontier(self, shape: Shape, frugal: bool) -> Frontier:
        method = self.method if self.method in METHODS["mul" if len(shape) == 2 else "sqr"] else AUTO
        problem = Problem(shape, Family(method, True), self.workshop.target)
        return Frontier(problem, shipped(), Scope(self.max_flash, frugal), self.max_stack is not None)

    def _forms(
        self, operation: str, shape: Shape, frugal: bool, shrinker: Procedure | None
    ) -> tuple[list[Stored], list[Procedure]]:
        """The integer subroutines to choose from, and the routine that needs none if it may fit."""
        frontier, fused = self._frontier(shape, frugal), None
        tuned = shipped().find(replace(frontier.problem, target=Target(), prime=self.workshop.representation.prime))
        for item in frontier.unrolled(shape, False)[:1]:
            if shrinker and item.figures.flash + flash_of(self.workshop.listings[shrinker]) < self.max_flash:
                fused = self.workshop.straight(operation, (tuned or [item])[0].recipe, bool(tuned))
        return frontier.subroutines(shape), [fused] if fused else []

    def choices(self, operations: Sequence[str]) -> Iterator[_Choice]:
        """Every arrangement of the products, each with the other routines unrolled as far as there is room."""
        shop, representation = self.workshop, self.workshop.representation
        size, can_unroll = representation.size, _is_unrollable(representation)
        shrinker = shop.straight("shrink") if can_unroll else None
        # Loops matter unless both products fit unrolled with room to spare, or a rare routine needs one more.
        frugal = (
            representation.word > 0 or self.max_stack is not None or self.max_flash < 2 * FLASH_PER_PRODUCT * size**2
        )
        frugal = frugal or self.max_flash < 8 << 10
        products, fused_mul = self._forms("mul", (size, size), frugal, shrinker)
        squares, fused_sqr = self._forms("sqr", (size,), frugal, shrinker)
        others = [name for name in operations if name not in ("mul", "sqr")]
        straight = {
            name: shop.straight(name) for name in others if can_unroll or name in ("add", "sub", "neg", "reduce")
        }
        for shared in dict.fromkeys((shrinker, None)):
            muls = [*fused_mul, shop.looped("mul", shared)]
            sqrs = [(procedure, squares[0]) for procedure in (*fused_sqr, shop.looped("sqr", shared))]
            sqrs += [(shop.looped("sqr", shared, True), item) for item in squares]
            rest = {name: shop.looped(name, shared if name in ("encode", "reduce") else None) for name in others}
            for name, procedure in straight.items():
                if procedure and self._flash_of(procedure, products) <= self._flash_of(rest[name], products):
                    rest[name] = procedure
            for mul, multiplier, (sqr, squarer) in product(muls, products, sqrs):
                integers = {shop.product: multiplier, shop.square: squarer}
                procedures = {"mul": mul, "sqr": sqr} | rest
                yield self._unrolled_further(
                    shop.measure({name: procedures[name] for name in operations}, integers), integers, straight
                )

    def _flash_of(self, procedure: Procedure, products: list[Stored]) -> int:
        """With all that it calls, and the smallest product."""
        return self.workshop.measure({"": procedure}, {self.workshop.product: products[-1]}).flash

    def _unrolled_further(
        self, choice: _Choice, integers: dict[Procedure, Stored], straight: dict[str, Procedure | None]
    ) -> _Choice:
        """Take the change that gains most for its bytes, until none fits."""
        while choice.flash <= self.max_flash:
            changed = [
                self.workshop.measure(choice.procedures | {name: procedure}, integers)
                for name, procedure in straight.items()
                if procedure and choice.procedures[name] is not procedure
            ]
            better = [other for other in changed if other.flash <= self.max_flash and other.cost < choice.cost]
            if not better:
                break
            choice = max(better, key=lambda other: (choice.cost - other.cost) / max(other.flash - choice.flash, 1))
        return choice


def folding_reduction(prime: int, target: Target) -> Kernels:
    """The entry `reduce` alone, unrolled, for a prime that folds. It needs no product, so there is nothing to plan."""
    workshop = _Workshop(choose_representation(prime, target), target, True, LARGEST_FLASH)
    procedure = workshop.straight("reduce")
    assert procedure
    return Kernels(workshop.representation.field, {"reduce": procedure}, workshop.listings, ("folding",))


def field_kernels(
    prime: int,
    method: str,
    target: Target,
    max_flash: int,
    max_stack: int | None,
    operations: Sequence[str],
    as_entries: bool,
    stack_above: Mapping[str, int] | None = None,
) -> Kernels:
    """Entries keep the C ABI. Otherwise each is a subroutine, which takes its pointers in Z, X and Y.

    `stack_above` is what a caller of these operations takes of the stack budget.
    """
    workshop = _Workshop(choose_representation(prime, target), target, as_entries, max_flash)
    workshop.stack_above.update(stack_above or {})
    planner = _Planner(workshop, method, max_flash, max_stack)
    choices = list(planner.choices(operations))
    if fitting := [choice for choice in choices if planner.fits(choice)]:
        return workshop.link(min(fitting, key=lambda choice: (choice.cost, choice.flash)))
    if max_stack is not None and (stacks := [choice.stack for choice in choices if choice.flash <= max_flash]):
        raise BudgetError("stack", max_stack, min(stacks))
    raise BudgetError("flash", max_flash, min(choice.flash for choice in choices))
