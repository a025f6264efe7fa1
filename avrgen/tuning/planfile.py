"""Plan files: JSON with a format version, and one named plan on each line.

A field that has its default value is left out, so in a released format the defaults never change.
"""

from __future__ import annotations

import json
import re
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from avrgen.avr.cores import Core
from avrgen.contract import Figures
from avrgen.errors import InputError
from avrgen.integer.additive_karatsuba import AdditiveKaratsuba
from avrgen.integer.blocks import Blocks, Exchanged, Padded
from avrgen.integer.karatsuba import Karatsuba
from avrgen.integer.karatsuba_squaring import KaratsubaSquaring
from avrgen.integer.looped.bordered import Bordered
from avrgen.integer.looped.shared_blocks import SharedBlocks
from avrgen.integer.looped.shared_karatsuba import SharedKaratsuba, UnevenKaratsuba
from avrgen.integer.looped.strips import LoopedRows
from avrgen.integer.plans import Plan, Product, Shape, Square, Walk
from avrgen.integer.row_squaring import RowSquaring
from avrgen.integer.rows import Rows
from avrgen.integer.sbd import HybridKaratsuba
from avrgen.ir.values import PlanError
from avrgen.methods import AUTO, METHODS
from avrgen.tuning.families import LOOPED, QUADRATIC, Family
from avrgen.tuning.recipes import Recipe
from avrgen.tuning.search import Problem
from avrgen.wording import quoted

FORMAT = 1
MAX_BYTES = 16 << 20
SHIPPED = Path(__file__).with_name("plans.json")
KINDS: dict[str, type[Plan]] = {
    kind.__name__: kind
    for kind in (
        *(Recipe, Rows, Blocks, Padded, Exchanged, Karatsuba, AdditiveKaratsuba),
        *(RowSquaring, KaratsubaSquaring, HybridKaratsuba),
        *(LoopedRows, SharedKaratsuba, UnevenKaratsuba, SharedBlocks, Bordered, *QUADRATIC.values(), *LOOPED.values()),
    )
}
_METHODS = "|".join(dict.fromkeys((AUTO, *METHODS["mul"], *METHODS["sqr"])))
_CORES = "|".join(re.escape(core.value) for core in Core)
_NAME = re.compile(rf"(mul|sqr) [0-9]+(x[0-9]+)? ({_METHODS}) (branch-free|branched) ({_CORES})( modulo 0x[0-9a-f]+)?")


def plan_name(problem: Problem) -> str:
    """Sizes are in bits, rounded up to whole bytes. A method that cannot branch has one plan for both modes."""
    bits = "x".join(str(8 * size) for size in (problem.shape if len(set(problem.shape)) > 1 else problem.shape[:1]))
    mode = "branched" if problem.family.may_branch else "branch-free"
    operation = "sqr" if len(problem.shape) == 1 else "mul"
    modulus = f" modulo {problem.prime:#x}" if problem.prime else ""
    return f"{operation} {bits} {problem.family.method} {mode} {problem.target.core.value}{modulus}"


def encode(plan: Plan) -> dict[str, Any]:
    data: dict[str, Any] = {"kind": type(plan).__name__}
    for field in fields(plan):
        value = getattr(plan, field.name)
        if value != field.default:
            data[field.name] = encode(value) if isinstance(value, Plan) else value
    return data


def decode(data: object, shape: Shape, family: Family, expected: tuple[type[Plan], ...] = (Recipe,)) -> Plan:
    """Raises PlanError unless the data is a plan of the family that suits the shape."""
    kind = KINDS.get(str(data.get("kind"))) if isinstance(data, dict) else None
    if not isinstance(data, dict) or kind is None:
        raise PlanError("a node is of no known kind")
    allowed = (Recipe, *family.kinds(shape, False), *family.kinds(shape, True), *family.walks(shape))
    if not issubclass(kind, expected) or kind not in allowed:
        raise PlanError(f"{kind.__name__} does not belong there")
    values = {field.name: data.get(field.name, field.default) for field in fields(kind)}
    for name in [
        *(name for name in data if name not in (*values, "kind")),
        *(x for x in values if values[x] is MISSING),
    ]:
        raise PlanError(f"{kind.__name__} {'lacks' if name in values else 'has no'} field {name!r}")
    for field in fields(kind):
        if field.type in ("int", "bool", "str") and type(values[field.name]).__name__ != field.type:
            raise PlanError(f"{field.name} of {kind.__name__} must be of type {field.type}")
    outline = kind(**values)
    # Sizes come first, since the children's depend on them; the other fields may depend on the children.
    _check_choices(outline, shape, family, ("split", "half", "piece", "core"))
    for name, inner in outline.children(shape).items():
        unrolled = Product if len(inner) == 2 else Square
        below = (Recipe,) if isinstance(outline, Walk) else (unrolled, Walk) if kind is Recipe else (unrolled,)
        values[name] = decode(values[name], inner, family, below)
    _check_choices(kind(**values), shape, family, tuple(values))
    return kind(**values)


