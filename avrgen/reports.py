"""The JSON documents of `--report`."""

from dataclasses import asdict
from typing import Any

from avrgen.contract import Contract
from avrgen.generation import Routine
from avrgen.options import Options
from avrgen.tuning import Compiled

# Keys may be added within one format, but none is removed or changes its meaning.
FORMAT = 1


def contract_report(contract: Contract) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": contract.symbol,
        "operation": contract.operation,
        "bits": list(contract.operand_bits),
    }


def routine_report(
    options: Options, routine: Routine, compiled: Compiled, simulation: dict[str, Any] | None
) -> dict[str, Any]:
    return {
        **contract_report(options.contract),
        "branch_free": options.contract.branch_free,
        "mcu": routine.mcu,
        "core": options.target.core.value,
        **asdict(compiled.figures),
        "modelled": routine.modelled,
        "methods": list(routine.methods),
        "instructions": dict(compiled.counts),
        "command": options.command,
        "proved": True,
        "simulation": simulation,
    }
