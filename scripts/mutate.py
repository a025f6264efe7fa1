"""Break routines one instruction at a time, and show that the prover accepts none that simavr finds faulty.

Each mutant is offered to the prover with the cycles, flash and stack that simavr measured for it,
so that a changed figure is never the reason for a refusal.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

import click

from avrgen.avr.instructions import FORMS, REGISTER_KINDS
from avrgen.contract import Contract, Figures
from avrgen.errors import InputError, ProofError
from avrgen.generation import generate
from avrgen.methods import AUTO, METHODS
from avrgen.options import Options, parse_options
from avrgen.proof import prove
from avrgen.simulation import Device, check

KINDS = ("delete", "swap", "register", "opcode")
BRANCHING_METHODS = (AUTO, "karatsuba", "hybrid-karatsuba")
# Operation, method, bits and flash budget of routines that have to use loops or shared subroutines.
TIGHT_BUDGETS = (
    ("mul", AUTO, 64, 200),
    ("sqr", AUTO, 96, 300),
    ("mul", "product-scanning", 64, 250),
    ("mul", "operand-caching", 128, 1000),
    ("sqr", "sbd", 96, 400),
    ("mul", "karatsuba", 128, 1400),
    ("sqr", "karatsuba", 160, 1400),
)
# These differ from the original only for some carries or signs, so they are the hardest to tell from it.
NEAR_OPCODES = {"add": "adc", "sub": "sbc", "subi": "sbci", "lsl": "rol", "lsr": "asr", "eor": "or", "sec": "clc"}
NEAR_OPCODES |= {near: opcode for opcode, near in NEAR_OPCODES.items()}
SIMULATED_CASES = 200


@dataclass(frozen=True)
class Subject:
    options: Options
    lines: list[str]
    # The indices of the lines that hold instructions.
    instructions: list[int]


def requests(sizes: tuple[int, ...]) -> Iterator[Options]:
    for operation, methods in METHODS.items():
        for method in (AUTO, *methods):
            # The other methods give the same code in both modes.
            for branch_free in (True, False) if method in BRANCHING_METHODS else (True,):
                for bits in sizes:
                    yield parse_options(operation, bits, method=method, branch_free=branch_free)
    for operation, method, bits, flash in TIGHT_BUDGETS:
        yield parse_options(operation, bits, method=method, max_flash=flash)


def subject(options: Options) -> Subject:
    lines = generate(options).assembly.splitlines()
    return Subject(options, lines, [at for at, line in enumerate(lines) if line.strip().split(" ")[0] in FORMS])


def mutate(original: Subject, kind: str, random: Random) -> tuple[int, list[str]]:
    """The index of the changed line, and the new lines."""
    while True:
        lines, choice = original.lines.copy(), random.randrange(len(original.instructions) - 1)
        at, following = original.instructions[choice : choice + 2]
        if kind == "swap":
            lines[at], lines[following] = lines[following], lines[at]
        else:
            code, semicolon, tags = lines[at].partition(";")
            words = code.replace(",", " ").split()
            mnemonic, *operands = [""] if kind == "delete" else changed(words, kind, random)
            lines[at] = f"{mnemonic} {', '.join(operands)} {semicolon}{tags}"
        if lines[at].split() != original.lines[at].split():
            return at, lines


def changed(words: list[str], kind: str, random: Random) -> list[str]:
    mnemonic, *operands = words
    kinds = FORMS[mnemonic].operands
    if kind == "opcode":
        if mnemonic in NEAR_OPCODES and random.random() < 0.5:
            return [NEAR_OPCODES[mnemonic], *operands]
        return [random.choice([other for other, form in FORMS.items() if form.operands == kinds]), *operands]
    if registers := [at for at, operand_kind in enumerate(kinds) if operand_kind in REGISTER_KINDS]:
        operands[random.choice(registers)] = f"r{random.randrange(32)}"
    return [mnemonic, *operands]


def judge(text: str, contract: Contract) -> tuple[bool, bool] | None:
    """Whether simavr finds a fault, and whether the prover accepts the text. None if it does not assemble."""
    try:
        with Device.from_text(text) as device:
            report = check(device, contract, SIMULATED_CASES)
    except InputError:
        return None
    try:
        prove(text, contract, Figures(report.cycles, 0, report.flash, report.stack))
    except ProofError:
        return not report.ok, False
    return not report.ok, True


@click.command(help=__doc__)
@click.option("--count", type=click.IntRange(1), default=5000, show_default=True, help="Mutants that assemble.")
@click.option("--bits", type=click.IntRange(1), multiple=True, default=(24, 61, 128), show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(count: int, bits: tuple[int, ...], seed: int) -> None:
    random, subjects = Random(seed), [subject(options) for options in requests(bits)]
    tally: Counter[tuple[str, bool, bool]] = Counter()
    for original in islice(cycle(subjects), count):
        kind, verdict = random.choice(KINDS), None
        while verdict is None:
            at, lines = mutate(original, kind, random)
            verdict = judge("\n".join(lines), original.options.contract)
        tally[(kind, *verdict)] += 1
        if all(verdict):
            click.echo(f"proved but faulty: {original.options.command}, {kind} at line {at + 1}: {lines[at]}")
    verdicts = ((True, False), (True, True), (False, True), (False, False))
    click.echo(f"{count} mutants of {len(subjects)} routines\n")
    click.echo("| Mutation | Faulty, refused | Faulty, proved | No fault seen, proved | No fault seen, refused |")
    click.echo("|---|--:|--:|--:|--:|")
    for name, kinds in (*((kind, (kind,)) for kind in KINDS), ("all", KINDS)):
        counts = (sum(tally[(kind, *verdict)] for kind in kinds) for verdict in verdicts)
        click.echo(f"| {name} | {' | '.join(map(str, counts))} |")
    sys.exit(any(tally[kind, True, True] for kind in KINDS))


if __name__ == "__main__":
    main()
