"""The figures of the cohort's page and of a patient's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.pages.traced import Track
from partcnv_cli.report.colours import CHANGE, GREY, INK, OTHER_GROUPS
from partcnv_cli.report.svg import CHARACTER, FULL_WIDTH, Drawing, Scale, shortened

WIDTH, HEIGHT = 420, 340
# Okabe and Ito's orange, as on the pages' boxes of warnings.
WARNED = "#e69f00"
# A course is drawn on a logarithmic axis, so that residual disease shows. It ends at this share.
LEAST_SHARE = 0.001
SHARE_TICKS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)


def against_metaphases(samples: Sequence[CohortSample]) -> Drawing | None:
    """A dot for each listed change that has a verdict and a share of the metaphases."""
    points = [
        (sample.name, change)
        for sample in samples
        for change in sample.summary["aberrations"]
        if change["verdict"] in ("detected", "not_detected")
        and None not in (change["metaphase_fraction"], change["fraction"])
    ]
    if not points:
        return None
    drawing = Drawing(
        WIDTH, HEIGHT, "Each listed change's share of the cells and of the metaphases"
    )
    across, up = Scale(0, 1, 58, WIDTH - 16), Scale(0, 1, HEIGHT - 50, 10)
    ticks = {share: f"{share:.0%}" for share in np.linspace(0, 1, 5).tolist()}
    drawing.y_axis(up, across, ticks, "Cells")
    drawing.x_axis(across, HEIGHT - 42, ticks, "Metaphases")
    drawing.line(across(0), up(0), across(1), up(1), css="axis dashed")
    for name, change in points:
        seen = change["verdict"] == "detected"
        x, y = across(change["metaphase_fraction"]), up(change["fraction"] * seen)
        colour = CHANGE[change["change"]] if seen else GREY
        drawing.circle(x, y, 3.5, f"{name}: {change['id']}", fill=colour, fill_opacity=0.6)
    colours = {"Loss": CHANGE["loss"], "Gain": CHANGE["gain"]}
    if any(change["change"] == "loh" for _, change in points):
        colours["LOH"] = CHANGE["loh"]
    drawing.legend(colours | {"Not detected": GREY}, 58)
    return drawing


def cells_and_depth(samples: Sequence[CohortSample]) -> Drawing | None:
    if not samples:
        return None
    qc = [sample.summary["qc"] for sample in samples]
    cells, counts = np.log10([[max(q[key], 1) for q in qc] for key in ("passed", "median_counts")])
    drawing = Drawing(WIDTH, HEIGHT, "Each sample's cells that passed QC, and their median counts")
    across, across_ticks = _decades(cells, 70, WIDTH - 24)
    up, up_ticks = _decades(counts, HEIGHT - 50, 10)
    drawing.y_axis(up, across, up_ticks, "Counts of a median cell")
    drawing.x_axis(across, HEIGHT - 42, across_ticks, "Cells that passed QC")
    for sample, x, y in zip(samples, across(cells), up(counts), strict=True):
        colour = WARNED if sample.summary["warnings"] else INK
        drawing.circle(x, y, 3.5, sample.name, fill=colour, fill_opacity=0.6)
    drawing.legend({"Sample": INK, "With a warning": WARNED}, 70)
    return drawing


def course(samples: Sequence[CohortSample], tracks: Sequence[Track]) -> Drawing | None:
    """Each clone's share at each time point, or its limit of detection where it is not seen."""
    series = {track.name: (track.colour, track.seen) for track in tracks}
    # A donor's verdict is on the recipient's cells, and its share is known whatever that is.
    donors = {
        each.name: donor | {"verdict": "detected"}
        for each in samples
        if (donor := each.summary.get("donor"))
    }
    if donors:
        series["Donor"] = OTHER_GROUPS["donor"], donors
    if not series:
        return None
    drawing = Drawing(FULL_WIDTH, HEIGHT, "Each clone's share of the cells over time")
    across = Scale(0, len(samples), 58, FULL_WIDTH - 4)
    up = Scale(np.log10(LEAST_SHARE), 0, HEIGHT - 56, 12)
    ticks = {float(np.log10(share)): f"{100 * share:g}%" for share in SHARE_TICKS}
    drawing.y_axis(up, across, ticks | {up.low: f"≤{LEAST_SHARE:.1%}"}, "Share of the cells")
    slot = (across.end - across.start) / len(samples)
    room = max(int(slot / CHARACTER) - 1, 2)
    for index, sample in enumerate(samples):
        labels = [sample.timepoint, sample.name if sample.results else "no result"]
        for line, label in enumerate(filter(None, labels)):
            x, css = across(index + 0.5), "tick" if line else "strong"
            drawing.text(x, HEIGHT - 30 + 17 * line, shortened(label, room), "middle", css=css)

    # Side by side, so that no clone's interval hides another's.
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * min(13, 0.7 * slot / len(series))
    for offset, (colour, seen) in zip(offsets, series.values(), strict=True):
        last = None
        for index, sample in enumerate(samples):
            x = across(index + 0.5) + offset
            point = _mark(drawing, x, seen.get(sample.name), up, colour)
            if point and last:
                dashes = "none" if point[2] and last[2] else "3 4"
                drawing.line(*last[:2], *point[:2], stroke=colour, stroke_dasharray=dashes)
            last = point
    drawing.legend({shortened(name, 40): colour for name, (colour, _) in series.items()}, 58)
    return drawing


def _mark(
    drawing: Drawing, x: float, clone: dict[str, Any] | None, up: Scale, colour: str
) -> tuple[float, float, bool] | None:
    """Draw one clone in one sample. Returns where, and whether that is a share and not a limit."""

    def height(share: float) -> float:
        return up(np.log10(max(share, LEAST_SHARE)))

    if clone is None:
        return None
    if clone["verdict"] in ("detected", "untested") and clone["fraction"] is not None:
        if None not in clone["fraction_interval"]:
            low, high = map(height, clone["fraction_interval"])
            drawing.line(x, low, x, high, stroke=colour, stroke_width=2.5)
        drawing.circle(x, height(clone["fraction"]), 4.5, fill=colour)
        return x, height(clone["fraction"]), True
    limit = clone["smallest_detectable_fraction"]
    if clone["verdict"] == "not_detected" and limit is not None:
        y = height(limit)
        drawing.line(x, y, x, up.start, stroke=colour, stroke_width=7, stroke_opacity=0.15)
        drawing.path(
            f"M{x - 5.5:.1f} {y:.1f}h11l-5.5 9z", fill="white", stroke=colour, stroke_width=2
        )
        return x, y, False
    drawing.text(x, up.start + 12, "?", "middle", css="strong", style=f"fill: {colour}")
    return None


def _decades(logs: np.ndarray, start: float, end: float) -> tuple[Scale, dict[float, str]]:
    low, high = int(np.floor(logs.min())), int(np.floor(logs.max())) + 1
    steps = (1, 3) if high - low < 3 else (1,)
    values = [step * 10**power for power in range(low, high) for step in steps] + [10**high]
    ticks = {float(np.log10(v)): f"{v:,}" if v < 10**5 else f"{v // 1000:,}k" for v in values}
    return Scale(low, high, start, end), ticks
