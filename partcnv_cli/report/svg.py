"""Just enough SVG for the report's figures. All text is escaped here, and styled by the page."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from markupsafe import Markup, escape

# Drawing units across the page, and across a character of a label at the widest.
FULL_WIDTH = 860
CHARACTER = 6.6


@dataclass(frozen=True)
class Scale:
    """Values from `low` to `high` onto drawing units from `start` to `end`, clipped at both."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: Any) -> Any:
        return np.interp(value, (self.low, self.high), (self.start, self.end))

    def ticks(self, most: int) -> np.ndarray:
        """Round values within the scale."""
        least = (self.high - self.low) / most
        steps = 10.0 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least * 0.999][0]
        return step * np.arange(np.ceil(self.low / step), np.floor(self.high / step + 1e-9) + 1) + 0


class Drawing:
    """Keyword arguments are attributes, with `_` for `-`; `css` is the class."""

    def __init__(self, width: float, height: float, description: str) -> None:
        self.width, self.height, self.description = width, height, description
        self._parts: list[str] = []
        self._labelled_to = 0.0

    def rect(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, **style)

    def line(self, x1: float, y1: float, x2: float, y2: float, **style: Any) -> None:
        self._add("line", x1=x1, y1=y1, x2=x2, y2=y2, **style)

    def circle(self, x: float, y: float, radius: float, **style: Any) -> None:
        self._add("circle", cx=x, cy=y, r=radius, **style)

    def text(self, x: float, y: float, text: str, anchor: str = "start", **style: Any) -> None:
        self._add("text", text, x=x, y=y, text_anchor=anchor, **style)

    def path(self, outline: str, **style: Any) -> None:
        self._add("path", d=outline, **style)

    def curve(self, xs: Iterable[float], ys: Iterable[float], **style: Any) -> None:
        self.path("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys, strict=True)), **style)

    def dots(self, xs: np.ndarray, ys: np.ndarray, size: float, colour: str, **style: Any) -> None:
        """Thousands of dots as one element: lines of no length, with round ends."""
        outline = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, ys, strict=True))
        self.path(outline, stroke=colour, stroke_width=size, stroke_linecap="round", **style)

    def x_axis(self, scale: Scale, y: float, ticks: Mapping[float, str], title: str) -> None:
        self.line(scale.start, y, scale.end, y, css="axis")
        for value, label in ticks.items():
            self.line(scale(value), y, scale(value), y + 4, css="axis")
            self.text(scale(value), y + 17, label, "middle", css="tick")
        self.text((scale.start + scale.end) / 2, y + 35, title, "middle")

    def y_axis(self, scale: Scale, across: Scale, ticks: Mapping[float, str], title: str) -> None:
        for value, label in ticks.items():
            self.line(across.start, scale(value), across.end, scale(value), css="grid")
            self.text(across.start - 6, scale(value) + 4, label, "end", css="tick")
        middle = (scale.start + scale.end) / 2
        self.text(-middle, 12, title, "middle", transform="rotate(-90)")

    def crowded_label(self, x: float, y: float, label: str) -> None:
        """The next along an axis. It goes a line down where it would touch the one before."""
        half = len(label) * CHARACTER / 2
        crowded = x - half < self._labelled_to + 1
        self.text(x, y + 11 * crowded, label, "middle", css="tick small")
        self._labelled_to = self._labelled_to if crowded else x + half

    def legend(self, colours: Mapping[str, str], left: float = 0) -> None:
        """Add lines below the figure that name each colour, so that a saved figure has them."""
        x = float(self.width)
        for label, colour in colours.items():
            width = len(label) * CHARACTER + 28
            if x + width > self.width:
                x, self.height = left, self.height + 20
            self.rect(x, self.height - 13, 10, 10, fill=colour)
            self.text(x + 15, self.height - 4, label, css="tick")
            x += width

    def file(self) -> str:
        """The figure as a file of its own."""
        start = Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 -8 {0:g} {1:g}" width="{0:g}" '
            'height="{1:g}" font-family="Arial, sans-serif" font-size="12.5"><title>{2}</title>'
        ).format(self.width + 16, self.height + 16, self.description)
        rules = "".join(re.findall(r"^svg [.\w].*", page_style(), re.MULTILINE))
        file = "".join([start, f"<style>{rules}</style>", *self._parts, "</svg>"])
        # XML has no way to write most control characters.
        return re.sub(r"[\x00-\x1f]", " ", file)

    def address(self) -> str:
        """That file in a `data:` address, which a link can save."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.file().encode()).decode()

    def __html__(self) -> Markup:
        return Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">{}</svg>').format(
            self.width, self.height, self.description, Markup("".join(self._parts))
        )

    def _add(self, tag: str, content: str = "", **attributes: Any) -> None:
        written = " ".join(
            f"{'class' if name == 'css' else name.replace('_', '-')}="
            f'"{escape(value) if isinstance(value, str) else format(round(value, 2), "g")}"'
            for name, value in attributes.items()
        )
        self._parts.append(f"<{tag} {written}>{escape(content)}</{tag}>")


@cache
def page_style() -> str:
    return resources.files(__package__).joinpath("page.css").read_text("utf-8")


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"
