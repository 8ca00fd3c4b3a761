"""A sample's answer in words. The terminal, Python and every page take it from here."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

from partcnv_cli.karyotype.risk import risk_in_words
from partcnv_cli.results.clone_rows import CloneRow, clone_rows, may_be_absent
from partcnv_cli.results.confirmation import how_to_confirm
from partcnv_cli.results.wording import (
    IN_A_LINE,
    Facts,
    ReportedChange,
    clone_name,
    first_of,
    has_share,
    interval,
    joined,
    percent,
)

# The changes that a sentence names. More are counted.
IN_A_SENTENCE = 3
# From this share, the gap between the answer and the sum of the rows is more than rounding.
NOTICED = 0.01
LYMPHOID_ADJECTIVES = {"b": "B-cell ", "plasma": "plasma-cell ", "t_nk": "T- or NK-cell "}
ADJECTIVES = {"myeloid": "myeloid ", "erythroid": "erythroid ", **LYMPHOID_ADJECTIVES}


class PlainAnswer:
    def __init__(self, summary: Facts) -> None:
        self.summary, self.answer, self.clones = summary, summary["answer"], summary["clones"]
        self.changes = [
            ReportedChange(facts, key == "aberrations", self._ploidy(facts))
            for key in ("aberrations", "found")
            for facts in summary[key]
        ]
        self.detected = [each for each in self.changes if each["verdict"] == "detected"]
        self.seen = [each for each in self.clones if each["verdict"] == "detected"]
        suspected = (each for each in self.changes if each.suspected)
        self.suspected = sorted(suspected, key=lambda each: -(each["p_present"] or 0))

    @cached_property
    def rows(self) -> list[CloneRow]:
        return list(clone_rows(self.clones, self.changes))

    @property
    def lineages(self) -> list[str]:
        """Each one once, as the first clone of it has it."""
        first: dict[str, str] = {}
        for row in (each for each in self.rows if each.lineage):
            first.setdefault(_main_lineage(row.facts), row.lineage)
        return list(first.values())

    @property
    def headline(self) -> str:
        verdict, cells = self.answer["verdict"], f"{percent(self.answer['fraction'])} of the cells"
        if verdict == "detected":
            firm = not self.detected or not all(each.borderline for each in self.detected)
            return f"{self._subject} {'detected' if firm else 'narrowly detected'}, in {cells}."
        if verdict == "not_detected":
            return "No clone with a gain or loss was detected."
        if verdict == "untested" and any(map(has_share, self.clones)):
            return f"A clone was assumed, not tested, and is put at {cells}."
        if verdict == "untested":
            return "Nothing could be tested."
        if self.suspected and not self._sought("inconclusive"):
            names = [each.symbol for each in self.suspected]
            what = joined(names) if len(names) <= IN_A_SENTENCE else f"{len(names)} changes"
            return f"Inconclusive: {what} {'are' if names[1:] else 'is'} suspected."
        return "Inconclusive: a clone is neither shown nor ruled out."

    @property
    def meaning(self) -> str:
        """What the headline does and does not say."""
        verdict, limit = self.answer["verdict"], self.answer["smallest_detectable_fraction"]
        cells = f"{self.summary['qc']['passed']:,} cells"
        if verdict == "detected":
            return " ".join([*self._of_share(), *self._of_sought()])
        if verdict == "not_detected":
            founders = (e for e in self._sought("not_detected") if not e["parent"])
            what = next(
                (clone_name(each["id"]) for each in founders), "For example, a clone with −7"
            )
            return (
                f"{what} would have shown if it made up {percent(limit)} of these {cells}. A "
                "smaller clone is not ruled out. Balanced changes and mutations cannot be seen."
            )
        if verdict == "untested" and any(map(has_share, self.clones)):
            return "This method divides the cells in two even without a clone, perhaps by type."
        unclear = [each for each in self.changes if each.listed and not each.has_carriers]
        reason = unclear[0]["reason"] if len(unclear) == 1 and not unclear[0]["test"] else ""
        return f"{reason or f'These {cells} cannot settle it.'} This is not a negative result."

    @property
    def lines(self) -> dict[str, str]:
        """A heading, and what goes under it, for all that the clones' rows do not say."""
        in_rows = [each for row in self.rows for each in (*row.changes, *row.without)]
        rest = [each for each in self.changes if each not in in_rows and not each.suspected]

        def with_verdict(*verdicts: str) -> list[ReportedChange]:
            return [each for each in rest if each["verdict"] in verdicts and each.ever_shown]

        doubt = _symbols(with_verdict("inconclusive", "untested"))
        silent = "; ".join(self.summary["silent_clones"])
        lines = {
            "Donor": self.donor,
            **self.since_earlier,
            **self.risk,
            "Also detected": first_of(
                e.label(percent(e["fraction"])) for e in with_verdict("detected")
            ),
            "* Unconfirmed": self._unconfirmed,
            "Suspected only": self.suspicions,
            "Inconclusive": doubt and f"{doubt} (looked for, but neither shown nor ruled out)",
            "Not detected": _symbols(with_verdict("not_detected")),
            "Cannot be seen": silent and f"{silent}, which has no gain or loss",
        }
        return {heading: text for heading, text in lines.items() if text}

    @property
    def one_line(self) -> str:
        """For a log, or a `repr`."""
        groups = {
            "Detected": [] if " with " in self.headline else self.detected,
            "Not detected": [e for e in self.changes if e["verdict"] == "not_detected"],
        }
        named = (f"{key}: {_symbols(some, IN_A_SENTENCE)}." for key, some in groups.items() if some)
        unnamed = self.suspected and not self.headline.endswith("suspected.")
        doubts = f"Suspected only: {_symbols(self.suspected, 2)}." * bool(unnamed)
        return " ".join(filter(None, [self.headline, *named, doubts, self.donor]))

    @property
    def donor(self) -> str:
        if not (donor := self.summary["donor"]):
            return ""
        if donor["fraction"] is None:
            return donor["reason"]
        limit = donor["smallest_detectable_fraction"]
        own = {
            "detected": f"About {percent(1 - donor['fraction'])} are the patient's own.",
            "not_detected": "None of the patient's own was seen"
            + (f" (limit {percent(limit)})." if limit else "."),
        }.get(donor["verdict"], "Some of the patient's own may be left.")
        bounds = f" ({interval(donor)})" * bool(interval(donor))
        return f"{percent(donor['fraction'])} of the cells{bounds} are the donor's. {own}"

    @property
    def single_cells(self) -> str:
        """How many have each call. Empty if none has any."""
        calls = self.summary["calls"]
        return (
            f"{calls['aberrant'] + calls['unlisted']:,} in a clone, {calls['uncertain']:,} "
            f"uncertain, {calls['normal']:,} with no change seen"
        ) * any(calls.values())

    @property
    def hindsight(self) -> list[ReportedChange]:
        """What the earlier cells turn out to have had, now that it is known where to look."""
        return [
            each
            for each in self.changes
            if each["in_earlier"] == "detected" and not each["earlier"] and each.ever_shown
        ]

    @property
    def since_earlier(self) -> dict[str, str]:
        lost = {name for clone in self.clones for name in clone["lost"]}
        untold = [e for e in self.detected if e["in_earlier"] in ("inconclusive", "untested")]
        lines = {
            "New": ([each for each in self.detected if each["new"]], ""),
            "Lost by a clone": ([each for each in self.changes if each["id"] in lost], ""),
            "There before too": (self.hindsight, " (seen in the earlier cells with hindsight)"),
            "Not known if new": (untold, " (the earlier cells cannot tell)"),
        }
        return {key: _symbols(some) + why for key, (some, why) in lines.items() if some}

    @property
    def risk(self) -> dict[str, str]:
        if not (risk := self.summary["risk"]):
            return {}
        written, seen = risk["written"], risk["with_cells"]
        lines, added = {}, "Risk, with RNA"
        if written["abnormalities"] is not None:
            lines["Risk, by karyotype"] = risk_in_words(written)
        if (seen["abnormalities"] or 0) > (written["abnormalities"] or 0):
            words = risk_in_words(seen)
            if not seen["ipss_r"]:
                words = f"{words.partition(';')[0]}; no IPSS-R group without metaphases"
            lines[added] = f"{words}. A lead to confirm, not a classification."
        elif lines and self.seen:
            lines[added] = "the same."
        if added in lines and LYMPHOID_ADJECTIVES.keys() & set(map(_main_lineage, self.seen)):
            lines[added] += " Lymphoid and plasma-cell clones do not count in it."
        return lines

    @property
    def suspicions(self) -> str:
        """The likeliest first, with those together that may be in as many cells."""
        groups: dict[int, list[ReportedChange]] = {}
        for each in self.suspected[:IN_A_LINE]:
            # Rounded first, since 100 * 0.07 is a little over 7.
            most = math.ceil(round(100 * (each["fraction_interval"][1] or 1), 6))
            groups.setdefault(most, []).append(each)
        parts = [
            f"{_symbols(some)} ({'if real, ' * (not n)}up to {most}%{' of cells' * (not n)})"
            for n, (most, some) in enumerate(groups.items())
        ]
        if (more := len(self.suspected) - IN_A_LINE) > 0:
            parts.append(f"and {more} more")
        probes = "" if self.seen else how_to_confirm(self.suspected)
        return ". ".join(filter(None, ["; ".join(parts), probes]))

    @property
    def _unconfirmed(self) -> str:
        if not any(each.starred.endswith("*") for each in self.changes):
            return ""
        if not (here := [each for each in self.detected if each.unconfirmed]):
            return "Seen only in the RNA of an earlier sample."
        ids = {each["id"] for each in here}
        lineages = {_main_lineage(each) for each in self.seen if ids & {*each["aberrations"]}}
        return f"Seen only in RNA. {how_to_confirm(here, plasma=lineages == {'plasma'})}"

    @property
    def _subject(self) -> str:
        kinds = {ADJECTIVES.get(each["lineage"], "") for each in self.seen}
        kind = kinds.pop() if len(kinds) == 1 else ""
        kind = "donor-derived " if self.seen and all(e["donor"] for e in self.seen) else kind
        if len(self.seen) > 1:
            return f"{len(self.seen)} {kind}clones were"
        names = joined([each.symbol for each in self.detected])
        changes = f" with {names}" if 0 < len(self.detected) <= IN_A_SENTENCE else ""
        return f"{'An' if kind.startswith('e') else 'A'} {kind}clone{changes} was"

    def _sought(self, *verdicts: str) -> list[Facts]:
        return [each for each in self.clones if not each["found"] and each["verdict"] in verdicts]

    def _of_share(self) -> Iterator[str]:
        """How sure the headline's share is, and why the clones' rows add up to less."""
        if may_be_absent(self.answer):
            most = percent(self.answer["fraction_interval"][1])
            yield f"This may be a false alarm. If not, its share could be anything up to {most}."
        elif bounds := interval(self.answer):
            yield f"The 95% interval is {bounds}."
        shown = sum(each["fraction"] or 0 for each in self.seen)
        if self.seen and self.answer["fraction"] - shown >= NOTICED:
            yield f"The total allows for unproven clones, and is {percent(shown)} without them."

    def _of_sought(self) -> Iterator[str]:
        """Whether the clones that were detected are those that were asked about."""
        earlier = [each["verdict"] for each in self.clones if each["earlier"]]
        if left := earlier.count("detected"):
            counts = {"still seen": left, "inconclusive": earlier.count("inconclusive")}
            told = [f"{n} {'are' if n > 1 else 'is'} {word}" for word, n in counts.items() if n]
            several = f"Of {len(earlier)} earlier clones, {joined(told)}."
            yield several if earlier[1:] else "The earlier clone is still seen."
            if all(each["earlier"] or each in self.hindsight for each in self.detected):
                yield "No new change was detected."
        elif not any(each.listed for each in self.detected) and not self._sought("detected"):
            if sought := self._sought("inconclusive"):
                verb = "are" if sought[1:] else "is"
                yield f"{self._named(sought)} {verb} neither shown nor ruled out."
            elif sought := self._sought("not_detected"):
                yield f"{self._named(sought)} {'were' if sought[1:] else 'was'} not detected."

    def _named(self, sought: list[Facts]) -> str:
        """By their changes, or a reader would take them for the clone of the headline."""
        ids = {name for each in sought for name in each["aberrations"]}
        changes = _symbols((e for e in self.changes if e.listed and e["id"] in ids), IN_A_SENTENCE)
        if all(each["earlier"] for each in sought):
            what = "earlier clones" if sought[1:] else "earlier clone"
        else:
            what = "clones that were looked for" if sought[1:] else "clone that was looked for"
        return f"The {what}" + f" ({changes})" * bool(changes)

    def _ploidy(self, change: Facts) -> int:
        carriers = (clone for clone in self.clones if change["id"] in clone["aberrations"])
        return max(carriers, key=lambda e: e["fraction"] or 0, default={"ploidy": 2})["ploidy"] or 2


def _symbols(changes: Iterable[ReportedChange], most: int = IN_A_LINE) -> str:
    return first_of((each.symbol for each in changes), most)


def _main_lineage(clone: Facts) -> str:
    return next(iter(clone["lineage_fractions"]), "")
