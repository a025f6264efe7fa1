"""Judge assembly as it is on disk: ours by proof and in simavr, anyone's in simavr alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from avrgen.avr.cores import Target
from avrgen.avr.parts import Part
from avrgen.contract import Contract
from avrgen.errors import InputError, ProofError, ToolchainError
from avrgen.files import read_bytes
from avrgen.proof import prove
from avrgen.simulation import MAX_SOURCE_BYTES, Device, Finding, Report, check
from avrgen.statement import Statement, read_statement
from avrgen.wording import quoted

_FIGURES = {"cycles": "for the whole call", "flash": "bytes", "stack": "bytes"}


@dataclass(frozen=True)
class Verdict:
    contract: Contract
    findings: tuple[Finding, ...]
    # None if the code never reached the simulator.
    report: Report | None
    # None if no proof was tried.
    proved: bool | None = None

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.required and not finding.holds]

    @property
    def ok(self) -> bool:
        return not self.faults

    def as_dict(self) -> dict[str, Any]:
        measured = self.report.as_dict() if self.report else {}
        return {**measured, "ok": self.ok, "findings": [asdict(finding) for finding in self.findings]}


def read_source(path: Path) -> str:
    content = read_bytes(path, MAX_SOURCE_BYTES)
    if b"\0" in content:
        raise InputError(f"{quoted(path)} is binary or UTF-16; give assembly source as plain text")
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(f"{quoted(path)} is empty; give the file that holds the routine")
    return text


def verify_generated(path: Path, text: str, part: Part | None) -> Verdict:
    """Hold the file to its own header. A failed proof does not hide what simavr finds."""
    statement = read_statement(text)
    proof = _proof_finding(text, statement)
    try:
        with Device.from_files(
            [path], part.name if part else None, target=part.target if part else statement.target
        ) as device:
            simulated = simulate_stated(device, statement)
    except (InputError, ToolchainError) as error:
        if isinstance(error, ToolchainError) and proof.holds:
            raise ToolchainError(f"the proof holds, but {error}") from error
        simulated = Verdict(statement.contract, (Finding("simulation", False, str(error)),), None)
    return replace(simulated, findings=(proof, *simulated.findings), proved=proof.holds)


def _proof_finding(text: str, statement: Statement) -> Finding:
    try:
        prove(text, statement.contract, statement.figures, statement.target)
    except ProofError as error:
        return Finding("proof", False, str(error))
    return Finding("proof", True, "the contract holds for all operands")


def simulate_stated(device: Device, statement: Statement) -> Verdict:
    report = check(device, statement.contract)
    # Another kind of part takes other cycles and stack than the header's.
    stated = asdict(statement.figures) if device.target == statement.target else {}
    return Verdict(statement.contract, (*report.findings, *_figure_findings(report, stated)), report)


def verify_foreign(
    sources: Sequence[Path], contract: Contract, part: Part | None, include_dirs: Sequence[Path], defines: Sequence[str]
) -> Verdict:
    mcu, target = (part.name, part.target) if part else (None, Target())
    with Device.from_files(sources, mcu, include_dirs, defines, target) as device:
        report = check(device, contract)
    return Verdict(contract, (*report.findings, *_figure_findings(report, {})), report)


def _figure_findings(report: Report, stated: dict[str, int]) -> list[Finding]:
    findings = []
    for name, unit in _FIGURES.items():
        measured = getattr(report, name)
        detail = f"{measured} {unit}{', modelled' if name == 'cycles' and report.modelled else ''}"
        if not measured:
            findings.append(Finding(name, False, "unknown, since no call ended", required=False))
        elif name not in stated:
            findings.append(Finding(name, True, detail, required=False))
        elif measured == stated[name]:
            findings.append(Finding(name, True, f"{detail}, as stated"))
        else:
            findings.append(Finding(name, False, f"{detail}, but the header states {stated[name]}"))
    return findings
