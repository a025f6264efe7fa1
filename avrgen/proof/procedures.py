"""Proves the entry routine against the C ABI, and each subroutine once against its own formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from avrgen.avr.abi import ARGUMENTS, CALL_SAVED, ZERO_REGISTER
from avrgen.avr.cores import Target
from avrgen.contract import Contract
from avrgen.proof.claims import Claims
from avrgen.proof.execution import Code, Execution
from avrgen.proof.failure import UnprovedError
from avrgen.proof.graph import Number
from avrgen.proof.hints import LONGEST_NUMBER, Relation, Signature
from avrgen.proof.machine import Machine
from avrgen.proof.parser import Program
from avrgen.proof.pointers import BUFFERS, STACK

MOST_CYCLES = 20_000_000
DEEPEST_CALL = 16


@dataclass(frozen=True)
class Summary:
    """What a proved procedure costs: cycles without the call instruction, stack with the return address."""

    cycles: int
    stack: int
    last_line: int


class Procedures:
    def __init__(self, program: Program, contract: Contract, target: Target, stated_cycles: int) -> None:
        self.program = program
        self.contract = contract
        # Some room above the stated figure, so that a wrong one can be answered with the right one.
        self.code = Code(program, target, contract.branch_free, min(2 * stated_cycles + 10_000, MOST_CYCLES))
        self.subroutines: dict[str, Summary] = {}
        self.callers: list[str] = []
        self.claim_count = 0

    def prove_entry(self) -> Summary:
        contract = self.contract
        if contract.symbol not in self.program.labels or contract.symbol not in self.program.exported:
            raise UnprovedError(f"the file does not define {contract.symbol} as a global symbol", 1)
        if contract.result.size > LONGEST_NUMBER:
            raise UnprovedError(f"a result has at most {LONGEST_NUMBER} bytes", 1)
        m = Machine(contract.result.size)
        m.registers[ZERO_REGISTER] = 0
        start = self.program.labels[contract.symbol]
        return self._prove(m, start, ARGUMENTS, contract.operand_bits, kept=(ZERO_REGISTER, *CALL_SAVED))

    def _prove(
        self, m: Machine, start: int, pointers: Sequence[int], operand_bits: Sequence[int], kept: Sequence[int]
    ) -> Summary:
        m.point(pointers[0], BUFFERS["r"])
        operands = [_pass_operand(m, *operand) for operand in zip("ab", pointers[1:], operand_bits, strict=False)]
        on_entry = m.registers.copy()
        claims = Claims(m.graph)
        try:
            Execution(self.code, claims, partial(self._call, claims)).run_to_return(m, start)
            _check_return(m, on_entry, kept)
            self.claim_count += claims.count
            result = tuple(m.memory[address] for address in m.result)
            formula = f"r = a * {'ab'[len(operands) - 1]}"
            claims.check(formula, Relation.PRODUCT, result, [operands[0], operands[-1], ()])
        except UnprovedError as failure:
            raise UnprovedError(failure.reason, failure.line or m.graph.line or 1) from None
        return Summary(m.cycles, STACK - m.lowest_sp + self.code.target.return_address_bytes, m.graph.line)

    def _call(self, claims: Claims, m: Machine, label: str) -> None:
        signature = self._signature(label)
        summary = self.subroutines.get(label) or self._prove_subroutine(label, signature)
        starts = [(m.address_in(pointer), size) for pointer, size in signature.buffers]
        result, *sources = (range(start, start + size) for start, size in starts)
        if any(source.start < result.stop and result.start < source.stop for source in sources):
            raise UnprovedError(f"the result of {label} overlaps one of its operands")
        operands = [tuple(map(m.read, source)) for source in sources]
        product = tuple(m.graph.unknown() for _ in result)
        for address, value in zip(result, product, strict=True):
            m.write(address, value)
        claims.record_product(product, operands[0], operands[-1], ())
        m.forget_registers()
        m.cycles += summary.cycles
        m.lowest_sp = min(m.lowest_sp, m.sp - summary.stack)
        if m.trace is not None:
            m.trace.append((label, m.sp))

    def _signature(self, label: str) -> Signature:
        start = self.program.labels[label]
        for statement in self.program.statements[start : start + 1]:
            if isinstance(statement.content, Signature):
                return statement.content
        raise UnprovedError(f"{label} does not open with a subroutine hint")

    def _prove_subroutine(self, label: str, signature: Signature) -> Summary:
        if label in self.callers or len(self.callers) == DEEPEST_CALL:
            raise UnprovedError(f"{label} calls itself, or calls nest more than {DEEPEST_CALL} deep")
        pointers, (result_size, *sizes) = zip(*signature.buffers, strict=True)
        self.callers.append(label)
        start = self.program.labels[label] + 1
        summary = self._prove(Machine(result_size), start, pointers, [8 * size for size in sizes], kept=())
        self.callers.pop()
        self.subroutines[label] = summary
        return summary


def _pass_operand(m: Machine, name: str, pointer: int, bits: int) -> Number:
    """Operands are only read, so nothing changes when they are the same buffer."""
    number = tuple(m.graph.unknown((1 << min(8, bits - low)) - 1) for low in range(0, bits, 8))
    m.point(pointer, BUFFERS[name])
    for index, value in enumerate(number):
        m.memory[BUFFERS[name] + index] = m.names[name, index] = value
    return number


def _check_return(m: Machine, on_entry: Sequence[int], kept: Sequence[int]) -> None:
    if m.sp != STACK:
        raise UnprovedError(f"returns with {STACK - m.sp} bytes still on the stack")
    if m.interrupts_off:
        raise UnprovedError("returns without restoring the interrupt flag")
    for register in kept:
        if m.registers[register] != on_entry[register]:
            raise UnprovedError(f"returns without restoring r{register}")
    for index, address in enumerate(m.result):
        if address not in m.memory:
            raise UnprovedError(f"returns without writing r+{index}")
