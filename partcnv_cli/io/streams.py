"""Opening a user's file, gzipped or not, so that damage to it becomes a message."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from zlib_ng import gzip_ng, zlib_ng

from partcnv_cli.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
InflateError = cast(type[Exception], zlib_ng.error)  # its stub declares an instance


def damaged(path: Path | str, detail: object) -> InputError:
    return InputError(f"{path} is truncated or corrupt ({detail}). Copy or download it again.")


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
            f"{path} is not UTF-8 text. Save it as text; in a spreadsheet, as 'CSV UTF-8'."
        ) from None
