"""The cycle counts that the papers give for their methods on a classic ATmega."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from avrgen.avr.cores import Core
from avrgen.options import Options, bits_text


@dataclass(frozen=True)
class Published:
    body_cycles: int
    source: str


@cache
def published_figures() -> dict[tuple[str, ...], Published]:
    """By operation, method, bits and mode."""
    lines = Path(__file__).with_name("published.csv").read_text(encoding="ascii").splitlines()
    return {tuple(key): Published(int(cycles), source) for *key, cycles, source in csv.reader(lines[1:])}


def published(options: Options) -> Published | None:
    if options.target.core is not Core.CLASSIC:
        return None
    contract = options.contract
    key = (contract.operation, options.method, bits_text(contract.operand_bits))
    # Code that never branches also keeps the weaker promise.
    branch_free = published_figures().get((*key, "branch-free"))
    return branch_free if contract.branch_free else published_figures().get((*key, "branched"), branch_free)
