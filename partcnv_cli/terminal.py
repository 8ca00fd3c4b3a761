"""Messages, progress and tables for a person. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from partcnv_cli.data.progress import Progress, in_words

# Seconds between two reports of progress: on a terminal, and in a log.
REDRAWN, LOGGED = 0.2, 30.0


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_each(kind: str, texts: Iterable[str]) -> None:
    """`kind` is "note" or "warning"."""
    for text in texts:
        say(f"{kind}: {text}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(value)) for value in row))
    # A log file has no width, and an identifier folded in two cannot be found with grep.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


@contextmanager
def progress() -> Iterator[Progress]:
    """On standard error. A log gets nothing from a short run."""
    if not sys.stderr.isatty():
        yield in_words(say, LOGGED, steps=False)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield in_words(lambda text: status.update(Text(printable(text))), REDRAWN)
