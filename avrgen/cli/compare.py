"""`avrgen compare`."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from avrgen.cli import flags
from avrgen.cli.terminal import STANDARD_OUTPUT, as_json, check_destinations, deliver, status_line
from avrgen.errors import InputError
from avrgen.methods import AUTO, METHODS

if TYPE_CHECKING:
    from avrgen.comparison import Row
    from avrgen.options import Options

_FORMATS = ("table", "json", "csv")


def _command(operation: str) -> click.Command:
    @click.command(
        operation,
        help=f"Compare the methods of 'avrgen {operation}'.",
        epilog=f"Example: avrgen compare {operation} --bits 64..256:32 --plot {operation}.svg",
    )
    @click.option("--bits", required=True, metavar="SIZES", help="Like 160, or 160,256, or 64..256, or 64..256:32.")
    @flags.mode
    @click.option("--method", "methods", multiple=True, metavar="NAME", help="Only this method; may be repeated.")
    @flags.mcu
    @flags.budgets
    @flags.plans
    @click.option("--tradeoff", is_flag=True, help="Show cycles against flash, up to the flash budget.")
    @click.option(
        "--format",
        "form",
        type=click.Choice(_FORMATS, case_sensitive=False),
        help="[default: by the ending of -o, else table]",
    )
    @click.option("-o", "--output", default=STANDARD_OUTPUT, metavar="FILE", help="[default: standard output]")
    @click.option("--plot", metavar="FILE.svg", help="Also draw the cycles. Needs matplotlib.")
    def command(**given: Any) -> None:
        _compare(operation, **given)

    return command


@click.group(commands=[_command(operation) for operation in METHODS], epilog="Example: avrgen compare mul --bits 160")
def compare() -> None:
    """Show the figures of every method side by side."""


def _compare(
    operation: str,
    *,
    bits: str,
    branch_free: bool,
    branched: bool,
    methods: tuple[str, ...],
    tradeoff: bool,
    form: str | None,
    output: str,
    plot: str | None,
    **wanted: Any,
) -> None:
    from avrgen import comparison, plots
    from avrgen.options import parse_options

    wanted["branch_free"] = flags.is_branch_free(branch_free, branched)
    names = [name for given in methods for name in given.split(",")]
    requests = [
        parse_options(operation, size, method=method, **wanted)
        for size in comparison.parse_sizes(operation, bits)
        for method in names or ([AUTO] if tradeoff else [*METHODS[operation], AUTO])
    ]
    if tradeoff and requests[0].plans:
        raise InputError("--tradeoff makes its own search and cannot use --plans; give one of them")
    check_destinations([output, plot], [requests[0].plans])
    if plot is not None:
        if PurePath(plot).suffix.lower() not in ("", ".svg"):
            raise InputError(f"a plot is an SVG image, so {plot!r} would mislead; end its name in .svg")
        plots.require_plotting()

    rows = _measure(list(dict.fromkeys(requests)), tradeoff)
    form = form or PurePath(output).suffix[1:].lower()
    if form == "json":
        text = as_json(comparison.as_document(rows))
    else:
        text = comparison.as_csv(rows) if form == "csv" else comparison.as_table(rows, with_plans=tradeoff)
    deliver([(output, text), (plot, plots.comparison_chart(rows, against_flash=tradeoff) if plot else "")])


def _measure(requests: list["Options"], tradeoff: bool) -> list["Row"]:
    from avrgen.comparison import method_row, tradeoff_rows
    from avrgen.options import bits_text

    rows = []
    with status_line() as status:
        for position, options in enumerate(requests, 1):
            status(f"{position} of {len(requests)}: {bits_text(options.contract.operand_bits)} bits, {options.method}")
            rows += tradeoff_rows(options) if tradeoff else [method_row(options)]
    if all(row.note for row in rows):
        raise InputError(rows[-1].note)
    return rows
