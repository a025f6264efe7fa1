import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avrgen import InputError
from avrgen.avr.cores import Core, Target
from avrgen.avr.parts import parts
from avrgen.options import find_part, parse_options, parse_size


@pytest.mark.parametrize(
    ("typed", "size"),
    [("4096", 4096), ("4K", 4096), ("4k", 4096), ("4KiB", 4096), (" 4 kB ", 4096), ("1.5K", 1536), ("120B", 120)],
)
def test_budgets(typed, size):
    assert parse_size("flash", typed) == size


@pytest.mark.parametrize(
    ("mcu", "max_flash", "budget"),
    [
        (None, None, 16384),
        ("atmega8", None, 4096),
        ("atmega2560", None, 131072),
        ("atmega8", "64K", 8192),
        (None, 0, 0),
    ],
)
def test_the_flash_budget_follows_the_part(mcu, max_flash, budget):
    assert parse_options("mul", 8, mcu=mcu, max_flash=max_flash).flash_budget == budget


def test_spellings_of_one_request_are_equal():
    assert len({parse_options("mul", bits) for bits in (160, "160", " 160 ", "160x160", "160 X 160", (160, 160))}) == 1


@pytest.mark.parametrize(
    "name",
    [
        "class",
        "__AVR__",
        "_Pragma",
        "uint8_t",
        "INT16_MAX",
        "main",
        "f\n",
        "caf\N{LATIN SMALL LETTER E WITH ACUTE}",
        "f" * 101,
    ],
)
def test_names_that_cannot_work_are_refused(name):
    with pytest.raises(InputError):
        parse_options("mul", 8, name=name)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.sampled_from(["bits", "method", "mcu", "name", "max_flash", "plans"]), st.text() | st.text("0189xk.- "))
def test_any_text_is_accepted_or_refused_on_one_line(option, text):
    message = "accepted"
    try:
        parse_options("mul", **{"bits": 8, option: text})
    except InputError as error:
        message = str(error)
    assert message.isprintable()


@pytest.mark.parametrize(
    ("name", "flash", "ram", "target"),
    [
        ("ATmega328P", 32, 2048, Target()),
        ("atmega1284p", 128, 16384, Target()),
        ("atmega88", 8, 1024, Target(has_long_call=False)),
        ("atmega2560", 256, 8192, Target(return_address_bytes=3)),
        ("atxmega32a4u", 36, 4096, Target(Core.XMEGA)),
        ("atxmega128a1", 136, 8192, Target(Core.XMEGA, 3)),
        ("atmega4809", 48, 6144, Target(Core.XT)),
        ("attiny412", 4, 256, Target(Core.XT, has_long_call=False)),
        ("attiny1624", 16, 2048, Target(Core.XT)),
        ("AVR128DA48", 128, 16384, Target(Core.XT)),
    ],
)
def test_parts(name, flash, ram, target):
    part = find_part(name)
    assert (part.flash, part.ram, part.target) == (1024 * flash, ram, target)


def test_the_parts_agree_with_avr_gcc_wherever_it_knows_them():
    macros = ("__AVR_HAVE_MUL__", "__AVR_XMEGA__", "__AVR_3_BYTE_PC__")
    compared, disagreeing = 0, []
    for name, part in parts().items():
        with suppress(subprocess.CalledProcessError):
            command = ["avr-gcc", f"-mmcu={name}", "-dM", "-E", "-x", "assembler-with-cpp", "/dev/null"]
            defined = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).split()
            ours = (
                part.has_mul,
                part.core in (Core.XMEGA, Core.XT),
                part.has_mul and part.target.return_address_bytes == 3,
            )
            compared += 1
            if ours != tuple(macro in defined for macro in macros):
                disagreeing.append(name)
    assert compared > 150
    assert disagreeing == []
