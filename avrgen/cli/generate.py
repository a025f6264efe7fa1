"""`avrgen mul` and `avrgen sqr`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from avrgen.cli import flags
from avrgen.cli.terminal import STANDARD_OUTPUT, as_json, check_destinations, deliver, show, tell

if TYPE_CHECKING:
    from avrgen.generation import Routine


def _routine_flags(function: flags.Function, operation: str) -> flags.Function:
    return flags.decorate(
        function,
        flags.mode,
        partial(flags.method, operation=operation),
        flags.mcu,
        flags.budgets,
        flags.plans,
        click.option("--name", metavar="SYMBOL", help=f"The C name.  [default: avrgen_{operation}N]"),
        click.option("-o", "--output", default=STANDARD_OUTPUT, metavar="FILE.S", help="[default: standard output]"),
        click.option("--header", metavar="FILE.h", help="Also write a header for C and C++."),
        click.option("--simulate", is_flag=True, help="Also check the routine in simavr."),
        click.option("--explain", is_flag=True, help="Print the plan, with the cycles of each step."),
        flags.report,
    )


@click.command(epilog="Example: avrgen mul --bits 160 --branch-free -o mul160.S --header mul160.h")
@click.option("--bits", required=True, metavar="N[xM]", help="Width of the operands, like 160 or 256x32.")
@partial(_routine_flags, operation="mul")
def mul(**given: Any) -> None:
    """Write a routine for r = a * b."""
    _write_routine("mul", **given)


@click.command(epilog="Example: avrgen sqr --bits 256 --max-flash 4K --explain -o sqr256.S")
@click.option("--bits", required=True, metavar="N", help="Width of the operand, like 160.")
@partial(_routine_flags, operation="sqr")
def sqr(**given: Any) -> None:
    """Write a routine for r = a * a."""
    _write_routine("sqr", **given)


def _write_routine(
    operation: str,
    *,
    branch_free: bool,
    branched: bool,
    output: str,
    header: str | None,
    report: str | None,
    simulate: bool,
    explain: bool,
    **wanted: Any,
) -> None:
    from avrgen.options import parse_options

    options = parse_options(operation, branch_free=flags.is_branch_free(branch_free, branched), **wanted)
    destinations = [output, header, report]
    check_destinations(destinations, [options.plans])

    from avrgen.generation import choose, finish, ignores_plans
    from avrgen.reports import routine_report

    compiled = choose(options)
    if ignores_plans(options, compiled):
        tell("avrgen: note: no plan in that file suits this request, so avrgen chose one; tune with the same options")
    routine = finish(options, compiled)
    simulation = _simulate(routine) if simulate else None
    deliver(
        [
            (output, routine.assembly),
            (header, routine.header),
            (report, as_json(routine_report(options, routine, compiled, simulation))),
        ]
    )
    if explain:
        from avrgen.explanation import explanation

        if STANDARD_OUTPUT in destinations:
            tell(explanation(compiled).rstrip())
        else:
            show(explanation(compiled))
    tell(_summary(routine, simulation))


def _simulate(routine: "Routine") -> dict[str, Any]:
    from avrgen.api import simulate

    with simulate(routine) as simulation:
        return simulation.report


def _summary(routine: "Routine", simulation: dict[str, Any] | None) -> str:
    cycles = f"{routine.cycles} {'modelled ' if routine.modelled else ''}cycles ({routine.body_cycles} in the body)"
    figures = f"{cycles}, {routine.flash} bytes of flash, {routine.stack} of stack, {' + '.join(routine.methods)}"
    checks = "proved"
    if simulation:
        checks += f", and passed {simulation['cases']} cases in simavr as {simulation['part']}"
        checks += ", which stands in for this core" if routine.modelled else ""
    return f"{routine.name}: {figures}; {checks}"