def _check_choices(plan: Plan, shape: Shape, family: Family, names: tuple[str, ...]) -> None:
    for name, choices in family.choices(plan, shape).items():
        if name in names and getattr(plan, name) not in choices:
            raise PlanError(f"{name} of {type(plan).__name__} cannot be {getattr(plan, name)!r} here")


@dataclass(frozen=True)
class Stored:
    recipe: Recipe
    # As measured when it was tuned. They guide the choice of subroutines, and are never reported.
    figures: Figures


class PlanFile:
    """A name maps to one plan, or to several that trade cycles for flash or stack."""

    def __init__(self, source: str = "the plan file") -> None:
        self.source = source
        self.entries: dict[str, list[dict[str, Any]]] = {}
        self._decoded: dict[str, list[Stored]] = {}

    @classmethod
    def load(cls, path: Path) -> PlanFile:
        plans = cls(str(path))
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            data = json.loads(content) if len(content) <= MAX_BYTES else None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; name a file written by `avrgen tune`") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON ({error}); restore it, or tune again") from None
        if not isinstance(data, dict) or type(data.get("format")) is not int or not isinstance(data.get("plans"), list):
            raise InputError(f"{path} is not a plan file; name one written by `avrgen tune`")
        if data["format"] != FORMAT:
            raise InputError(f"{path} has format {data['format']}, and this avrgen reads {FORMAT}; upgrade avrgen")
        for position, entry in enumerate(data["plans"], 1):
            if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
                raise InputError(f"plan {position} in {path} has no name; remove it, or tune again")
            if not _NAME.fullmatch(entry["name"]):
                raise InputError(
                    f"plan {position} in {path} has the damaged name {quoted(entry['name'])}; remove it, or tune again"
                )
            plans.entries.setdefault(entry["name"], []).append(entry)
        return plans

    def dumps(self) -> str:
        def order(name: str) -> list[str]:
            return [word.zfill(9) for word in name.split()]

        lines = [json.dumps(entry) for name in sorted(self.entries, key=order) for entry in self.entries[name]]
        return f'{{"format": {FORMAT}, "plans": [\n' + ",\n".join(lines) + "\n]}\n"

    def find(self, problem: Problem) -> list[Stored]:
        """Fastest first."""
        name = plan_name(problem)
        if name not in self._decoded:
            stored = [self._decode(entry, problem) for entry in self.entries.get(name, [])]
            self._decoded[name] = sorted(stored, key=lambda item: item.figures.cycles)
        return self._decoded[name]

    def _decode(self, entry: dict[str, Any], problem: Problem) -> Stored:
        try:
            recipe = decode(entry.get("plan"), problem.shape, problem.family)
            roots = problem.family.kinds(problem.shape, True) + problem.family.walks(problem.shape)
            if isinstance(recipe, Recipe) and type(recipe.body) not in roots:
                raise PlanError(f"{type(recipe.body).__name__} does not belong at the root")
        except (PlanError, RecursionError) as error:
            raise self.invalid(problem, error) from None
        figures = [entry.get(field.name) for field in fields(Figures)]
        if not isinstance(recipe, Recipe) or not all(type(figure) is int for figure in figures):
            raise self.invalid(problem, PlanError("a figure is missing"))
        return Stored(recipe, Figures(*(entry[field.name] for field in fields(Figures))))

    def invalid(self, problem: Problem, error: Exception) -> InputError:
        return InputError(
            f"plan '{plan_name(problem)}' in {self.source} is not valid: {error}; remove it, or tune again"
        )

    def keep(self, problem: Problem, stored: list[Stored]) -> None:
        name = plan_name(problem)
        self.entries[name] = [{"name": name, **asdict(item.figures), "plan": encode(item.recipe)} for item in stored]
        self._decoded.pop(name, None)


@cache
def shipped() -> PlanFile:
    return PlanFile.load(SHIPPED)
