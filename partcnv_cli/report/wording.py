"""A summary's changes and clones, and their names and numbers in plain words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from partcnv_cli.data.region import AUTOSOMES, Region
from partcnv_cli.genome.bands import name_region, whole_chromosome

VERDICTS = {
    "detected": "Detected",
    "not_detected": "Not detected",
    "inconclusive": "Inconclusive",
    "untested": "Not tested",
}
SIGNS = {"loss": "−", "gain": "+", "loh": "LOH "}
CHANGE_NAMES = {"loss": "Loss", "gain": "Gain", "loh": "Copy-neutral LOH"}
ALLELES = {
    "supported": "the alleles support it",
    "contradicted": "the alleles contradict it",
    "inconclusive": "the alleles cannot tell",
}
# With less than this share of its genes changed, a region is said to be changed in part.
PART = 0.9
FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*)")


@dataclass(frozen=True)
class ReportedChange:
    """A change of `summary.json`."""

    facts: dict[str, Any]
    listed: bool = True
    disease_genes: Sequence[str] = ()  # those that it covers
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

    @property
    def symbol(self) -> str:
        """As short as can be: "−7", "+1q21–q32"."""
        return SIGNS[self["change"]] + self.place(self.region).removeprefix("chromosome ")

    @property
    def has_carriers(self) -> bool:
        return has_share(self.facts)

    @property
    def has_score(self) -> bool:
        return self["test"] and None not in (self["test"]["evidence"], self["test"]["threshold"])

    @property
    def narrowed(self) -> str:
        """Where the cells show only a part of the region: which, and with how many genes."""
        if not self.has_carriers or self["changed_genes"] >= PART * self["genes"]:
            return ""
        genes = f"{self['changed_genes']:,} of its {self['genes']:,} genes"
        return f"seen in {genes}, within {self.place(self.refined)}"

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


def has_share(facts: dict[str, Any]) -> bool:
    """Whether a change's or a clone's share means anything. Otherwise it is fitted noise."""
    return facts["verdict"] in ("detected", "untested") and facts["fraction"] is not None


def percent(share: float | None) -> str:
    """As precise as such estimates are, and never rounded to none or all."""
    if share is None or share != share:
        return "–"
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def fold(log2_change: float) -> str:
    ratio = 2**log2_change
    return f"{ratio:,.2f}" if ratio >= 0.1 else f"1/{1 / ratio:,.0f}"


def p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def css_string(text: str) -> str:
    return "".join(f"\\{ord(character):06x}" for character in text)


def metaphase_count(share: float | None, metaphases: int | None) -> str:
    """Such as "15 of 20", where the share is a count of the metaphases."""
    if share is None or not metaphases:
        return ""
    count = round(share * metaphases)
    return f"{count} of {metaphases}" if abs(share * metaphases - count) <= 0.05 else ""


def plain(message: str) -> str:
    """A reason or a warning for a reader who runs no command. The part on methods has it whole."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z-])", message)
    kept = [FLAG.sub(r"the option “\1”", first), *(s for s in rest if not FLAG.search(s))]
    return sentence_case(" ".join(kept).replace("log Bayes factor", "score"))
