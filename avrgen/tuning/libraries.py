"""Choose a field's kernels within the budgets, and link them with the algorithm that calls them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from avrgen.avr.abi import POINTER_NAMES
from avrgen.avr.code import Hint, Line, Section
from avrgen.avr.cores import Target
from avrgen.backend.library import Library, Listings, merged
from avrgen.backend.link import Profile, Program
from avrgen.backend.lower import argument_registers
from avrgen.binary.pairing import pairing
from avrgen.contract import Figures
from avrgen.errors import BudgetError, InputError
from avrgen.field_contract import operations_of
from avrgen.fields import BinaryField, Field
from avrgen.ir.ops import Procedure
from avrgen.ir.values import PlanError
from avrgen.programs.compiling import Caller
from avrgen.programs.inversion import inversion
from avrgen.tuning import binary

# The routines that are algorithms over the kernels.
_CALLERS = {
    "inv": Caller(inversion, calls_entries=True),
    "pairing": Caller(pairing),
}


class _Kernels(Protocol):
    @property
    def procedures(self) -> Mapping[str, Procedure]: ...
    @property
    def listings(self) -> Listings: ...
    @property
    def methods(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class LibraryRequest:
    name: str
    field: Field
    # By operation. One of them is an algorithm over the kernels.
    symbols: Mapping[str, str]
    method: str
    target: Target
    max_flash: int
    max_stack: int | None


@dataclass(frozen=True)
class CompiledEntry:
    figures: Figures
    is_kernel: bool
    fixed_addresses: bool
    program: Program

    @property
    def counts(self) -> dict[str, int]:
        return dict(self.program.counts())

    @property
    def profile(self) -> Profile:
        return merged(self.program.profile())


@dataclass(frozen=True)
class CompiledLibrary:
    field: Field
    # By operation.
    entries: dict[str, CompiledEntry]
    sections: list[Section]
    flash: int
    methods: tuple[str, ...]


def select_library(request: LibraryRequest) -> CompiledLibrary:
    (algorithm,) = (operation for operation in request.symbols if operation in _CALLERS)
    caller = _CALLERS[algorithm]
    called, share = caller.own_figures(request.field, request.target)
    wanted = [operation for operation in operations_of(request.field) if operation in request.symbols]
    operations = tuple(dict.fromkeys(operation for operation in (*wanted, *called) if operation != algorithm))
    field, kernels = _kernels_beside(share, request, operations, caller.calls_entries)
    try:
        listings = caller.compile(field, kernels.procedures, kernels.listings, request.target)
        procedures = {**kernels.procedures, algorithm: next(iter(listings))}
        entries = {symbol: procedures[operation] for operation, symbol in request.symbols.items()}
        library = Library(entries, {**kernels.listings, **listings}, request.target)
    except PlanError as error:
        raise InputError(f"on a part without CALL, {error}; give --max-flash 4096") from None
    programs = {operation: library.programs[symbol] for operation, symbol in request.symbols.items()}
    return CompiledLibrary(
        field,
        {
            operation: CompiledEntry(program.figures(), operation != algorithm, not _looks_up(program), program)
            for operation, program in programs.items()
        },
        library.sections(request.name, partial(_hints, kernels)),
        library.flash,
        tuple(kernels.methods),
    )


def _kernels_beside(
    share: Figures, request: LibraryRequest, operations: tuple[str, ...], as_entries: bool
) -> tuple[Field, _Kernels]:
    """The fastest kernels in what the algorithm's own share leaves of the budgets."""
    field, flash = request.field, max(0, request.max_flash - share.flash)
    stack = None if request.max_stack is None else max(0, request.max_stack - share.stack)
    assert isinstance(field, BinaryField)
    try:
        return field, binary.field_kernels(
            field.exponents, request.method, request.target, flash, stack, operations, as_entries
        )
    except BudgetError as error:
        if error.resource == "flash":
            raise BudgetError("flash", request.max_flash, error.needed + share.flash) from None
        raise BudgetError("stack", request.max_stack or 0, error.needed + share.stack) from None


def _looks_up(program: Program) -> bool:
    """Every binary-field product ends in combs, and nothing else has a table."""
    return any("comb" in procedure.root.title.lower() for procedure in program.listings)


def _hints(kernels: _Kernels, procedure: Procedure) -> list[Line]:
    """Tell the prover what a subroutine computes, and where its pointers are."""
    operation = next((name for name, kernel in kernels.procedures.items() if kernel is procedure), None)
    if operation is None and procedure.operands:
        return []
    registers = argument_registers(procedure, False)
    buffers = (procedure.result, *procedure.operands)
    pointers = " ".join(f"{each.name}={POINTER_NAMES[registers[each.name]]}[0:{each.size}]" for each in buffers)
    return [Hint(f"subroutine {operation or 'clear'} {pointers}")]
