"""Judge a routine against its contract, one property at a time."""

from collections.abc import Callable, Iterable, Sequence

from avrgen.contract import Contract
from avrgen.errors import InputError
from avrgen.simulation import faults
from avrgen.simulation.device import Device
from avrgen.simulation.operands import Operands
from avrgen.simulation.report import Counterexample, Finding, Report
from avrgen.simulation.runner import Run
from avrgen.simulation.shrinking import shrink
from avrgen.simulation.trials import CYCLE_BUDGET, Trial, Trials

_MIN_SHRINK_ATTEMPTS, _MAX_SHRINK_ATTEMPTS = 24, 3000
_UNKNOWN = "unknown, since too few calls ended"


def check(device: Device, contract: Contract, cases: int | None = None, seed: int = 1) -> Report:
    """Test the routine on `cases` sets of operands, by default as many as its speed allows.

    Calls through one pointer and calls at other stack positions come on top.
    A faulty routine gives a report; only bad input raises an error.
    """
    if cases is not None and cases < 2:
        raise InputError(f"cannot compare calls with cases={cases}; ask for at least 2")
    if len(contract.operand_bits) not in (1, 2) or min(contract.operand_bits) < 1:
        raise InputError(f"cannot test operands of {contract.operand_bits} bits; give one or two widths of 1 or more")
    trials, image = Trials(device, contract, seed), device.image
    evidence = trials.gather(cases)
    runs = [trial.run for trial in evidence.quiet]
    ended = [trial for trial in evidence.quiet if trial.run.finished]
    wrong = [trial for trial in ended if _is_wrong(trial, contract)]
    counterexample = _counterexample(wrong, trials, contract) if wrong else None
    cycles = max((trial.run.cycles for trial in ended), default=0)
    pairs = [pair for pair in evidence.interrupted if pair[0].finished or pair[1].interrupt_fault]
    groups = _comparable(ended)

    findings = (
        _first_fault("returns", (faults.ending_fault(run, image) for run in runs), "every call returns"),
        Finding("values", False, f"wrong in {len(wrong)} of {len(ended)} cases: {counterexample}")
        if wrong
        else Finding("values", bool(ended), f"{contract.formula} in {len(ended)} cases" if ended else _UNKNOWN),
        _first_fault(
            "abi",
            (faults.abi_fault(trial.run) for trial in ended),
            "keeps the saved registers, r1, SP and the interrupt flag",
        ),
        _first_fault(
            "memory",
            (faults.memory_fault(run, image, "rab") for run in runs),
            "stays within its arguments and its stack frame",
        ),
        _first_fault(
            "interrupts",
            (faults.interrupt_fault(quiet, interrupted, image) for quiet, interrupted in pairs),
            f"survives one after each instruction, at {len(pairs)} stack positions",
        ),
        _constant_time(groups),
        _same_trace("branch-free", groups, lambda run: run.instruction_hash, "instructions", contract.branch_free),
        _same_trace("fixed addresses", groups, lambda run: run.address_hash, "addresses"),
    )
    stack = max((trial.run.stack for trial in ended), default=0)
    return Report(findings, cycles, device.flash, stack, len(runs), device.part, device.modelled, counterexample)


def _is_wrong(trial: Trial, contract: Contract) -> bool:
    return trial.run.finished and trial.result != contract.expected(*trial.operands)


def _first_fault(name: str, outcomes: Iterable[str | None], success: str) -> Finding:
    finding = Finding(name, False, _UNKNOWN)
    for fault in outcomes:
        if fault:
            return Finding(name, False, fault)
        if not finding.holds:
            finding = Finding(name, True, success)
    return finding


def _comparable(trials: Sequence[Trial]) -> list[list[Run]]:
    """Runs with the same pointers and SP, which are no secret, so that only the data differs."""
    groups: dict[tuple[int, ...], list[Run]] = {}
    for _, run in trials:
        groups.setdefault((run.request.sp, *(address for address, _ in run.request.buffers)), []).append(run)
    return [group for group in groups.values() if len(group) > 1]


def _constant_time(groups: list[list[Run]]) -> Finding:
    if not groups:
        return Finding("constant time", False, _UNKNOWN)
    counts = max(({run.cycles for run in group} for group in groups), key=lambda counts: (len(counts), max(counts)))
    if len(counts) > 1:
        return Finding("constant time", False, f"takes {min(counts)} to {max(counts)} cycles, depending on the data")
    return Finding("constant time", True, f"{max(counts)} cycles for all operands")


def _same_trace(
    name: str, groups: list[list[Run]], trace: Callable[[Run], int], what: str, required: bool = True
) -> Finding:
    variants = max((len(set(map(trace, group))) for group in groups), default=0)
    details = {0: _UNKNOWN, 1: f"the same {what} for all operands"}
    return Finding(name, variants == 1, details.get(variants, f"the {what} depend on the data"), required)


def _counterexample(wrong: Sequence[Trial], trials: Trials, contract: Contract) -> Counterexample:
    start = min(wrong, key=lambda trial: trial.same_pointer)
    copies = 2 if start.same_pointer else 1
    widths = (min(contract.operand_bits),) if start.same_pointer else contract.operand_bits
    simplest, spent = start, 0

    def fails(operands: Operands) -> bool:
        nonlocal simplest, spent
        # Simpler operands may hang the routine, at a cost that the count of attempts does not allow for.
        if spent > CYCLE_BUDGET + _MIN_SHRINK_ATTEMPTS * start.run.cycles:
            return False
        trial = trials.repeat(start, operands * copies)
        spent += trial.run.cycles
        if _is_wrong(trial, contract):
            simplest = trial
        return simplest is trial

    shrink(start.operands[: len(widths)], widths, fails, _MAX_SHRINK_ATTEMPTS)
    return Counterexample(simplest.operands, contract.expected(*simplest.operands), simplest.result, start.same_pointer)
