"""The answer that a sample's changes and clones add up to, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from partcnv_cli.report.wording import (
    ReportedChange,
    group_name,
    has_share,
    metaphase_count,
    percent,
    plain,
    sentence_case,
)
from partcnv_cli.results.lineage_words import lineage_words

NOT_SEARCHED = (
    "No gain or loss was given, and the rest of the genome was not searched. A lack of calls does "
    "not show that the cells are normal."
)
NOT_NORMAL = (
    "This does not show that the cells are normal. A small clone, a short change or a change in "
    "every cell can be missed, and balanced changes and mutations cannot be seen."
)
# Changes that a sentence names. More are counted.
MAX_NAMED = 3


@dataclass(frozen=True)
class Answer:
    summary: dict[str, Any]
    listed: Sequence[ReportedChange]
    found: Sequence[ReportedChange]
    searched: bool  # whether the whole genome was

    @property
    def headline(self) -> str:
        if self.listed:
            return " ".join(filter(None, [self._on_listed(), self._on_others()]))
        if not self.found:
            nothing = "No gain or loss was detected."
            return nothing if self.searched else "There was no gain or loss to look for."
        if not (shown := _having(self.found, "detected")):
            return (
                f"A clone was detected from its changes together, in {self._clonal()} of the cells."
            )
        were = "was" if len(shown) == 1 else "were"
        share = percent(shown[0]["fraction"]) if len(shown) == 1 else self._clonal()
        return sentence_case(f"{_named(shown)} {were} detected, in {share} of the cells.")

    @property
    def whose(self) -> str:
        """The lineage of the clones, so that a myeloma is not taken for the patient's leukaemia."""
        clones = [c for c in self.summary["clones"] if c["lineage"] and c["verdict"] == "detected"]
        groups: dict[str, list[dict[str, Any]]] = {}
        for clone in clones:
            groups.setdefault(lineage_words(clone), []).append(clone)
        said = []
        for words, some in groups.items():
            names = [group_name(clone["id"]).lower() for clone in some]
            who = _joined(names) if len(groups) > 1 else "the clone" + "s" * (len(some) > 1)
            types = dict.fromkeys(name for clone in some for name in clone["cell_types"])
            labelled = f", labelled {_joined([f'“{name}”' for name in types])}" if types else ""
            said.append(f"{who} {'are' if len(some) > 1 else 'is'} in {words}{labelled}.")
        return " ".join(map(sentence_case, said))

    @property
    def explanation(self) -> list[str]:
        """The sentences under the headline."""
        alleles = self.summary["parameters"]["alleles"]
        data, were = ("expression and alleles", "were") if alleles else ("expression", "was")
        cells = f"The gene {data} of {self.summary['qc']['passed']:,} cells {were} searched"
        if self.listed:
            rest = ", and along the rest of the genome" if self.searched else ""
            said = [f"{cells} for {_named(self.listed)}{rest}.", *self._extent(), *self._caveats()]
        elif self.searched:
            said = [f"{cells} along the whole genome."]
            said += [] if self.found else [*self._reach(), NOT_NORMAL]
        else:
            said = [NOT_SEARCHED]
        if self.found:
            said.append(f"What was not listed rests on {data} alone, so confirm it in DNA.")
        return said + self._on_donor()

    @property
    def since_earlier(self) -> dict[str, str]:
        """For a follow-up: a heading, and the changes or clones under it."""
        clones = [clone for clone in self.summary["clones"] if clone["earlier"]]
        names = {change["id"]: change.name for change in (*self.listed, *self.found)}

        def carried(clone: dict[str, Any]) -> str:
            changes = (f.symbol for f in self.listed if f["id"] in clone["aberrations"])
            return f"{group_name(clone['id']).lower()} ({', '.join(changes)})"

        def having(*verdicts: str) -> list[str]:
            return [carried(clone) for clone in clones if clone["verdict"] in verdicts]

        lines = {
            "Still there": having("detected"),
            "No longer seen": having("not_detected"),
            "Neither seen nor ruled out": having("inconclusive", "untested"),
            "New": [change.name for change in self.found if change["new"]],
            "Lost": [
                f"{group_name(clone['id']).lower()} now lacks {names[change]}"
                for clone in clones
                for change in clone["lost"]
            ],
        }
        return {key: sentence_case("; ".join(some)) for key, some in lines.items() if some}

    def _reach(self) -> list[str]:
        """So that nothing in 80 cells does not read like nothing in 10,000."""
        limits = self.summary["detection_limits"]
        if not (limit := limits.get("loss_7")):
            return []
        return [f"Monosomy 7, for one, would usually show from {percent(limit)} of the cells."]

    def _clonal(self) -> str:
        return percent(min(sum(c["fraction"] for c in self.summary["clones"] if has_share(c)), 1))

    def _seen_clones(self) -> list[dict[str, Any]]:
        return [c for c in self.summary["clones"] if c["verdict"] == "detected" and not c["found"]]

    def _descendants(self, clones: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The clones and all their subclones."""
        names = {clone["id"] for clone in clones}
        more = [c for c in self.summary["clones"] if c["parent"] in names and c["id"] not in names]
        return self._descendants(clones + more) if more else clones

    def _on_listed(self) -> str:
        clones = self._seen_clones()
        share = percent(sum(c["fraction"] for c in self._descendants(clones) if has_share(c)))
        if all(change["earlier"] for change in self.listed):
            if clones:
                return f"An earlier clone is still there, in {share} of the cells."
            if all(c["verdict"] == "not_detected" for c in self.summary["clones"] if c["earlier"]):
                return "No earlier clone was detected."
        # A clone's changes together can show what none of them does alone.
        if clones and not _having(self.listed, "detected"):
            return f"The clone was detected from its changes together, in {share} of the cells."
        return headline(self.listed)

    def _on_others(self) -> str:
        if not (shown := _having(self.found, "detected")):
            return ""
        also = " also" if _having(self.listed, "detected") else ""
        if len(shown) == 1:
            return sentence_case(f"{shown[0].name}, which was not listed, was{also} detected.")
        return f"{len(shown)} changes that were not listed were{also} detected."

    def _extent(self) -> list[str]:
        """How common the listed changes are."""
        summary, share = self.summary, self.listed[0]["metaphase_fraction"]
        if len(self.listed) > 1:
            if len(_having(self.listed, "detected")) < len(self.listed):
                return []
            return [f"In all, {self._clonal()} of the cells are in a clone."]
        if share is not None and summary["karyotype"] is None:
            return [f"It was expected in {percent(share)} of the cells."]
        if count := metaphase_count(share, summary["metaphases"]):
            bound = "up to " if any(clone["composite"] for clone in summary["clones"]) else ""
            return [f"The karyotype has it in {bound}{count} metaphases ({percent(share)})."]
        return []

    def _caveats(self) -> list[str]:
        """What the verdicts other than `detected` do and do not mean."""
        said, listed = [], self.listed
        if absent := _having(listed, "not_detected"):
            limits = [change["smallest_detectable_fraction"] for change in absent]
            if len(absent) < len(listed):
                said.append(f"The cells do not show {_all_of(absent)}.")
            if None not in limits:
                said.append(
                    f"A clone of {percent(max(limits))} of the cells or more should have been "
                    "seen; a smaller one is not ruled out."
                )
            expected = self._seen_clones() or any(change["earlier"] for change in absent)
            if len(absent) == len(listed) and not expected:
                said.append(
                    "If this is unexpected, check that the cells and the karyotype are of one "
                    "patient and one date, and that the sample holds the affected lineage."
                )
        if unclear := _having(listed, "inconclusive"):
            if len(listed) == 1:
                said.append(f"{plain(unclear[0]['reason'])} This is not a negative result.")
            else:
                said.append(f"No conclusion can be drawn on {_all_of(unclear)}.")
        untested = _having(listed, "untested")
        if unfitted := [change for change in untested if not change.has_carriers]:
            reason = plain(unfitted[0]["reason"])
            said.append(f"No conclusion can be drawn on {_all_of(unfitted)}. {reason}")
        if len(unfitted) < len(untested):
            said.append(
                "The method chosen divides the cells in two whether or not a clone is there, and "
                "in a mixed sample it may divide them by cell type. Only the default method gives "
                "a verdict."
            )
        return said

    def _on_donor(self) -> list[str]:
        if not (donor := self.summary["donor"]):
            return []
        said = [f"Of all the cells, {percent(donor['fraction'])} are the donor's."]
        if donor["verdict"] == "not_detected":
            limit = donor["smallest_detectable_fraction"]
            bound = "" if limit is None else f", but under {percent(limit)} is not ruled out"
            said.append(f"None of the patient's own cells was seen{bound}.")
        elif donor["verdict"] == "inconclusive":
            said.append("These data cannot say whether any of the patient's own cells are left.")
        return said


def headline(findings: Sequence[ReportedChange]) -> str:
    """On the listed changes."""
    verdicts = [found["verdict"] for found in findings]
    if len(findings) == 1:
        name, share = findings[0].name, percent(findings[0]["fraction"])
        if verdicts == ["untested"] and not findings[0].has_carriers:
            return sentence_case(f"{name} could not be looked for.")
        return sentence_case(
            {
                "detected": f"{name} was detected, in {share} of the cells.",
                "not_detected": f"{name} was not detected.",
                "inconclusive": f"these data cannot say whether {name} is present.",
                "untested": f"{name} was assumed to be present, not tested.",
            }[verdicts[0]]
        )
    total, detected = len(findings), verdicts.count("detected")
    every = "both" if total == 2 else f"all {total}"
    if detected == total:
        return sentence_case(f"{every} changes were detected.")
    if detected:
        return f"{detected} of the {total} changes {'was' if detected == 1 else 'were'} detected."
    if all(verdict == "untested" for verdict in verdicts) and all(f.has_carriers for f in findings):
        return f"The {total} changes were assumed to be present, not tested."
    if "untested" in verdicts:
        return f"The {total} changes were not tested."
    if set(verdicts) == {"inconclusive"}:
        return f"These data cannot say whether the {total} changes are present."
    none = f"{'Neither' if total == 2 else 'None'} of the {total} changes was detected"
    if unclear := verdicts.count("inconclusive"):
        return f"{none}, but {unclear} could not be ruled out."
    return f"{none}."


def _having(findings: Sequence[ReportedChange], verdict: str) -> list[ReportedChange]:
    return [found for found in findings if found["verdict"] == verdict]


def _named(findings: Sequence[ReportedChange]) -> str:
    kinds = "changes" if any(each["change"] == "loh" for each in findings) else "gains and losses"
    return _all_of(findings) if len(findings) <= MAX_NAMED else f"{len(findings)} {kinds}"


def _all_of(findings: Sequence[ReportedChange]) -> str:
    return _joined([found.name for found in findings])


def _joined(words: Sequence[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last
