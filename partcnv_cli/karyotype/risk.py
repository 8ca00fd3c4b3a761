"""Complex and monosomal karyotypes, and the cytogenetic groups of the IPSS-R for MDS."""

import re
from collections.abc import Sequence
from typing import Any

from partcnv_cli.karyotype.abnormalities import Abnormality, written_abnormalities
from partcnv_cli.karyotype.meaning import Meaning

COMPLEX_FROM = 3
# Greenberg et al. 2012, table 2. Any other single abnormality is intermediate.
SINGLE = {
    **dict.fromkeys(("-Y", "del(11q)"), "very_good"),
    **dict.fromkeys(("del(5q)", "del(12p)", "del(20q)"), "good"),
    "-7": "poor",
}
OF_3Q = re.compile(r"(inv|t|del)\((.*;)?3q\b.*|inv\(3\)")


def is_banded(karyotype: Meaning) -> bool:
    """Whether the patient's own metaphases were seen, and not only an assay or a donor's."""
    return any(not line.written.donor for line in karyotype.lines)


def written_risk(karyotype: Meaning) -> dict[str, Any]:
    counted, rare = written_abnormalities(karyotype)
    risk = risk_of(counted, banded=is_banded(karyotype))
    return risk | {"not_clonal": [each.name for each in rare]}


def risk_of(
    counted: Sequence[Abnormality], *, banded: bool, searched: bool = False
) -> dict[str, Any]:
    """Only banding shows an inv(3), so only it gives a group. With nothing seen, all is null."""
    total = sum(each.count for each in counted)
    monosomies = sum(each.monosomy for each in counted)
    risk = {
        "abnormalities": total,
        "complex": total >= COMPLEX_FROM,
        "monosomal": monosomies > 1 or (monosomies == 1 and any(e.structural for e in counted)),
        "ipss_r": _group(total, counted) if banded else None,
    }
    known = banded or searched or counted
    return (risk if known else dict.fromkeys(risk)) | {"counted": [each.name for each in counted]}


def _group(total: int, counted: Sequence[Abnormality]) -> str:
    kinds = [each.kind for each in counted]
    if total > COMPLEX_FROM:
        return "very_poor"
    if total == COMPLEX_FROM or any(map(OF_3Q.fullmatch, kinds)):
        return "poor"
    if total == 2:
        independent = len(counted) == 2 and all(each.alone for each in counted)
        with_5q = "good" if "del(5q)" in kinds and not independent else "intermediate"
        return "poor" if {"-7", "del(7q)"}.intersection(kinds) else with_5q
    return SINGLE.get(kinds[0], "intermediate") if kinds else "good"


def risk_in_words(risk: dict[str, Any]) -> str:
    """As in "3 abnormalities, complex; IPSS-R cytogenetic group poor"."""
    if (total := risk["abnormalities"]) is None:
        return "unknown"
    words = [f"{total or 'no'} abnormalit{'y' if total == 1 else 'ies'}"]
    words += [key for key in ("complex", "monosomal") if risk[key]]
    group = (risk["ipss_r"] or "unknown without the patient's metaphases").replace("_", " ")
    rare = ", ".join(risk.get("not_clonal", ()))
    left_out = f"; not counted, as too few metaphases show it: {rare}" * bool(rare)
    return f"{', '.join(words)}; IPSS-R cytogenetic group {group}{left_out}"
