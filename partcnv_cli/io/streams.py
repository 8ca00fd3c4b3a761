"""Opening a user's file, gzipped or not, so that damage to it becomes a message."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from zlib_ng import gzip_ng, zlib_ng

from partcnv_cli.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
InflateError = cast(type[Exception], zlib_ng.error)  # its stub declares an instance
# How pandas, HDF5, zlib, zstd and Python's threads say it, among their errors about a file.
NO_MEMORY = re.compile(
    r"out of memory|(not enough|insufficient) memory|memory allocation failed|start new thread"
    r"|(can'?t|cannot|unable to) allocate",
    re.IGNORECASE,
)


class DamagedError(InputError):
    def __init__(self, path: Path | str, detail: object) -> None:
        self.cause = f"{path} is truncated or corrupt ({detail})."
        super().__init__(f"{self.cause} Copy or download it again.")


def damaged(path: Path | str, detail: object) -> Exception:
    """`detail` may be a library's error, which blames the file for a lack of memory too."""
    return MemoryError() if NO_MEMORY.search(str(detail)) else DamagedError(path, detail)


def refuse_pipe(path: Path, what: str) -> None:
    """For what is opened more than once. Each time, a pipe would have lost its start."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device. Save the {what} to a file first.")


@contextmanager
def refusing_rewrites(paths: Sequence[Path]) -> Iterator[None]:
    """Refuse files that are written to meanwhile, whatever else reading them has given."""

    def states() -> list[tuple[int, int] | None]:
        found = (path.stat() if path.exists() else None for path in paths)
        return [each and (each.st_size, each.st_mtime_ns) for each in found]

    def check() -> None:
        for path, then, now in zip(paths, before, states(), strict=True):
            if then != now:
                raise InputError(
                    f"{path} changed while it was being read. Let the program that writes it "
                    "finish, and run this again."
                )

    before = states()
    try:
        yield
    except Exception:
        check()
        raise
    check()


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """To start again, open it again: zlib-ng's `seek` keeps input from before it."""
    # Browsers unpack a download and keep its name, so the content decides.
    with path.open("rb") as file:
        try:
            packed = file.peek(2).startswith(GZIP_MAGIC)
            yield cast(io.BufferedReader, gzip_ng.GzipNGFile(fileobj=file)) if packed else file
        except (EOFError, gzip_ng.BadGzipFile, InflateError) as error:
            raise damaged(path, error) from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as file, as_text(path, file) as text:
        yield text


@contextmanager
def as_text(path: Path, file: io.BufferedReader) -> Iterator[TextIO]:
    try:
        yield io.TextIOWrapper(file, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as text; in a spreadsheet, as CSV UTF-8."
        ) from None
