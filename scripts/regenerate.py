"""Rewrite all that the repository derives from the generator, or only the PARTS named."""

import difflib
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import click
import diagrams
import performance
from documents import ROOT, table, with_sections

import avrgen
from avrgen.files import write_all

GENERATED = ROOT / "generated"
PAPER_BITS = (48, 64, 80, 96, 128, 160, 192, 256)
_DIFF_LINES = 30


def routines() -> dict[Path, str]:
    texts: dict[Path, str] = {}
    index = []
    for bits in PAPER_BITS:
        routine = avrgen.mul(bits)
        source, header = f"mul{bits}.S", f"mul{bits}.h"
        texts |= {GENERATED / source: routine.assembly, GENERATED / header: routine.header}
        links = f"[{source}]({source}), [{header}]({header})"
        index.append((f"`{routine.name}`", links, routine.cycles, routine.flash, routine.stack))
    listing = table(("Routine", "Files", ">Cycles", ">Flash", ">Stack"), index)
    return texts | {GENERATED / "README.md": with_sections(GENERATED / "README.md", {"index": listing})}


PARTS: dict[str, Callable[[], dict[Path, str]]] = {
    "routines": routines,
    "diagrams": diagrams.drawings,
    "tables": performance.pages,
    "plot": performance.plots,
}
# matplotlib's bytes change with its version. The tables hold the same figures, and they are checked.
UNCHECKED = ("plot",)


def on_disk(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def show_difference(path: Path, fresh: str) -> None:
    name = str(path.relative_to(ROOT))
    lines = difflib.unified_diff(on_disk(path).splitlines(), fresh.splitlines(), name, "regenerated", n=0, lineterm="")
    click.echo("\n".join(line[:200] for line in islice(lines, _DIFF_LINES)))


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file is stale.")
def main(parts: tuple[str, ...], check: bool) -> None:
    fresh: dict[Path, str] = {}
    for part in parts or [part for part in PARTS if not (check and part in UNCHECKED)]:
        fresh |= PARTS[part]()
    stale = {path: text for path, text in fresh.items() if on_disk(path) != text}
    if check and stale:
        for path, text in stale.items():
            show_difference(path, text)
        raise click.ClickException("these files are stale; if no routine got slower, run scripts/regenerate.py")
    write_all(stale)
    click.echo(f"{len(fresh)} files are up to date; {len(stale)} had to be written")


if __name__ == "__main__":
    main()
