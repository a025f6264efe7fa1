"""Choose the simulated part for a target, and price what the target's core does at another speed."""

from dataclasses import dataclass, replace

from avrgen.avr.abi import Z
from avrgen.avr.code import Indirect, Instruction
from avrgen.avr.cores import Core, Target
from avrgen.avr.instructions import cycles


@dataclass(frozen=True)
class Host:
    """A part that simavr has. Classic parts differ only in their sizes, so the roomiest stand in for all."""

    part: str
    ram_end: int
    flash_size: int


_HOSTS = {2: Host("atmega1284p", 0x40FF, 128 << 10), 3: Host("atmega2560", 0x21FF, 256 << 10)}
_DECREMENTED = Indirect(Z, step=-1)
# The generator emits neither LDS nor STS, so they are not in its table.
_DIRECT_SURCHARGES = {"lds": 1, "sts": 0}
# In the order of `enum kind` in opcodes.h. ICALL costs what RCALL does on every core.
_PRICED = (
    Instruction("ld"),
    Instruction("ld", (0, _DECREMENTED)),
    Instruction("ldd"),
    Instruction("lds"),
    Instruction("st"),
    Instruction("st", (_DECREMENTED, 0)),
    *map(Instruction, ("std", "sts", "push", "pop", "rcall", "rcall", "call", "ret")),
)
PRICED_KINDS = len(_PRICED)


def host_for(target: Target) -> Host:
    return _HOSTS[target.return_address_bytes]


def surcharges(target: Target) -> list[int]:
    """For each kind of instruction, the target's cycles less those that simavr counts."""
    if target.core is Core.CLASSIC:
        return [0] * PRICED_KINDS
    simulated = replace(target, core=Core.CLASSIC)
    return [
        _DIRECT_SURCHARGES[instruction.mnemonic]
        if instruction.mnemonic in _DIRECT_SURCHARGES
        else cycles(instruction, target) - cycles(instruction, simulated)
        for instruction in _PRICED
    ]
