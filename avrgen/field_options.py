"""What the user asks of a command over a field, checked once for the command line and the library alike."""

from dataclasses import dataclass
from typing import Any

from avrgen.errors import InputError
from avrgen.field_contract import operations_of
from avrgen.fields import BinaryField, Field
from avrgen.options import Settings, parse_mode, parse_settings
from avrgen.polynomials import parse_polynomial
from avrgen.symbols import check_symbol

# These commands write one routine, which has the name itself. The others put the name before each operation.
_SINGLE = ("pairing", "x25519")
_SHIFTED = ("mul_shifted", "to_shifted", "from_shifted")


@dataclass(frozen=True)
class FieldOptions(Settings):
    # The command: gf2 or pairing.
    kind: str
    field: Field
    name: str

    @property
    def is_single(self) -> bool:
        return self.kind in _SINGLE

    @property
    def symbols(self) -> dict[str, str]:
        """By operation."""
        if self.is_single:
            return {self.kind: self.name}
        shifts = self.method == "tmvp" and isinstance(self.field, BinaryField) and len(self.field.exponents) == 3
        absent = _SINGLE if shifts else _SINGLE + _SHIFTED
        return {each: f"{self.name}_{each}" for each in operations_of(self.field) if each not in absent}

    @property
    def command(self) -> str:
        name = None if self.name == _default_name(self.kind, self.field) else self.name
        return self.spelt([self.kind, "--poly", str(self.field)], name)


def parse_field_options(
    kind: str, modulus: object = None, *, branch_free: bool = True, name: str | None = None, **settings: Any
) -> FieldOptions:
    """Code over a field never branches on its operands, which also keeps the weaker promise of `branch_free=False`."""
    field = _parse_field(kind, modulus)
    parse_mode(branch_free)
    name = _default_name(kind, field) if name is None else check_symbol(name)
    options = FieldOptions(kind, field, name, **parse_settings(kind, **settings))
    for symbol in options.symbols.values():
        check_symbol(symbol)
    return options


def _parse_field(kind: str, modulus: object) -> Field:
    field = parse_polynomial(modulus)
    if kind == "pairing" and field.bits % 2 == 0:
        raise InputError(f"the pairing needs an odd degree, not {field.bits}; give a polynomial like x^271+x^201+1")
    return field


def _default_name(kind: str, field: Field) -> str:
    return f"avrgen_gf2_{field.bits}" if kind == "gf2" else f"avrgen_pairing{field.bits}"
