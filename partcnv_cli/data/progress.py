"""How long work says where it is."""

import time
from collections.abc import Callable
from typing import Protocol


class Progress(Protocol):
    def __call__(self, step: str, done: int = 0, total: int = 0) -> None:
        """Told each step as it begins. A pass over the cells also tells how many are done."""


def silent(step: str, done: int = 0, total: int = 0) -> None:
    """For a caller that shows no progress."""


def in_words(show: Callable[[str], None], seconds: float, *, steps: bool = True) -> Progress:
    """Shows a pass's cells and its time left every so many seconds, and perhaps each step."""
    current, first, began, shown = "", 0, 0.0, time.monotonic()

    def tell(step: str, done: int = 0, total: int = 0) -> None:
        nonlocal current, first, began, shown
        now = time.monotonic()
        if step != current or done <= first:
            current, first, began = step, done, now
            if steps:
                show(step)
        elif now - shown >= seconds:
            shown, left = now, (now - began) * (total - done) / (done - first)
            show(f"{step}: {done:,} of {total:,}, about {left:,.0f} s left")

    return tell
