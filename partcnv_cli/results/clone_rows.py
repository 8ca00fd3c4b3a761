"""One row for each clone, as the terminal and the pages show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from partcnv_cli.results.lineage_words import lineage_title
from partcnv_cli.results.wording import (
    Facts,
    ReportedChange,
    carried_by,
    clone_name,
    has_share,
    interval,
    percent,
)


@dataclass(frozen=True)
class CloneRow:
    facts: Facts  # a clone of `summary.json`
    depth: int  # 0 without a parent
    changes: list[ReportedChange]  # those that its parent lacks
    without: list[ReportedChange]  # those that its parent has, or that it had earlier
    in_subclones: float  # the share of the cells, which its own leaves out
    largest_with: list[ReportedChange]  # their copy numbers are this clone's

    @property
    def name(self) -> str:
        return clone_name(self.facts["id"])

    @property
    def with_subclones(self) -> float | None:
        both = self.in_subclones and has_share(self.facts)
        return min(self.facts["fraction"] + self.in_subclones, 1) if both else None

    @property
    def lineage(self) -> str:
        largest, share = next(iter(self.facts["lineage_fractions"].items()), ("", 0))
        if self.facts["lineage"] == "mixed" and largest:
            # Not "mixed", which a haematologist takes for a mixed-phenotype leukaemia.
            return f"Partly {lineage_title(largest)} ({share:.0%})"
        return lineage_title(self.facts["lineage"] or "")

    @property
    def remarks(self) -> list[str]:
        clone = self.facts
        copies = [
            f"{each.symbol}: {each.unusual_copies}"
            for each in self.largest_with
            if each not in self.changes and each.ploidy == 2 and each.unusual_copies
        ]
        return [
            *(f"without {each.symbol}" for each in self.without),
            *copies,
            *["other copy numbers"] * (not self.changes and not self.without and not copies),
            *[f"ploidy {clone['ploidy']}"] * (clone["ploidy"] not in (None, 2)),
            *["in the donor's cells"] * clone["donor"],
        ]

    def label(self, change: ReportedChange) -> str:
        """As in "−7", "+21* (borderline, new)" or "+8?"."""
        if not has_share(self.facts):
            return change.starred
        # The changes of a composite need not share a cell, so each has a share of its own.
        apart = self.facts["composite"] and len(self.changes) > 1 and change.has_carriers
        share = percent(change["fraction"]) * apart
        return change.label(share, with_copies=change in self.largest_with)


def may_be_absent(facts: Facts) -> bool:
    """Whether it is detected so narrowly that its interval reaches down to no cell at all."""
    return facts["verdict"] == "detected" and facts["fraction_interval"][0] == 0


def standing(facts: Facts) -> tuple[str, str]:
    """A clone's or a sample's share, or else its verdict, and then how far that holds."""
    limit, most = facts["smallest_detectable_fraction"], facts["fraction_interval"][1]
    if may_be_absent(facts):
        return percent(facts["fraction"]), f"if real, up to {percent(most)}"
    if has_share(facts):
        return percent(facts["fraction"]), (
            interval(facts) if facts["verdict"] == "detected" else "assumed"
        )
    if facts["verdict"] == "not_detected":
        return "not detected", f"limit {percent(limit)}" if limit else ""
    word = "not tested" if facts["verdict"] == "untested" else "inconclusive"
    return word, f"up to {percent(most)}" if most else ""


def clone_rows(
    clones: Sequence[Facts],
    changes: Sequence[ReportedChange],
    parent: Facts | None = None,
    depth: int = 0,
) -> Iterator[CloneRow]:
    """The descendants of `parent`, the largest first, each followed by its own."""
    inherited = carried_by(parent) if parent else set()
    children = [each for each in clones if each["parent"] == (parent and parent["id"])]
    for clone in sorted(children, key=lambda each: -has_share(each) * (each["fraction"] or 0)):
        seen, carried = has_share(clone), carried_by(clone)
        own = [each for each in changes if each["id"] in carried - inherited]
        # What is in doubt has a line of its own, unless nothing else sets the clone apart.
        sure = [each for each in own if (each.has_carriers if seen else each.ever_shown)]
        gone = (inherited - carried).union(clone["lost"]) if seen else set()
        without = [each for each in changes if each["id"] in gone and each.ever_shown]
        below = list(clone_rows(clones, changes, clone, depth + 1))
        share = sum(row.facts["fraction"] for row in below if has_share(row.facts))
        largest_with = [each for each in changes if _largest_with(each, clones) is clone]
        yield from (CloneRow(clone, depth, sure or own, without, share, largest_with), *below)


def _largest_with(change: ReportedChange, clones: Sequence[Facts]) -> Facts | None:
    carriers = (each for each in clones if has_share(each) and change["id"] in carried_by(each))
    return max(carriers, key=lambda each: each["fraction"], default=None)
