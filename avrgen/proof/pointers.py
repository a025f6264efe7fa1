"""Pointers as a buffer plus a known offset, one byte at a time.

An address is region * 65536 + offset. It means the region's base plus the offset, modulo 65536.
Region 0 has base 0: it holds the plain numbers. Nothing is known about the other bases.
"""

from typing import Final

from avrgen.proof.graph import SYMBOLS, Graph, Value

Address = int

# Mid-region, so that the addresses around each compare as plain ints. STACK is SP on entry.
STACK: Final = 0x18000
BUFFERS: Final = {"r": 0x28000, "a": 0x38000, "b": 0x48000}


def moved(address: Address, distance: int) -> Address:
    return address & ~0xFFFF | (address + distance) & 0xFFFF


def describe(address: Address) -> str:
    for name, start in (("(SP on entry)", STACK), *BUFFERS.items()):
        if address >> 16 == start >> 16:
            return f"{name}{address - start:+}"
    return f"the fixed address {address:#x}"


class Pointers:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.symbols: set[Value] = set()
        # A low byte depends on the offset modulo 256 only, so it is filed under that.
        self._lows: dict[Address, Value] = {}
        self._low_addresses: dict[Value, Address] = {value: value for value in range(SYMBOLS)}
        self._pairs: dict[Address, tuple[Value, Value]] = {}
        self._addresses: dict[tuple[Value, Value], Address] = {}
        # The carry out of two low bytes, with the sign and the bytes that made it.
        self._carries: dict[Value, tuple[int, Value, Value]] = {}

    def split(self, address: Address) -> tuple[Value, Value]:
        if address <= 0xFFFF:
            return address & 255, address >> 8
        if address not in self._pairs:
            pair = self._pairs[address] = self._low(address), self._symbol()
            self._addresses[pair] = address
        return self._pairs[address]

    def join(self, low: Value, high: Value) -> Address | None:
        return high << 8 | low if low | high < SYMBOLS else self._addresses.get((low, high))

    def combine(self, sign: int, x: Value, y: Value, carry: Value) -> tuple[Value, Value] | None:
        """x + sign * (y + carry) and its carry, if that is one half of a pointer step or comparison."""
        if carry == 0:
            total = _sum(self._low_addresses.get(x), sign, self._low_addresses.get(y))
            if total is not None:
                carry_out = self.graph.unknown(1)
                self._carries[carry_out] = sign, x, y
                return self._low(total), carry_out
        elif carry in self._carries:
            low_sign, x_low, y_low = self._carries[carry]
            total = _sum(self.join(x_low, x), sign, self.join(y_low, y))
            if total is not None and sign == low_sign:
                return self.split(total)[1], self.graph.unknown(1)
        return None

    def _low(self, address: Address) -> Value:
        address &= ~0xFF00
        if address < SYMBOLS:
            return address
        if address not in self._lows:
            low = self._lows[address] = self._symbol()
            self._low_addresses[low] = address
        return self._lows[address]

    def _symbol(self) -> Value:
        symbol = self.graph.unknown()
        self.symbols.add(symbol)
        return symbol


def _sum(x: Address | None, sign: int, y: Address | None) -> Address | None:
    if x is None or y is None:
        return None
    if y <= 0xFFFF:
        return moved(x, sign * y)
    if sign > 0:
        return moved(y, x) if x <= 0xFFFF else None
    return (x - y) & 0xFFFF if x >> 16 == y >> 16 else None
