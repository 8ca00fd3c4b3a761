"""What a sample's changes and clones add up to, for `headline.html` and `explanation.html`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.wording import ReportedChange, has_share, percent, sentence_case
from partcnv_cli.results.lineage_words import lineage_words
from partcnv_cli.results.region_shares import Facts

# Changes that a sentence names. More are counted.
MAX_NAMED = 3


@dataclass(frozen=True)
class Answer:
    summary: dict[str, Any]
    listed: Sequence[ReportedChange]
    found: Sequence[ReportedChange]
    searched: bool  # whether the whole genome was

    @property
    def clonal(self) -> str:
        """The share of the cells that are in any clone."""
        return percent(min(sum(c["fraction"] for c in self.summary["clones"] if has_share(c)), 1))

    @property
    def earlier_clones(self) -> list[Facts]:
        return [clone for clone in self.summary["clones"] if clone["earlier"]]

    @property
    def seen_clones(self) -> list[Facts]:
        """Those that were looked for, and detected."""
        return [clone for clone in having(self.summary["clones"], "detected") if not clone["found"]]

    @property
    def seen_share(self) -> str:
        """That of `seen_clones` with all their subclones."""
        clones = self.seen_clones
        for parent in clones:  # The list grows as it is walked.
            clones += [
                c for c in self.summary["clones"] if c["parent"] == parent["id"] and c not in clones
            ]
        return percent(sum(clone["fraction"] for clone in clones if has_share(clone)))

    @property
    def whose(self) -> str:
        """The lineage of the clones, so that a myeloma is not taken for the patient's leukaemia."""
        groups: dict[str, list[Facts]] = {}
        for clone in having(self.summary["clones"], "detected"):
            if clone["lineage"]:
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
        clones = self.earlier_clones
        names = {change["id"]: change.name for change in (*self.listed, *self.found)}

        def carried(clone: Facts) -> str:
            changes = (f.symbol for f in self.listed if f["id"] in clone["aberrations"])
            return f"{_lower_name(clone)} ({', '.join(changes)})"

        lines = {
            "Still there": [*map(carried, having(clones, "detected"))],
            "No longer seen": [*map(carried, having(clones, "not_detected"))],
            "Neither seen nor ruled out": [
                *map(carried, having(clones, "inconclusive", "untested"))
            ],
            "New": [change.name for change in self.found if change["new"]],
            "Lost": [
                f"{_lower_name(clone)} now lacks {names[change]}"
                for clone in clones
                for change in clone["lost"]
            ],
        }
        return {key: sentence_case("; ".join(some)) for key, some in lines.items() if some}


def having(changes_or_clones: Sequence[Any], *verdicts: str) -> list[Any]:
    return [each for each in changes_or_clones if each["verdict"] in verdicts]


def named(findings: Sequence[ReportedChange]) -> str:
    kinds = "changes" if any(each["change"] == "loh" for each in findings) else "gains and losses"
    return all_of(findings) if len(findings) <= MAX_NAMED else f"{len(findings)} {kinds}"


def all_of(findings: Sequence[ReportedChange]) -> str:
    return _joined([found.name for found in findings])


def _lower_name(clone: Facts) -> str:
    return cell_group(clone["id"]).name.lower()


def _joined(words: Sequence[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last
