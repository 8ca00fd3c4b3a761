"""The figures of the cohort's page and of a patient's."""

from collections.abc import Sequence
from itertools import accumulate

from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.pages.grid import parts_of
from partcnv_cli.cohort.pages.traced import Track
from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.genome.bands import chromosome_length
from partcnv_cli.report.colours import CHANGE, PALE
from partcnv_cli.report.svg import CHARACTER, FULL_WIDTH, Drawing, Scale, shortened
from partcnv_cli.results.clone_rows import standing
from partcnv_cli.results.wording import CHANGE_NAMES, ReportedChange, carried_by, has_share, percent

COURSE_HEIGHT, COURSE_BAR = 250, 70
# Of the genomes: a clone's row, the gap between samples, and the characters of a sample's name.
CLONE_ROW, SAMPLE_GAP, NAME_CHARACTERS = 15, 6, 18


def genomes(samples: Sequence[CohortSample]) -> Drawing:
    """A row for each detected clone, and one for a sample that has none."""
    drawing = Drawing(FULL_WIDTH + 140, 0, "Each sample's clones along the genome")
    *starts, total = accumulate(map(chromosome_length, CHROMOSOMES), initial=0)
    offsets = dict(zip(CHROMOSOMES, starts, strict=True))
    left = (
        CHARACTER * min(max((len(each.name) for each in samples), default=0), NAME_CHARACTERS) + 100
    )
    x, y = Scale(0, total, left, drawing.width - 44), 28.0
    for name, start in offsets.items():
        drawing.crowded_label(x(start + chromosome_length(name) / 2), 11, name[3:])
    drawing.text(drawing.width, 11, "Cells", "end", css="tick")
    used, keys = {}, set()

    def paint(change: ReportedChange, part: Region, **style: float | str) -> None:
        start, end = x([offsets[part.chromosome] + each for each in (part.start, part.end)])
        drawing.rect(start, y + 1, max(end - start, 1.5), CLONE_ROW - 3, **style)
        used[CHANGE_NAMES[change["change"]]] = CHANGE[change["change"]]
        keys.update(["Pale: borderline." * change.borderline])
        keys.update(["Outline: suspected only." * (not change.has_carriers)])

    for sample in samples:
        told = sample.told
        rows = [row for row in told.rows if row.facts["verdict"] == "detected"]
        height = CLONE_ROW * max(len(rows), 1) - 1
        drawing.rect(x.start, y, x.end - x.start, height, fill="#f1f3f5")
        dividers = "".join(f"M{x(start):.1f} {y:g}v{height}" for start in starts[1:])
        drawing.path(dividers, stroke=PALE, stroke_width=0.7)
        drawing.text(0, y + 11, shortened(sample.name, NAME_CHARACTERS), css="strong")
        for row in rows:
            drawing.text(left - 6, y + 11, row.name, "end", css="tick")
            drawing.text(drawing.width, y + 11, percent(row.facts["fraction"]), "end")
            for change in (each for each in told.detected if each["id"] in carried_by(row.facts)):
                shade = 0.4 if change.borderline else 1
                for part in parts_of(sample, row.facts, change):
                    paint(change, part, fill=CHANGE[change["change"]], opacity=shade)
            y += CLONE_ROW
        if not rows:
            word = "not tested" if has_share(told.answer) else standing(told.answer)[0]
            drawing.text(left - 6, y + 11, word, "end", css="tick")
            for change in (each for each in told.changes if each["verdict"] == "inconclusive"):
                paint(change, change.region, fill="none", stroke=CHANGE[change["change"]])
            y += CLONE_ROW
        y += SAMPLE_GAP
    drawing.height = y
    drawing.legend(dict(sorted(used.items())), left)
    drawing.text(x.end, drawing.height - 4, " ".join(sorted(keys - {""})), "end", css="tick")
    return drawing


def course(samples: Sequence[CohortSample], tracks: Sequence[Track]) -> Drawing:
    """The share of the cells in any clone at each time point, with the clones stacked inside."""
    drawing = Drawing(FULL_WIDTH, COURSE_HEIGHT, "The share of the cells in any clone, over time")
    across, up = Scale(0, len(samples), 58, FULL_WIDTH - 4), Scale(0, 1, COURSE_HEIGHT - 40, 34)
    drawing.y_axis(up, across, {share: f"{share:.0%}" for share in (0, 0.5, 1)}, "Cells in a clone")
    slot = (across.end - across.start) / len(samples)
    room, width = max(int(slot / CHARACTER) - 1, 2), min(COURSE_BAR, slot / 2)
    for index, sample in enumerate(samples):
        x, when = across(index + 0.5), shortened(sample.timepoint or sample.name, room)
        drawing.text(x, COURSE_HEIGHT - 23, when, "middle", css="strong")
        clones = {
            track: track.rows[sample.name].facts for track in tracks if sample.name in track.rows
        }
        # Or they would seem to have gone.
        if doubt := [t.name for t, clone in clones.items() if clone["verdict"] == "inconclusive"]:
            text = shortened(f"Inconclusive: {', '.join(doubt)}", room)
            drawing.text(x, COURSE_HEIGHT - 8, text, "middle", css="tick")
        answer = sample.summary.get("answer")
        label, top = ", ".join(filter(None, standing(answer))) if answer else "no result", 0.0
        if answer and has_share(answer):
            label, top = percent(answer["fraction"]), answer["fraction"]
            # What is left grey is in a clone, but not surely in any one of them.
            drawing.rect(x - width / 2, up(top), width, max(up(0) - up(top), 1), fill=PALE)
            below = 0.0
            for track, clone in clones.items():
                if has_share(clone):
                    low, high = up(below), up(min(below := below + clone["fraction"], top))
                    drawing.rect(x - width / 2, high, width, low - high, fill=track.colour)
            if None not in (bounds := answer["fraction_interval"]):
                edge, (low, high) = x + width / 2 + 4, up(bounds)
                drawing.path(f"M{edge:.1f} {low:.1f}h4V{high:.1f}h-4", css="curve")
        drawing.text(x, up(top) - 6, shortened(label, room), "middle", css="strong halo")
    drawing.text(FULL_WIDTH - 4, 12, "Bracket: 95% interval", "end", css="tick")
    drawing.legend({shortened(t.name, 40): t.colour for t in tracks if t.has_cells}, 58)
    return drawing
