"""Proves a sum or a difference of plain numbers, with the carry that it returns."""

from collections.abc import Mapping

from avrgen.proof.failure import UnprovedError
from avrgen.proof.graph import Graph, Number
from avrgen.proof.modular.forms import Forms
from avrgen.proof.polynomial import add_multiple, sum_of


def prove_carrying(graph: Graph, sign: int, inputs: Mapping[str, Number], outputs: Mapping[str, Number]) -> None:
    """r + sign * 256^n * carry = a + sign * b over the integers, which leaves the carry only 0 or 1."""
    forms, operands = Forms(graph), {*inputs["a"], *inputs["b"]}
    rest = sum_of((-1, inputs["a"]), (-sign, inputs["b"]))
    for key, (name, weight) in enumerate((("r", 1), ("return", sign * 256 ** len(outputs["r"])))):
        add_multiple(rest, forms.of(key, outputs[name], operands.__contains__, lambda _: None), weight)
    if any(rest.values()):
        raise UnprovedError("the result and the returned carry do not add up to the formula")
