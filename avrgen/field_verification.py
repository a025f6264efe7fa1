"""Judge a file of routines over a field: by proof, and each routine in simavr."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from avrgen.avr.parts import Part
from avrgen.field_statement import LibraryStatement, field_subject, read_library
from avrgen.proof import prove_file
from avrgen.simulation import Device, Finding, Report, check_field
from avrgen.verification import Verdict, after_proof, figure_findings, proof_finding


def prove_library(text: str, statement: LibraryStatement) -> None:
    prove_file(text, statement.routines, statement.target)


def verify_library(path: Path, text: str, part: Part | None) -> Verdict:
    """Hold the file to its own comments."""
    statement = read_library(text)
    proof = proof_finding(partial(prove_library, text, statement), "all that the routines state as proved holds")
    simulate = partial(simulate_library, statement=statement)
    return after_proof(proof, _blank(statement), path, part, statement.target, simulate)


def _blank(statement: LibraryStatement) -> Verdict:
    only_tested = tuple(contract.operation for contract, _ in statement.routines if not contract.values_proved)
    return Verdict(statement.name, field_subject(statement.field), (), None, only_tested=only_tested)


def simulate_library(device: Device, statement: LibraryStatement) -> Verdict:
    # Another kind of part takes other cycles and stack than those stated.
    is_stated = device.target == statement.target
    verdicts, reports = {}, []
    for contract, figures in statement.routines:
        report = check_field(device, contract, figures.cycles)
        measured = figure_findings(report, asdict(figures) if is_stated else {}, ("cycles", "stack"))
        verdicts[contract.operation] = Verdict(contract.symbol, {}, (*report.findings, *measured), report)
        reports.append(report)
    whole = _together(reports)
    findings = [finding for operation, verdict in verdicts.items() for finding in _in_brief(operation, verdict)]
    findings += figure_findings(whole, {"flash": statement.flash}, ["flash"])
    return replace(_blank(statement), findings=tuple(findings), report=whole, routines=verdicts)


def _together(reports: list[Report]) -> Report:
    return replace(
        reports[0],
        cycles=max(report.cycles for report in reports),
        stack=max(report.stack for report in reports),
        cases=sum(report.cases for report in reports),
        counterexample=next((report.counterexample for report in reports if report.counterexample), None),
    )


def _in_brief(operation: str, verdict: Verdict) -> Iterator[Finding]:
    """One line for a sound routine, and one for each fault of any other."""
    if verdict.ok and verdict.report:
        report = verdict.report
        cycles = f"{report.cycles} {'modelled ' if report.modelled else ''}cycles"
        yield Finding(
            operation, True, f"keeps its contract in {report.cases} cases: {cycles}, {report.stack} bytes of stack"
        )
    for fault in verdict.faults:
        yield replace(fault, name=f"{operation} {fault.name}")
