"""What a result says of any region: the cells that have lost or gained it, under whatever name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import euchromatin
from partcnv_cli.genome.common import COMMON_CHANGES, arms_of, common_region
from partcnv_cli.karyotype.regions import between_edges, covered, holds, shared
from partcnv_cli.results.copy_numbers import SEGMENTS
from partcnv_cli.results.limit_table import LIMITS
from partcnv_cli.results.result_folders import StoredResults
from partcnv_cli.results.wording import Facts, all_changes

if TYPE_CHECKING:
    import pandas as pd

CHANGES = ("loss", "gain", "loh")
# The cells place a change's ends to within about this many bases.
END_ERROR = 5_000_000
# A region is changed where this share of it is, and is said to be so in part up to the second.
COVERED, THROUGHOUT = 0.5, 0.9
# Above this detection limit, seeing nothing is no negative.
LARGEST_QUERY_LIMIT = 0.5
NONE_READ = "No alleles were read."


@dataclass(frozen=True)
class Reading:
    """Of one kind of change in one region."""

    share: float | None  # of the cells; None where the result cannot say
    changes: list[Facts]  # the detected ones that touch the region
    limit: float | None
    limit_for: Region | None  # the arm or the like whose limit that is
    notes: list[str]


@dataclass(frozen=True)
class Genome:
    """A result, as far as a query needs it. Versions 1 and 2 have no limits and no segments."""

    summary: dict[str, Any]
    searched: bool
    limits: Mapping[Region, Facts] = field(default_factory=dict)  # for each of CHANGES
    segments: Sequence[tuple[str, Region, float]] = ()  # a clone, a stretch and its known copies

    def read(self, region: Region, kind: str) -> Reading:
        alike = [each for each in all_changes(self.summary) if kind in _kinds(each)]
        near = [each for each in alike if extent(each).overlaps(region)]
        shown = [each for each in near if each["verdict"] == "detected"]
        limit, limit_for = self._limit(region, kind)
        for each in near:
            # A listed change needs less evidence, so it has a limit of its own. That of a longer
            # stretch would flatter the region.
            own = extent(each)
            closer = not limit_for or own.end - own.start <= limit_for.end - limit_for.start
            if each["verdict"] == "not_detected" and _covers(own, region) and closer:
                limit, limit_for = each["smallest_detectable_fraction"], own
        share, throughout = self._shares(region, kind, shown)
        wider = Region(region.chromosome, region.start - END_ERROR, region.end + END_ERROR)
        notes = [
            f"{each['id']} ends close to it, and ends are approximate."
            for each in alike
            if not shown and each["verdict"] == "detected" and extent(each).overlaps(wider)
        ]
        if shown and not throughout:
            notes.append(f"The {kind} takes in {'only a part' if share else 'under half'} of it.")
        if not share and (doubt := self._doubt(region, kind, near, limit)):
            return Reading(None, shown, limit, limit_for, [*notes, doubt])
        notes += [f"{e['id']} is inconclusive." for e in near if e["verdict"] == "inconclusive"]
        return Reading(share, shown, limit, limit_for, notes)

    def stretches(self, clone: Facts, kind: str) -> dict[Region, bool]:
        """The clone's segments of the autosomes, and whether each has that gain or loss."""
        usual = clone["ploidy"] or 2
        return {
            place: (kind == "gain" and copies > usual) or (kind == "loss" and copies < usual)
            for name, place, copies in self.segments
            if name == clone["id"] and place.chromosome in AUTOSOMES
        }

    def _shares(self, region: Region, kind: str, shown: Sequence[Facts]) -> tuple[float, float]:
        """The largest shares of the cells that are reached in half of it, and in nearly all."""
        if not shown:
            return 0.0, 0.0
        parts = [*map(extent, shown), *(place for _, place, _ in self.segments)]
        pieces = between_edges([region, *(shared(region, p) for p in parts if p.overlaps(region))])
        shares = np.array([self._share_at(piece, kind, shown) for piece in pieces])
        sizes = np.array([covered(region, [piece]) for piece in pieces])
        reach = (shares >= shares[:, None]) @ sizes / sizes.sum()
        half, most = (shares[reach >= part].max() for part in (COVERED, THROUGHOUT))
        return round(float(half), 4), round(float(most), 4)

    def _share_at(self, piece: Region, kind: str, shown: Sequence[Facts]) -> float:
        """A cell counts once, however many of the changes it has."""
        here = [each for each in shown if extent(each).overlaps(piece)]
        if not here:
            return 0.0
        fractions, together, spared = [each["fraction"] for each in here], 0.0, 0.0
        for clone in self.summary["clones"]:
            own = [each for each in here if each["id"] in clone["aberrations"]]
            if own and clone["verdict"] == "detected":
                together += clone["fraction"] or 0
                spared += (clone["fraction"] or 0) * self._is_spared(clone, own, piece, kind)
        return max(min(max(together, *fractions), sum(fractions), 1) - spared, 0)

    def _is_spared(self, clone: Facts, own: Sequence[Facts], piece: Region, kind: str) -> bool:
        """Whether the piece is in a gap of the clone's changes, or an opposite one undoes them."""
        if kind == "loh" or clone["composite"]:
            return False
        changed = self.stretches(clone, kind)
        undone = any(
            each["change"] not in (kind, "loh") and extent(each).overlaps(piece)
            for each in all_changes(self.summary)
            if each["id"] in clone["aberrations"] and each["verdict"] == "detected"
        )
        # The segments are those of most of its cells, and a few may have a change that they lack.
        told = any(changed[part] and extent(c).overlaps(part) for part in changed for c in own)
        return (told or undone) and any(
            not changed[part] and all(euchromatin(shared(extent(c), part)) > END_ERROR for c in own)
            for part in changed
            if part.overlaps(piece)
        )

    def _limit(self, region: Region, kind: str) -> tuple[float | None, Region | None]:
        """That of the shortest stretch which holds the region, or else of its better arm."""
        near = [each for each in self.limits if each.overlaps(region)]
        if not near:
            return None, None
        if around := [each for each in near if holds(each, region)]:
            best = min(around, key=lambda each: each.end - each.start)
        else:
            best = max(near, key=lambda each: covered(region, [each]))
        return self.limits[best][kind], best

    def _doubt(
        self, region: Region, kind: str, changes: Sequence[Facts], limit: float | None
    ) -> str | None:
        """Why a share of 0 would not be a negative."""
        for each in changes:
            if each["verdict"] in ("inconclusive", "untested"):
                return f"{each['id']} is {each['verdict']}."
        if any(c["verdict"] == "not_detected" and _covers(extent(c), region) for c in changes):
            return None  # It was listed, and has a verdict of its own.
        if kind == "loh" and not self.summary["parameters"]["alleles"]:
            return NONE_READ
        if kind == "loh" and limit is None:
            return "Too few alleles were read there to rule out LOH."
        if not self.searched:
            return "The folder records no search of the whole genome."
        if limit is None and (self.limits or region.chromosome not in AUTOSOMES):
            return f"These cells cannot rule out a {kind} there."
        if limit is not None and limit > LARGEST_QUERY_LIMIT:
            return f"Only a {kind} in most of the cells would have shown."
        return None


