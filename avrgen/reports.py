"""The JSON documents of `--report`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from avrgen.contract import Contract
from avrgen.options import Options

if TYPE_CHECKING:
    from avrgen.generation import Routine
    from avrgen.tuning import Compiled
    from avrgen.verification import Verdict

# Keys may be added within one format, but none is removed or changes its meaning.
FORMAT = 1


def _contract_report(contract: Contract) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": contract.symbol,
        "operation": contract.operation,
        "bits": list(contract.operand_bits),
    }


def routine_report(
    options: Options, routine: "Routine", compiled: "Compiled", simulation: dict[str, Any] | None
) -> dict[str, Any]:
    return {
        **_contract_report(options.contract),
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


def verdict_report(verdict: "Verdict") -> dict[str, Any]:
    return {**_contract_report(verdict.contract), "proved": verdict.proved, **verdict.as_dict()}
