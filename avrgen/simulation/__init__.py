"""Assemble a routine with avr-gcc, call it in simavr and test it against its contract."""

from avrgen.simulation.checking import check
from avrgen.simulation.device import Call, Device
from avrgen.simulation.field_checking import check_field
from avrgen.simulation.linking import MAX_SOURCE_BYTES
from avrgen.simulation.report import Counterexample, Finding, Report
from avrgen.simulation.runner import Buffer

__all__ = [
    "MAX_SOURCE_BYTES",
    "Buffer",
    "Call",
    "Counterexample",
    "Device",
    "Finding",
    "Report",
    "check",
    "check_field",
]
