"""A summary's changes and clones, and their names and numbers in plain words."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import name_region, whole_chromosome

VERDICTS = {
    "detected": "Detected",
    "not_detected": "Not detected",
    "inconclusive": "Inconclusive",
    "untested": "Not tested",
    "failed": "Failed",
    "not_run": "Not run",
}
SIGNS = {"loss": "−", "gain": "+", "loh": "LOH "}
CHANGE_NAMES = {"loss": "Loss", "gain": "Gain", "loh": "Copy-neutral LOH"}
ALLELES = {
    "supported": "the alleles support it",
    "contradicted": "the alleles contradict it",
    "inconclusive": "the alleles cannot tell",
}
# A change is detected from a probability of 0.9, and is said to be borderline below this one.
FIRM = 0.99
# The changes that a line names. More are counted.
IN_A_LINE = 10
FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*)")
CLONE = re.compile(r"\b(clone|found)_(\d+)([a-z]?)\b")

Facts = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ReportedChange:
    """A change of `summary.json`."""

    facts: Facts
    listed: bool = True
    ploidy: int = 2  # of its largest clone

    def __getitem__(self, key: str) -> Any:
        return self.facts[key]

    @property
    def region(self) -> Region:
        return Region(**self["region"])

    @property
    def refined(self) -> Region:
        return Region(**self["refined_region"])

    @property
    def name(self) -> str:
        """As within a sentence: "loss of chromosome 7", "gain of 1q21-q32"."""
        change = "copy-neutral LOH" if self["change"] == "loh" else self["change"]
        return f"{change} of {self.place(self.region)}"

    @cached_property
    def symbol(self) -> str:
        """As short as can be: "−7", "+1q21–q32"."""
        return SIGNS[self["change"]] + self.place(self.region).removeprefix("chromosome ")

    @property
    def origin(self) -> str:
        if self.listed:
            return "earlier" if self["earlier"] else "listed"
        return "new" if self["new"] else "found"

    @property
    def unconfirmed(self) -> bool:
        """Whether only cells have shown it, be they this sample's or an earlier one's."""
        return not (self.listed and self["iscn"])

    @property
    def ever_shown(self) -> bool:
        """By the laboratory, by an earlier sample or by this one."""
        return not self.unconfirmed or self["earlier"] or self["verdict"] == "detected"

    @property
    def suspected(self) -> bool:
        return self["verdict"] == "inconclusive" and not self.ever_shown

    @property
    def borderline(self) -> bool:
        return self["verdict"] == "detected" and (self["p_present"] or 1) < FIRM

    @property
    def starred(self) -> str:
        return self.symbol + ("*" * self.unconfirmed if self.ever_shown else "?")

    def label(self, share: str = "", *, with_copies: bool = True) -> str:
        """As one of the changes of a clone that is there."""
        if not self.has_carriers:
            return f"{self.symbol}?"
        copies = self.unusual_copies if with_copies and self.ploidy == 2 else ""
        part = self.listed and 0 < self["changed_genes"] < self["genes"] / 2
        words = [share, "partial" * part, copies, "borderline" * self.borderline]
        remarks = ", ".join(filter(None, words))
        return self.starred + f" ({remarks})" * bool(remarks)

    @property
    def has_carriers(self) -> bool:
        return has_share(self.facts)

    @property
    def has_score(self) -> bool:
        return self["test"] and None not in (self["test"]["evidence"], self["test"]["threshold"])

    @property
    def unusual_copies(self) -> str:
        """Empty for the one copy lost or gained that goes without saying."""
        copies = self["copies"]
        if copies is None or self.region.chromosome not in AUTOSOMES:
            return ""
        if self.ploidy != 2:
            return f"about {round(copies)} copies, against {self.ploidy}"
        if round(copies) in (1, 2, 3):
            return ""
        return f"about {round(copies)} copies" if round(copies) else "both copies lost"

    @property
    def alleles(self) -> str:
        """Empty without alleles, and for a change that nothing else could show."""
        return "" if self["change"] == "loh" else ALLELES.get(self["allele_support"], "")

    def place(self, region: Region) -> str:
        name = name_region(region, re.findall(r"[pq][\d.]+", self["id"])).replace("-", "–")
        return f"chromosome {name}" if region == whole_chromosome(region.chromosome) else name


def all_changes(summary: Facts) -> list[Facts]:
    return [*summary["aberrations"], *summary["found"]]


def carried_by(clone: Facts) -> set[str]:
    """The IDs of the changes that it still has."""
    return set(clone["aberrations"]).difference(clone["lost"])


def clone_name(label: str) -> str:
    """Clone 2 for `clone_2`, and Clone B for `found_2`, so that no two have one number."""
    if not (parts := CLONE.fullmatch(label)):
        return label
    number = int(parts[2]) - 1
    letters = chr(ord("A") + number % 26) * (number // 26 + 1)
    return f"Clone {letters if parts[1] == 'found' else parts[2]}{parts[3]}"


def has_share(facts: Facts) -> bool:
    """Whether a change's or a clone's share means anything. Otherwise it is fitted noise."""
    return facts["verdict"] in ("detected", "untested") and facts["fraction"] is not None


def percent(share: float | None) -> str:
    """As precise as such estimates are, and never rounded to none or all."""
    if share is None or share != share:
        return "–"
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def interval(facts: Facts) -> str:
    low, high = facts["fraction_interval"]
    return "" if low is None else f"{percent(low)} to {percent(high)}"


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def first_of(words: Iterable[str], most: int = IN_A_LINE) -> str:
    parts = list(words)
    return ", ".join(parts[:most]) + f" and {len(parts) - most} more" * (len(parts) > most)


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def metaphases(clone: Facts, counted: int | None) -> str:
    """Such as "15 of 20", where the clone's share is a count of the metaphases."""
    if (share := clone["metaphase_fraction"]) is None:
        return ""
    count = round(share * (counted or 0))
    exact = counted and abs(share * counted - count) <= 0.05
    return f"{count} of {counted}" if exact else percent(share)


def plain(message: str) -> str:
    """A reason or a warning for a reader who runs no command. The part on methods has it whole."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z-])", message)
    kept = [FLAG.sub(r"the option “\1”", first), *(s for s in rest if not FLAG.search(s))]
    text = CLONE.sub(lambda label: clone_name(label[0]), " ".join(kept))
    return text.replace("log Bayes factor", "score")