def genome_of(results: StoredResults) -> Genome:
    if results.summary["schema_version"] <= 2:
        return Genome(results.summary, results.searched)
    try:
        return genome_from(results.summary, results.table(LIMITS), results.table(SEGMENTS))
    except (InputError, KeyError, ValueError):
        # Then no share of 0 is given, and one edited table does not cost a cohort its pages.
        return Genome(results.summary, searched=False)


def genome_from(
    summary: dict[str, Any], limits: "pd.DataFrame", segments: "pd.DataFrame"
) -> Genome:
    def rows(table: "pd.DataFrame", **kinds: type) -> list:
        table = table.astype({"chromosome": str, "start": int, "end": int, **kinds})
        return table.astype(object).where(table.notna(), None).to_dict("records")

    by_place = {_place(row): row for row in rows(limits, **dict.fromkeys(CHANGES, float))}
    known = rows(segments.dropna(subset="copies"), clone=str, copies=float)
    stretches = [(row["clone"], _place(row), row["copies"]) for row in known]
    return Genome(summary, bool(by_place), by_place, stretches)


def unseen_limits(summary: Facts) -> dict[str, float | None]:
    """Those of the common changes that were not detected, by their names in the clinic.

    Empty if none was worked out, and without Y in a woman.
    """
    limits = summary["detection_limits"]
    detected = [each for each in all_changes(summary) if each["verdict"] == "detected"]

    def seen(name: str) -> bool:
        """In each of its arms, so that del(7q) does not pass for -7."""
        region = common_region(name)
        alike = [extent(each) for each in detected if name.startswith(each["change"])]
        arms = (shared(arm, region) for arm in arms_of(region.chromosome) if arm.overlaps(region))
        return all(covered(arm, alike) >= COVERED for arm in arms)

    return {
        label: limits.get(name)
        for name, (label, chromosome, *_) in COMMON_CHANGES.items()
        if any(limits.values()) and (chromosome, summary["sex"]) != ("chrY", "female")
        if not seen(name)
    }


def extent(change: Facts) -> Region:
    """What the cells show of a detected change, and otherwise all that was looked for."""
    return Region(**change["refined_region" if change["verdict"] == "detected" else "region"])


def _covers(change: Region, region: Region) -> bool:
    """Whether it takes in half of the region or more."""
    return covered(region, [change]) >= COVERED


def _kinds(change: Facts) -> tuple[str, ...]:
    """Two copies or more of one haplotype alone are a loss of heterozygosity too."""
    one_haplotype = change["minor_copies"] == 0 and (change["copies"] or 0) >= 2
    return change["change"], *["loh"] * one_haplotype


def _place(row: Facts) -> Region:
    return Region(row["chromosome"], row["start"], row["end"])
