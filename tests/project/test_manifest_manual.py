"""The rules in docs/manifest.md work as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/manifest.md").read_text()
MAIN = '#include "avrgen.h"\nuint8_t r[40], a[20];\nint main(void) { avrgen_mul160(r, a, a); fe_add(r, a, a); }\n'


def blocks(language):
    return re.findall(f"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["sh", "-ec", line], env=os.environ | {"PATH": path}, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_the_commands_run(run):
    lines = [line.split("#")[0] for line in blocks("sh")[0].splitlines()]
    in_ci = re.findall("(?:run|entry): (avrgen .*)", "".join(blocks("yaml")))
    assert len(in_ci) == 2
    assert [line for line in lines + in_ci if run(line.removeprefix("avrgen ")).status] == []


@pytest.mark.parametrize(
    ("language", "file", "configure", "build"),
    [
        ("make", "Makefile", "true", "make"),
        ("cmake", "CMakeLists.txt", f"cmake . {re.search('`(-DCMAKE.*?)`', PAGE)[1]}", "cmake --build ."),
    ],
    ids=["make", "cmake"],
)
def test_a_build_rule_follows_the_manifest(language, file, configure, build):
    Path(file).write_text(*blocks(language))
    Path("avrgen.toml").write_text(blocks("toml")[0])
    Path("main.c").write_text(MAIN)
    shell(f"{configure}; {build}")
    Path("avrgen.toml").write_text(blocks("toml")[0].replace('"fe"', '"element"'))
    Path("main.c").write_text(MAIN.replace("fe_", "element_"))
    symbols = shell(f"{build} >&2; avr-nm firmware.elf")
    assert "element_add" in symbols
    assert "element_inv" not in symbols


def test_the_arduino_example_builds():
    Path("avrgen.toml").write_text(blocks("toml")[1])
    assert "Sketch uses" in shell(blocks("sh")[1])


def test_the_ready_made_header_serves_c_and_cpp():
    for language in ("c", "c++"):
        shell(f"avr-gcc -mmcu=atmega328p -Wall -Werror -fsyntax-only -x {language} '{ROOT}/generated/avrgen.h'")
