"""Assemble and link sources with avr-gcc."""

import os
import re
import stat
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from avrgen.avr.cores import Core, Target
from avrgen.avr.parts import parts
from avrgen.errors import InputError
from avrgen.simulation.image import DATA_SPACE, RAM_START, Image, read_image
from avrgen.simulation.toolchain import find_program, run_program

MAX_SOURCE_BYTES = 16 << 20

_DEFINITION = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=[^\n\0]*)?", re.ASCII)
_PART_NAME = re.compile(r"[a-z0-9_]+")
_ARCHITECTURES = {
    **dict.fromkeys((2, 25, 4), Target(has_long_call=False)),
    6: Target(return_address_bytes=3),
    **dict.fromkeys((102, 104, 105), Target(Core.XMEGA)),
    103: Target(Core.XT),
    **dict.fromkeys((106, 107), Target(Core.XMEGA, return_address_bytes=3)),
}
# avr1 and avrtiny have another register file or no stack in RAM.
_UNSUPPORTED_ARCHITECTURES = (1, 100)


def link(
    sources: Sequence[Path],
    scratch: Path,
    mcu: str | None,
    target: Target,
    include_dirs: Sequence[Path | str] = (),
    defines: Sequence[str] = (),
) -> Image:
    """Without start-up code, so that the image holds only the sources and what they call."""
    _check_inputs(sources, include_dirs, defines)
    compiler, elf = find_program("avr-gcc"), scratch / "routine.elf"
    command = [compiler, f"-mmcu={_compiler_mcu(compiler, mcu, target)}", "-Os", "-nostartfiles", "-o", str(elf)]
    # Static data must lie in the RAM of the part that is simulated, wherever the named part has its own.
    data_start = f"{DATA_SPACE + RAM_START:#x}"
    command += [f"-Wl,--defsym=__DATA_REGION_ORIGIN__={data_start},--section-start=.data={data_start}"]
    command += [f"-I{Path(folder).absolute()}" for folder in include_dirs] + [f"-D{define}" for define in defines]
    for source in sources:
        # An absolute path cannot be taken for an option, and avr-gcc does not share our /dev/stdin or /dev/fd.
        path = source.resolve() if source.is_relative_to("/dev") else source.absolute()
        command += ["-x", "c" if source.suffix == ".c" else "assembler-with-cpp", str(path)]
    failure = run_program(command)
    if failure:
        raise InputError(f"avr-gcc cannot build the code: {failure.replace(f'{scratch}{os.sep}', '')}")
    image = read_image(elf.read_bytes())
    if image.architecture in _UNSUPPORTED_ARCHITECTURES:
        raise InputError(f"the reduced core of {mcu} cannot be simulated; choose a part such as atmega328p")
    return image


def linked_target(image: Image, mcu: str | None, target: Target) -> Target:
    """The default target gives way to that of the named part, or else to what avr-gcc made of the name."""
    if mcu is None or target != Target():
        return target
    return _listed_target(mcu) or _ARCHITECTURES.get(image.architecture, target)


def _listed_target(mcu: str) -> Target | None:
    part = parts().get(mcu.lower())
    return part.target if part and part.has_mul else None


def _check_inputs(sources: Sequence[Path], include_dirs: Sequence[Path | str], defines: Sequence[str]) -> None:
    if not sources:
        raise InputError("there is nothing to assemble; name at least one source file")
    for source in sources:
        _check_source(source)
    for folder in include_dirs:
        if not os.access(folder, os.X_OK) or not Path(folder).is_dir():
            raise InputError(f"the include folder {str(folder)!r} cannot be opened; check the path after -I")
    for define in defines:
        if not _DEFINITION.fullmatch(define):
            raise InputError(f"{define!r} is no macro definition; write NAME or NAME=VALUE")


def _check_source(source: Path) -> None:
    name = repr(str(source))
    try:
        # Opening a pipe could wait for ever.
        if not stat.S_ISREG(source.stat().st_mode):
            raise InputError(f"{name} is not a regular file; name a source file")
        with source.open("rb") as file:
            text = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from error
    if len(text) > MAX_SOURCE_BYTES:
        raise InputError(f"{name} is larger than {MAX_SOURCE_BYTES >> 20} MiB; give only the routine's source")
    if b"\0" in text:
        raise InputError(f"{name} is binary or UTF-16; give assembly source as plain text")
    if not text.removeprefix(b"\xef\xbb\xbf").strip():
        raise InputError(f"{name} is empty; give the file that holds the routine")


def _compiler_mcu(compiler: str, mcu: str | None, target: Target) -> str:
    if mcu is None:
        return _stand_in(target)
    if _compiler_knows(compiler, mcu.lower()):
        return mcu.lower()
    # Older compilers lack the newer parts, whose instructions another part shares.
    if known := target if target != Target() else _listed_target(mcu):
        return _stand_in(known)
    raise InputError(f"avr-gcc does not know the part {mcu!r}; choose one such as atmega328p")


def _stand_in(target: Target) -> str:
    if target.core is not Core.CLASSIC:
        return "avrxmega6" if target.return_address_bytes == 3 else "avrxmega4"
    if target.return_address_bytes == 3:
        return "atmega2560"
    return "atmega1284p" if target.has_long_call else "atmega88"


@cache
def _compiler_knows(compiler: str, mcu: str) -> bool:
    if not _PART_NAME.fullmatch(mcu):
        return False
    # It must link too: Debian's compiler knows some parts whose libraries it lacks.
    with TemporaryDirectory(prefix="avrgen-") as folder:
        command = [compiler, f"-mmcu={mcu}", "-nostartfiles", "-x", "assembler", os.devnull, "-o", f"{folder}/empty"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
