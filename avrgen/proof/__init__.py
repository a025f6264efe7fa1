"""Proves the text of a routine against its contract, for all operands.

`parser` reads the text. `execution` runs it once on symbols, which settles memory, stack and timing
and leaves a `graph` of the bytes computed. `claims` shows that those bytes are the product.
"""

from dataclasses import dataclass

from avrgen.avr.cores import Target
from avrgen.avr.instructions import call_cycles
from avrgen.contract import Contract, Figures
from avrgen.errors import ProofError
from avrgen.proof.failure import UnprovedError
from avrgen.proof.parser import parse, step_at
from avrgen.proof.procedures import Procedures

__all__ = ["Proof", "prove"]

_CLASSIC = Target()


@dataclass(frozen=True)
class Proof:
    """The figures that were proved, and how many claims and subroutines the proof went through."""

    cycles: int
    flash: int
    stack: int
    claims: int
    subroutines: int


def prove(text: str, contract: Contract, figures: Figures, target: Target = _CLASSIC) -> Proof:
    """Raises ProofError unless `text` keeps `contract` and has the cycles, flash and stack of `figures`."""
    try:
        return _prove(text, contract, figures, target)
    except UnprovedError as failure:
        step = step_at(text, failure.line)
        place = f'line {failure.line}, in step "{step}"' if step else f"line {failure.line}"
        raise ProofError(f"cannot prove {contract.symbol}: {place}: {failure.reason}") from None


def _prove(text: str, contract: Contract, figures: Figures, target: Target) -> Proof:
    program = parse(text, target)
    procedures = Procedures(program, contract, target, figures.cycles)
    entry = procedures.prove_entry()
    cycles = entry.cycles + call_cycles(target)
    for what, found, stated in (
        ("cycles", cycles, figures.cycles),
        ("bytes of stack", entry.stack, figures.stack),
        ("bytes of flash", program.flash, figures.flash),
    ):
        if found != stated:
            raise UnprovedError(f"the routine takes {found} {what}, not the stated {stated}", entry.last_line)
    return Proof(cycles, program.flash, entry.stack, procedures.claim_count, len(procedures.subroutines))
