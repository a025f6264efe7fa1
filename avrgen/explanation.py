"""`--explain`: the plan as a tree, with where each step's cycles go."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from avrgen.tables import aligned
from avrgen.tuning import Compiled

_KINDS = ("multiply", "add", "memory", "move", "control")


class _Step(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def children(self) -> Sequence["_Step"]: ...
    @property
    def cycles(self) -> Mapping[str, int]: ...


def explanation(compiled: Compiled) -> str:
    table = aligned(("step", "cycles", *_KINDS), list(_rows(compiled.profile, "", "")), text_columns=["step"])
    return f"plan: {compiled.summary}\n\n{table}"


def _rows(step: _Step, lead: str, indent: str) -> Iterator[list[object]]:
    yield [lead + step.title, sum(step.cycles.values()), *(step.cycles.get(kind, 0) for kind in _KINDS)]
    for position, child in enumerate(step.children, 1):
        branch, trunk = ("`- ", "   ") if position == len(step.children) else ("|- ", "|  ")
        yield from _rows(child, indent + branch, indent + trunk)
