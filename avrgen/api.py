"""The library: generate a routine, and call it in simavr."""

import weakref
from contextlib import ExitStack
from types import TracebackType
from typing import Any

from avrgen.errors import InputError, SimulationError
from avrgen.generation import Routine, generate
from avrgen.methods import AUTO
from avrgen.options import Bits, FilePath, Size, parse_options
from avrgen.simulation import Device
from avrgen.statement import read_statement
from avrgen.verification import simulate_stated
from avrgen.wording import counted, quoted

__all__ = ["Routine", "Simulation", "mul", "simulate", "sqr"]


def mul(
    bits: Bits,
    *,
    branch_free: bool = True,
    method: str = AUTO,
    mcu: str | None = None,
    name: str | None = None,
    max_flash: Size | None = None,
    max_stack: Size | None = None,
    plans: FilePath | None = None,
) -> Routine:
    """Generate and prove `r = a * b`. `bits` is one width for both operands, or a pair."""
    return generate(
        parse_options(
            "mul",
            bits,
            branch_free=branch_free,
            method=method,
            mcu=mcu,
            name=name,
            max_flash=max_flash,
            max_stack=max_stack,
            plans=plans,
        )
    )


def sqr(
    bits: int | str,
    *,
    branch_free: bool = True,
    method: str = AUTO,
    mcu: str | None = None,
    name: str | None = None,
    max_flash: Size | None = None,
    max_stack: Size | None = None,
    plans: FilePath | None = None,
) -> Routine:
    """Generate and prove `r = a * a`."""
    return generate(
        parse_options(
            "sqr",
            bits,
            branch_free=branch_free,
            method=method,
            mcu=mcu,
            name=name,
            max_flash=max_flash,
            max_stack=max_stack,
            plans=plans,
        )
    )


def simulate(routine: Routine) -> "Simulation":
    """Load a routine into simavr and check it there. Raises `SimulationError` if it breaks its contract."""
    return Simulation(routine)


class Simulation:
    """A routine that passed its check in simavr. Call it with Python integers.

    The simulator stops on `close()`, at the end of a `with` block, or when this object is collected.
    """

    def __init__(self, routine: Routine) -> None:
        if not isinstance(routine, Routine):
            raise InputError(f"{quoted(routine)} is not a Routine; pass what avrgen.mul or avrgen.sqr returned")
        statement = read_statement(routine.assembly)
        self._contract = statement.contract
        with ExitStack() as resources:
            self._device = resources.enter_context(Device.from_text(routine.assembly, routine.mcu, statement.target))
            verdict = simulate_stated(self._device, statement)
            if not verdict.ok:
                faults = "; ".join(f"{fault.name}: {fault.detail}" for fault in verdict.faults)
                raise SimulationError(f"{routine.name} broke its contract in simavr ({faults})")
            self._stop = weakref.finalize(self, resources.pop_all().close)
        self.report: dict[str, Any] = verdict.as_dict()

    def __call__(self, *operands: int) -> int:
        contract = self._contract
        if not self._stop.alive:
            raise InputError("this simulation is closed; call avrgen.simulate again")
        if len(operands) != len(contract.operands):
            raise InputError(
                f"{contract.symbol} takes {counted(len(contract.operands), 'operand')}, not {len(operands)}"
            )
        buffers = []
        for value, operand in zip(operands, contract.operands, strict=True):
            if not isinstance(value, int) or not 0 <= value < 1 << operand.bits:
                raise InputError(f"{operand.name} must be an integer from 0 to 2**{operand.bits} - 1")
            buffers.append(value.to_bytes(operand.size, "little"))
        return int.from_bytes(self._device.call(contract.symbol, contract.result.size, buffers).result, "little")

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
