"""A karyotype that cannot be read, and the place where it goes wrong."""

from partcnv_cli.errors import InputError

# Characters shown on each side of the place, so that the excerpt fits a terminal's line.
CONTEXT = 36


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
