"""A recipe is all that one procedure's code depends on. Compiling one is pure."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from avrgen.avr.abi import REGISTER_COUNT
from avrgen.avr.cores import Target
from avrgen.backend.link import Program
from avrgen.backend.listing import Entry
from avrgen.backend.pipeline import Allocation, Draft
from avrgen.integer.plans import EITHER, Choices, Plan, Shape, Walk
from avrgen.integer.procedures import unrolled, walking
from avrgen.ir.ops import Procedure

FEWEST_REGISTERS = 12


@dataclass(frozen=True)
class Recipe(Plan):
    """A method's plan, and the fields of `Allocation`."""

    body: Plan
    registers: int = REGISTER_COUNT
    thrift: int = 2
    pushes: bool = True
    pairs: bool = True
    seed: int = 0

    def choices(self, shape: Shape) -> Choices:  # noqa: ARG002
        return {
            "registers": range(FEWEST_REGISTERS, REGISTER_COUNT + 1),
            "thrift": (0, 1, 2, 3, 4, 6, 10, 20),
            "pushes": EITHER,
            "pairs": EITHER,
            "seed": range(1 << 16),
        }

    def children(self, shape: Shape) -> dict[str, Shape]:
        return {"body": shape}

    def draft(self, shape: Shape, is_entry: bool, subroutines: dict[str, Procedure]) -> Draft:
        allocation = Allocation(self.registers, self.thrift, self.pushes, self.pairs, self.seed)
        if isinstance(self.body, Walk):
            return Draft(walking(self.body, shape, subroutines), allocation, is_entry)
        # A subroutine gets a in X, which takes no displacement. Its plan may have been tuned for the other way round.
        may_mirror = not is_entry and shape == (shape[0], shape[0])
        drafts = [
            Draft(unrolled(self.body, shape, mirror), allocation, is_entry) for mirror in EITHER[: 1 + may_mirror]
        ]
        return min(drafts, key=lambda draft: draft.estimate(Target())) if may_mirror else drafts[0]


@lru_cache(maxsize=16)
def _listings(recipe: Recipe, shape: Shape, is_entry: bool, target: Target) -> dict[Procedure, list[Entry]]:
    """The procedure first, and each subroutine after those that call it."""
    subroutines, below = {}, dict[Procedure, list[Entry]]()
    for name, inner in recipe.body.children(shape).items() if isinstance(recipe.body, Walk) else ():
        listings = _listings(getattr(recipe.body, name), inner, False, target)
        subroutines[name] = next(iter(listings))
        below = {procedure: entries for procedure, entries in below.items() if procedure not in listings} | listings
    draft = recipe.draft(shape, is_entry, subroutines)
    return {draft.procedure: draft.finish(target)} | below


def compile_recipe(recipe: Recipe, shape: Shape, target: Target, is_entry: bool = True) -> Program:
    """Raises PlanError if the recipe does not suit the shape."""
    return Program(_listings(recipe, shape, is_entry, target), target)
