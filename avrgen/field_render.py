"""A file of routines over a field, and its C header, as text."""

from collections.abc import Sequence

from avrgen.avr.code import Section
from avrgen.field_statement import LibraryStatement, contract_lines, field_lines, prototype
from avrgen.render import fill, render_line


def render_library(
    statement: LibraryStatement, sections: Sequence[Section], methods: Sequence[str], command: str
) -> tuple[str, str]:
    """The assembly and the header."""
    contracts = [contract for contract, _ in statement.routines]
    opening = fill(
        "library_contract.j2",
        statement=statement,
        described=field_lines(statement.field),
        operations=[contract.operation for contract in contracts],
        looks_up=not all(contract.fixed_addresses for contract in contracts),
        target=statement.target,
        methods=methods,
        command=command,
    ).splitlines()
    comments = {
        contract.symbol: fill(
            "field_routine.j2", described=contract_lines(contract), figures=figures, modelled=statement.modelled
        ).splitlines()
        for contract, figures in statement.routines
    }
    bodies = [(section, "\n".join(map(render_line, section.lines))) for section in sections]
    declarations = [(comments[contract.symbol], prototype(contract)) for contract in contracts]
    return (
        fill("library.S.j2", contract_lines=opening, routine_lines=comments, sections=bodies),
        fill("routine.h.j2", contract_lines=opening, symbol=statement.name, declarations=declarations),
    )
