"""Reading users' files within a limit, and writing a set of files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from avrgen.errors import InputError
from avrgen.wording import quoted


@contextmanager
def _explaining(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"cannot {verb} {quoted(path)}: {cause}; check the path") from error


def read_bytes(path: Path, limit: int) -> bytes:
    with _explaining("read", path):
        if path.exists() and not path.is_file():
            raise InputError(f"cannot read {quoted(path)}: it is not a plain file; name one")
        with path.open("rb") as stream:
            content = stream.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{quoted(path)} is larger than the limit of {limit >> 20} MiB; name a smaller file")
    return content


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Find what would stop a write, before the long work that precedes it."""
    taken = dict.fromkeys(map(os.path.realpath, inputs), "is also an input")
    for path in outputs:
        with _explaining("write", path):
            if _is_stream(path):
                continue
            real = os.path.realpath(path)
            if obstacle := taken.get(real) or _obstacle(Path(real)):
                raise InputError(f"cannot write {quoted(path)}: it {obstacle}; choose another path")
            taken[real] = "is named for two outputs"


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "is a folder"
    if path.is_symlink():
        return "is a loop of links"
    if not path.parent.is_dir():
        return "is in a folder that does not exist"
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "is read-only"
    return None


def _is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor, which must be written to and never replaced."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))
    return path.exists() and (is_descriptor or not (path.is_file() or path.is_dir()))


def write_all(texts: Mapping[Path, str]) -> None:
    """After a failure or an interrupt, every file is as it was before."""
    check_writable(texts)
    streams = [path for path in texts if _is_stream(path)]
    with ExitStack() as scratch:
        staged = {path: _stage(path, text, scratch) for path, text in texts.items() if path not in streams}
        for path in streams:
            with _explaining("write", path), path.open("ab") as stream:
                stream.write(texts[path].encode())
        with ExitStack() as undo:
            for path, fresh in staged.items():
                with _explaining("write", path):
                    _swap_in(fresh, path.resolve(), scratch, undo)
            undo.pop_all()


def _scratch_beside(path: Path, scratch: ExitStack) -> Path:
    """In the same folder, because a rename is atomic only within one file system."""
    sibling = path.with_name(f".avrgen-{secrets.token_hex(8)}")
    scratch.callback(_discard, sibling)
    return sibling


def _discard(path: Path) -> None:
    if path.exists():
        path.unlink()


def _stage(path: Path, text: str, scratch: ExitStack) -> Path:
    with _explaining("write", path):
        fresh = _scratch_beside(path.resolve(), scratch)
        with fresh.open("xb") as stream:
            stream.write(text.encode())
        if path.exists():
            shutil.copymode(path, fresh)
    return fresh


def _swap_in(fresh: Path, path: Path, scratch: ExitStack, undo: ExitStack) -> None:
    if path.exists():
        backup = _scratch_beside(path, scratch)
        shutil.copy2(path, backup)
        fresh.replace(path)
        undo.callback(backup.replace, path)
    else:
        fresh.replace(path)
        undo.callback(path.unlink)
