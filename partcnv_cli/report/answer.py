"""The answer that a sample's changes and clones add up to. `explanation.html` goes on from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.wording import ReportedChange, has_share, percent, sentence_case
from partcnv_cli.results.lineage_words import lineage_words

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
        if not (shown := having(self.found, "detected")):
            return f"A clone was detected from its changes together, in {self.clonal} of the cells."
        were = "was" if len(shown) == 1 else "were"
        share = percent(shown[0]["fraction"]) if len(shown) == 1 else self.clonal
        return sentence_case(f"{named(shown)} {were} detected, in {share} of the cells.")

    @property
    def whose(self) -> str:
        """The lineage of the clones, so that a myeloma is not taken for the patient's leukaemia."""
        clones = [c for c in self.summary["clones"] if c["lineage"] and c["verdict"] == "detected"]
        groups: dict[str, list[dict[str, Any]]] = {}
        for clone in clones:
            groups.setdefault(lineage_words(clone), []).append(clone)
        said = []
        for words, some in groups.items():
            names = [_lower_name(clone) for clone in some]
            who = _joined(names) if len(groups) > 1 else "the clone" + "s" * (len(some) > 1)
            types = dict.fromkeys(name for clone in some for name in clone["cell_types"])
            labelled = f", labelled {_joined([f'“{name}”' for name in types])}" if types else ""
            said.append(f"{who} {'are' if len(some) > 1 else 'is'} in {words}{labelled}.")
        return " ".join(map(sentence_case, said))

    @property
    def since_earlier(self) -> dict[str, str]:
        """For a follow-up: a heading, and the changes or clones under it."""
        clones = [clone for clone in self.summary["clones"] if clone["earlier"]]
        names = {change["id"]: change.name for change in (*self.listed, *self.found)}

        def carried(clone: dict[str, Any]) -> str:
            changes = (f.symbol for f in self.listed if f["id"] in clone["aberrations"])
            return f"{_lower_name(clone)} ({', '.join(changes)})"

        def judged(*verdicts: str) -> list[str]:
            return [carried(clone) for clone in clones if clone["verdict"] in verdicts]

        lines = {
            "Still there": judged("detected"),
            "No longer seen": judged("not_detected"),
            "Neither seen nor ruled out": judged("inconclusive", "untested"),
            "New": [change.name for change in self.found if change["new"]],
            "Lost": [
                f"{_lower_name(clone)} now lacks {names[change]}"
                for clone in clones
                for change in clone["lost"]
            ],
        }
        return {key: sentence_case("; ".join(some)) for key, some in lines.items() if some}

    @property
    def clonal(self) -> str:
        return percent(min(sum(c["fraction"] for c in self.summary["clones"] if has_share(c)), 1))

    @property
    def seen_clones(self) -> list[dict[str, Any]]:
        return [c for c in self.summary["clones"] if c["verdict"] == "detected" and not c["found"]]

    def _descendants(self, clones: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The clones and all their subclones."""
        names = {clone["id"] for clone in clones}
        more = [c for c in self.summary["clones"] if c["parent"] in names and c["id"] not in names]
        return self._descendants(clones + more) if more else clones

    def _on_listed(self) -> str:
        clones = self.seen_clones
        share = percent(sum(c["fraction"] for c in self._descendants(clones) if has_share(c)))
        if all(change["earlier"] for change in self.listed):
            if clones:
                return f"An earlier clone is still there, in {share} of the cells."
            if all(c["verdict"] == "not_detected" for c in self.summary["clones"] if c["earlier"]):
                return "No earlier clone was detected."
        # A clone's changes together can show what none of them does alone.
        if clones and not having(self.listed, "detected"):
            return f"The clone was detected from its changes together, in {share} of the cells."
        return headline(self.listed)

    def _on_others(self) -> str:
        if not (shown := having(self.found, "detected")):
            return ""
        also = " also" if having(self.listed, "detected") else ""
        if len(shown) == 1:
            return sentence_case(f"{shown[0].name}, which was not listed, was{also} detected.")
        return f"{len(shown)} changes that were not listed were{also} detected."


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
    if set(verdicts) == {"untested"} and all(f.has_carriers for f in findings):
        return f"The {total} changes were assumed to be present, not tested."
    if "untested" in verdicts:
        return f"The {total} changes were not tested."
    if set(verdicts) == {"inconclusive"}:
        return f"These data cannot say whether the {total} changes are present."
    none = f"{'Neither' if total == 2 else 'None'} of the {total} changes was detected"
    if unclear := verdicts.count("inconclusive"):
        return f"{none}, but {unclear} could not be ruled out."
    return f"{none}."


def having(findings: Sequence[ReportedChange], verdict: str) -> list[ReportedChange]:
    return [found for found in findings if found["verdict"] == verdict]


def named(findings: Sequence[ReportedChange]) -> str:
    kinds = "changes" if any(each["change"] == "loh" for each in findings) else "gains and losses"
    return all_of(findings) if len(findings) <= MAX_NAMED else f"{len(findings)} {kinds}"


def all_of(findings: Sequence[ReportedChange]) -> str:
    return _joined([found.name for found in findings])


def _lower_name(clone: dict[str, Any]) -> str:
    return cell_group(clone["id"]).name.lower()


def _joined(words: Sequence[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last
