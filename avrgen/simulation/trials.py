"""Choose and run the calls that test a routine against its contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from avrgen.contract import Contract
from avrgen.simulation.device import Device
from avrgen.simulation.layout import PAGE, Layout, arrange, c_call, under_interrupts, with_interrupt_flag
from avrgen.simulation.operands import Operands, operand_cases
from avrgen.simulation.runner import Buffer, Ending, Request, Run

MIN_CASES, MAX_CASES = 24, 2000

# What the operand cases of one check, or one shrinking, may take together.
CYCLE_BUDGET = 20_000_000
_CASES_PER_LAYOUT = 250
_CASES_PER_STACK_POSITION = 6
_SAME_POINTER_PERIOD = 10
_BATCH_SIZE = 1000


class Trial(NamedTuple):
    operands: Operands
    run: Run

    @property
    def result(self) -> int:
        return int.from_bytes(self.run.written[0], "little")

    @property
    def same_pointer(self) -> bool:
        return len(self.run.request.buffers) <= len(self.operands)


@dataclass(frozen=True)
class Evidence:
    quiet: list[Trial]
    # Pairs that start alike; the second has an interrupt after each instruction.
    interrupted: list[tuple[Run, Run]]


class Trials:
    def __init__(self, device: Device, contract: Contract, seed: int) -> None:
        self._device, self._contract, self._seed = device, contract, seed
        self._random = Random(seed)
        self._entry = device.image.entry(contract.symbol)
        self._sizes = [parameter.size for parameter in (contract.result, *contract.operands)]
        # Even a bit-serial product takes well under 150 cycles for each pair of bytes.
        self._cycle_limit = 1_000_000 + 150 * self._sizes[1] * self._sizes[-1]
        self._hung = False

    def gather(self, cases: int | None) -> Evidence:
        """Stops at the first call that runs out of cycles, since each further one could take as long."""
        operands = self._random_operands()
        (probe,) = self._run([(operands, self._request(operands, self._layout()))])
        if cases is None:
            cases = min(MAX_CASES, max(MIN_CASES, CYCLE_BUDGET // probe.run.cycles))
        quiet = [probe, *self._vary_operands(cases)]
        pairs = self._vary_stack(self._stack_positions(probe.run, cases))
        return Evidence(quiet + [trial for trial, _ in pairs], [(trial.run, other.run) for trial, other in pairs])

    def repeat(self, trial: Trial, operands: Operands) -> Trial:
        """The same call, noise and all, with other operands. They must be equal if they share a pointer."""
        request = trial.run.request
        placed = zip((address for address, _ in request.buffers), self._buffers(operands), strict=False)
        return Trial(operands, self._device.runner.run([request._replace(buffers=tuple(placed))])[0])

    def _vary_operands(self, count: int) -> list[Trial]:
        """Many cases share each layout, so that their traces can be compared."""
        widths = self._contract.operand_bits
        layouts = [self._layout() for _ in range(-(-count // _CASES_PER_LAYOUT))]
        can_share = len(widths) == 2 and self._sizes[1] == self._sizes[2]
        calls = []
        for index, operands in enumerate(operand_cases(widths, count, self._seed)):
            layout = layouts[index * len(layouts) // count]
            request = self._request(operands, layout)
            # In turn, so that even two cases see interrupts both on and off.
            calls.append((operands, with_interrupt_flag(request, index % 2 == 1)))
            if can_share and index % _SAME_POINTER_PERIOD == 0:
                equal = (operands[0] % (1 << min(widths)),) * 2
                calls.append((equal, self._request(equal, layout._replace(addresses=layout.addresses[:2]))))
        return self._run(calls)

    def _stack_positions(self, probe: Run, cases: int) -> list[int]:
        """Low bytes of SP: those that put a page border inside each move of SP, and an even spread."""
        edges = int.from_bytes(probe.frame_edges, "little")
        borders = {depth for depth in range(PAGE) if edges >> depth & 1}
        count = min(PAGE, max(2, cases // _CASES_PER_STACK_POSITION))
        return sorted(borders | {index * PAGE // count for index in range(count)})

    def _vary_stack(self, positions: Sequence[int]) -> list[tuple[Trial, Trial]]:
        calls = []
        for position in positions:
            operands = self._random_operands()
            request = self._request(operands, self._layout(position))
            calls += [(operands, request), (operands, under_interrupts(request))]
        trials = self._run(calls)
        return list(zip(trials[::2], trials[1::2], strict=False))

    def _run(self, calls: Sequence[tuple[Operands, Request]]) -> list[Trial]:
        trials: list[Trial] = []
        while len(trials) < len(calls) and not self._hung:
            batch = calls[len(trials) : len(trials) + _BATCH_SIZE]
            runs = self._device.runner.run([request for _, request in batch])
            trials += [Trial(operands, run) for (operands, _), run in zip(batch, runs, strict=False)]
            self._hung = runs[-1].ending == Ending.OUT_OF_CYCLES
        return trials

    def _layout(self, sp_low_byte: int | None = None) -> Layout:
        return arrange(self._device.ram, self._sizes, self._random, sp_low_byte)

    def _random_operands(self) -> Operands:
        return tuple(map(self._random.getrandbits, self._contract.operand_bits))

    def _buffers(self, operands: Operands) -> list[Buffer]:
        contents = [value.to_bytes(size, "little") for value, size in zip(operands, self._sizes[1:], strict=True)]
        return [Buffer(self._sizes[0]), *map(Buffer.operand, contents)]

    def _request(self, operands: Operands, layout: Layout) -> Request:
        """A layout that lacks an address for b passes a's."""
        addresses = layout.addresses
        pointers = (*addresses, addresses[-1])[: len(self._sizes)]
        buffers = self._buffers(operands)[: len(addresses)]
        return c_call(self._entry, self._cycle_limit, layout, buffers, pointers, self._random)
