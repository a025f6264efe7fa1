"""Operations, and the procedures that are lists of them.

An operation's code is the AVR mnemonic that it becomes, with its result tied to its first input, or one of:

    clr, ldi, mask   a new byte: zero, a constant, or 0xff if the carry is set and else zero
    mul              two fleeting bytes
    copy             a parallel copy
    fetch            nothing, but its inputs are in registers here
    store            a byte of the result
    fork, join       between them, an operation with an `alternative` runs that unless the condition is set
    enter            the bytes of the pointer arguments, in a procedure that walks memory with cursors
    point, advance   set or move a cursor
    read, write      use a cursor
    align, slide     round a cursor down to a 256-byte page, or move it within its page
    turn             move a cursor to the next page or the one before
    aim              set a cursor within its page to 16 times a nibble that another cursor reads
    loop, repeat     the two ends of a counted loop
    call             a shared subroutine
    return           a byte, as the C function's value
    note             nothing; it carries hints
"""

from __future__ import annotations

from typing import Final

from avrgen.ir.values import Address, Buffer, Byte

TIED: Final = frozenset(
    "add adc sub sbc and or eor andi subi sbci lsl rol lsr ror asr com neg inc dec swap bld".split()  # noqa: SIM905
)
IMMEDIATE: Final = frozenset(("andi", "ori", "subi", "sbci"))
COMMUTATIVE: Final = frozenset(("add", "adc", "and", "or", "eor"))


class Step:
    """A titled part of an algorithm: a comment in the assembly and a row in the profile."""

    def __init__(self, title: str, parent: Step | None) -> None:
        self.title = title
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else -1


class Claim:
    """A hint for the prover: `result` equals `form` with the `operands` put in its braces.

    Without operands, `form` is a word that marks the result.
    """

    def __init__(self, name: str, result: list[Byte], form: str, operands: list[list[Byte]]) -> None:
        self.name = name
        self.result = result
        self.form = form
        self.operands = operands


class Cursor:
    """A pointer that an algorithm moves itself. The back end picks X, Y or Z for it."""

    def __init__(self) -> None:
        self.indexed = False


class Op:
    def __init__(self, code: str, outs: tuple[Byte, ...], ins: tuple[Byte, ...], step: Step) -> None:
        self.code = code
        self.outs = outs
        self.ins = ins
        self.step = step
        self.tied = code in TIED
        # A constant, a displacement, a distance or a count of iterations.
        self.number = 0
        # How a read or write steps its cursor; the sign of an advance by a variable.
        self.stride = 0
        self.alternative = ""
        self.address: Address | None = None
        self.cursors: tuple[Cursor, ...] = ()
        self.callee: Procedure | None = None
        # If the callee is a C function: for each cursor, whether it takes the byte there in place of the pointer.
        self.by_value: tuple[bool, ...] = ()
        self.claims: tuple[Claim, ...] = ()
        # The text of a hint about memory; with an address, that follows the text.
        self.hint = ""


class Procedure:
    """`result = product of operands`, either in straight-line code or with cursors, loops and calls."""

    def __init__(self, title: str, operand_sizes: tuple[int, ...], result_size: int) -> None:
        self.root = Step(title, None)
        self.result = Buffer("r", result_size)
        self.operands = [Buffer("ab"[index], size) for index, size in enumerate(operand_sizes)]
        self.frame_size = 0
        # Whether the result may be an operand, whose bytes must then be read before it takes any spill.
        self.in_place = False
        self.is_integer_product = False
        # Whether the result may be an operand, so that no spill can wait in it.
        self.works_in_place = False
        self.values: list[Byte] = []
        self.ops: list[Op] = []

    @property
    def walks_memory(self) -> bool:
        return self.ops[0].code == "enter"
