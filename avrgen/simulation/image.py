"""Read a linked AVR program from its ELF file."""

import struct
from dataclasses import dataclass
from difflib import get_close_matches

from avrgen.errors import InputError

# Where the GNU linker puts the data space and the EEPROM among its addresses.
DATA_SPACE, _EEPROM_SPACE = 0x800000, 0x810000
# The first address that is RAM on both simulated parts.
RAM_START = 0x200

_LOADED_SEGMENT = 1
_SYMBOL_TABLE = 2
_EXECUTABLE = 4
_LAST_NAMING_TYPE = 2  # symbols of higher types name sections and files


@dataclass(frozen=True)
class Image:
    flash: bytes
    # .data and .bss as start-up code would leave them, from RAM_START up.
    static_ram: bytes
    # Byte addresses of the labels in code.
    symbols: dict[str, int]
    # The number in avr5 or avr51; those of avrxmega2 and up start at 102.
    architecture: int

    def entry(self, symbol: str) -> int:
        address = self.symbols.get(symbol)
        if address is None:
            nearest = get_close_matches(symbol, self.symbols, 1, 0)
            advice = f"the nearest is {nearest[0]!r}" if nearest else "it has no labels"
            raise InputError(f"the code defines no symbol {symbol!r}; {advice}")
        if address >= len(self.flash) or address % 2:
            raise InputError(f"no instruction starts at the symbol {symbol!r}; put the routine after that label")
        return address

    def locate(self, address: int) -> str:
        """An address in flash as avr-objdump shows it."""
        start, name = max(((at, name) for name, at in self.symbols.items() if at <= address), default=(0, "flash"))
        return f"{name}+{address - start:#x}"


def read_image(elf: bytes) -> Image:
    segments_at, sections_at, flags, _, segment_size, segment_count, section_size, section_count = struct.unpack_from(
        "<3I5H", elf, 28
    )
    flash, static_ram = bytearray(), bytearray()
    for index in range(segment_count):
        kind, offset, address, stored_at, stored, size = struct.unpack_from(
            "<6I", elf, segments_at + index * segment_size
        )
        contents = elf[offset : offset + stored]
        if kind == _LOADED_SEGMENT and stored_at < DATA_SPACE:
            _place(flash, stored_at, contents)
        if kind == _LOADED_SEGMENT and DATA_SPACE + RAM_START <= address < _EEPROM_SPACE:
            _place(static_ram, address - DATA_SPACE - RAM_START, contents.ljust(size, b"\0"))
    sections = [struct.unpack_from("<7I", elf, sections_at + index * section_size) for index in range(section_count)]
    return Image(bytes(flash), bytes(static_ram), _code_symbols(elf, sections), flags & 0x7F)


def _place(memory: bytearray, address: int, contents: bytes) -> None:
    if contents:
        memory.extend(bytes(max(0, address - len(memory))))
        memory[address : address + len(contents)] = contents


def _code_symbols(elf: bytes, sections: list[tuple[int, ...]]) -> dict[str, int]:
    code_sections = {index for index, section in enumerate(sections) if section[2] & _EXECUTABLE}
    symbols = {}
    for _, kind, _, _, offset, size, names_section in sections:
        if kind != _SYMBOL_TABLE:
            continue
        # Global symbols come last, and so win over local ones of the same name.
        for name_at, address, _, info, _, section in struct.iter_unpack("<3I2BH", elf[offset : offset + size]):
            start = sections[names_section][4] + name_at
            name = elf[start : elf.index(0, start)].decode(errors="replace")
            in_code = section in code_sections and address < DATA_SPACE
            if in_code and info & 15 <= _LAST_NAMING_TYPE and not _is_linker_mark(name):
                symbols[name] = address
    return symbols


def _is_linker_mark(name: str) -> bool:
    return name in ("", "_etext") or name.startswith(("__ctors_", "__dtors_", "__trampolines_", "__data_load_"))
