"""Keeps tables at a 256-byte boundary apart from the rest of the stack, though nobody knows where that boundary is.

A paged byte may be any of 256 stack bytes. While memory holds it, all those lie in one claim of its region, and
memory holds none of them, nor any byte of another region that may be one of them.
"""

from dataclasses import dataclass, field

from avrgen.proof.graph import Value
from avrgen.proof.pointers import Address, stack_span


@dataclass(eq=False)
class _Claim:
    region: int
    span: range
    written: list[Address] = field(default_factory=list)


class Pages:
    def __init__(self) -> None:
        self.claims: list[_Claim] = []

    def claim(self, memory: dict[Address, Value], paged: Address) -> None:
        """Before a write to this byte: forgets all that it may overwrite."""
        if paged in memory:
            return
        region, span = paged >> 16, stack_span(paged)
        own = next((claim for claim in self.claims if claim.region == region and _meet(claim.span, span)), None)
        if own is None:
            own = _Claim(region, range(span.start, span.start))
            self.claims.append(own)
        for added in (range(span.start, own.span.start), range(own.span.stop, span.stop)):
            for address in added:
                memory.pop(address, None)
        own.span = range(min(span.start, own.span.start), max(span.stop, own.span.stop))
        own.written.append(paged)
        self.release(memory, span, spared_region=region)

    def release(self, memory: dict[Address, Value], span: range, spared_region: int = 0) -> None:
        """Forgets the tables that may lie on these stack bytes."""
        for claim in [claim for claim in self.claims if claim.region != spared_region and _meet(claim.span, span)]:
            self.claims.remove(claim)
            for paged in claim.written:
                del memory[paged]


def _meet(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)
