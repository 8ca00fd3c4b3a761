"""What a reading tells the user: its notes, or why and where a karyotype cannot be read."""

from partcnv_cli.errors import InputError

# Characters shown on each side of the place, so that the excerpt fits a terminal's line.
CONTEXT = 36
# Enough of a long clone or event to find it by.
QUOTED_LENGTH = 60


class Caution(str):
    """A note that changes what is looked for, unlike one on spelling."""

    __slots__ = ()


class Notes(list[str]):
    """What the steps of reading tell the user, in order."""

    def caution(self, text: str) -> None:
        self.append(Caution(text))


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= QUOTED_LENGTH else text[: QUOTED_LENGTH - 3] + "..."


class Quotable:
    """A part of a report. In a message, it stands as its text, cut short if that is long."""

    text: str

    def __str__(self) -> str:
        return quoted(self.text)


class Unreadable(Exception):
    """Raised by the steps of reading, which know the place but not the text."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position
        self.reason = reason


class KaryotypeError(InputError):
    def __init__(self, text: str, position: int, reason: str) -> None:
        self.position = position  # 0-based
        self.summary = f"character {position + 1}: {reason}"
        start, end = max(position - CONTEXT, 0), position + CONTEXT
        lead = "..." if start else ""
        # One column for each character, or the caret would miss.
        shown = "".join(c if c.isprintable() else " " for c in text[start:end])
        excerpt = lead + shown + ("..." if end < len(text) else "")
        caret = " " * (len(lead) + position - start) + "^"
        super().__init__(f"cannot read the karyotype at {self.summary}\n  {excerpt}\n  {caret}")
