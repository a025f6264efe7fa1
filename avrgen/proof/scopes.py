"""The names that hints use inside a subroutine that runs in its caller's context. No conclusion rests on them."""

from collections.abc import Iterator
from contextlib import contextmanager

from avrgen.avr.abi import X, Y, Z
from avrgen.proof.hints import LONGEST_NUMBER, Heading
from avrgen.proof.machine import Machine

_WITHOUT_HEADING = (("r", Z, 0), ("a", X, LONGEST_NUMBER), ("b", Y, LONGEST_NUMBER))


@contextmanager
def own_scope(m: Machine, heading: Heading | None, names_operands: bool) -> Iterator[None]:
    outer = m.names, m.buffers
    m.names, m.buffers = {}, {}
    for name, pointer, size in heading.buffers if heading else _WITHOUT_HEADING:
        start = m.pointers.join(m.registers[pointer], m.registers[pointer + 1])
        if start is not None:
            m.buffers[name] = start
            for index in range(size if names_operands else 0):
                if start + index not in m.memory:
                    break
                m.names[name, index] = m.memory[start + index]
    yield
    m.names, m.buffers = outer
