"""`cohort.tsv`, by sample and change, and `cohort_clones.tsv`, by sample, cell type and clone."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.patients import courses
from partcnv_cli.errors import InputError
from partcnv_cli.genome.common import COMMON_CHANGES
from partcnv_cli.io.spreadsheet import column_key, safe_text
from partcnv_cli.results.result_folders import StoredResults
from partcnv_cli.results.tables import Table, write_table
from partcnv_cli.results.wording import Facts, ReportedChange

SHARE = ("fraction", "fraction_low", "fraction_high")
LIMIT_COLUMNS = {f"limit_{name}": name for name in COMMON_CHANGES}
ANSWER = ("answer", *(f"answer_{name}" for name in SHARE), "answer_limit")
RISK_COLUMNS = {
    f"{source}_{key}": (source, key)
    for source in ("written", "with_cells")
    for key in ("abnormalities", "complex", "monosomal", "ipss_r")
}
COHORT_TABLE_COLUMNS = (
    *("sample", "patient", "timepoint", *ANSWER),
    *("aberration", "verdict", *SHARE, "metaphase_fraction"),
    *("smallest_detectable_fraction", "cells", "median_counts", "method", "karyotype"),
    *("reason", "warnings", "notes", "earlier", "donor_fraction", "recipient_verdict"),
    *("suggested_karyotype", "origin", "lineage", *LIMIT_COLUMNS, *RISK_COLUMNS),
    *("borderline", "in_earlier", "probe", "contradictions"),
)
CLONE_COLUMNS = (
    *("patient", "timepoint", "sample", *ANSWER),
    *("earlier", "cell_type", "cells", "clone", "verdict"),
    *(*SHARE, "smallest_detectable_fraction", "parent", "aberrations", "new", "lost"),
    "lineage",
)
NUMBERS = {
    "answer_limit",
    *LIMIT_COLUMNS,
    *(name for name in COHORT_TABLE_COLUMNS if "fraction" in name),
}
# In `cohort.tsv`, the verdict of an unlisted change that is detected.
FOUND_VERDICT = "found"
NOTHING_TO_TEST = "nothing_to_test"
# The `cell_type` of the sample as a whole.
ALL_CELLS = "all_cells"

Line = dict[str, Any]


def change_lines(samples: Sequence[CohortSample]) -> list[Line]:
    """A line for each sample and change, and one for a sample that has none."""
    return [
        _who(sample) | _own(sample) | line for sample in samples for line in _change_lines(sample)
    ]


def write_changes(samples: Sequence[CohortSample], lines: Sequence[Line], path: Path) -> None:
    write_table(as_table(lines, [*COHORT_TABLE_COLUMNS, *_own(samples[0])], NUMBERS), path)


def write_clones(samples: Sequence[CohortSample], path: Path) -> None:
    """Each patient's samples in their order, and then those that have no patient."""
    in_order = {each.name: each for course in courses(samples) for each in course.visits}
    in_order |= {each.name: each for each in samples}
    lines = [_who(sample) | line for sample in in_order.values() for line in clone_lines(sample)]
    write_table(as_table(lines, CLONE_COLUMNS, NUMBERS), path)


def clone_lines(sample: CohortSample) -> Iterator[Line]:
    """Each clone's share, and a donor's, of all cells and then of each type."""
    if not sample.results:
        yield {"verdict": sample.state}
        return
    summary = sample.summary
    whole = {"cell_type": ALL_CELLS, "cells": summary["qc"]["passed"]}
    facts = {
        clone["id"]: {key: clone[key] for key in ("verdict", "parent", "lineage")}
        | {key: ";".join(clone[key]) for key in ("aberrations", "lost")}
        | {"clone": clone["id"], "new": _yes_or_no(clone["new"])}
        for clone in summary["clones"]
    }
    yield from (whole | _share(clone) | facts[clone["id"]] for clone in summary["clones"])
    if summary["donor"]:
        # Its verdict and its limit are on the recipient's cells.
        facts["donor"] = {"clone": "donor", "smallest_detectable_fraction": None}
        yield whole | _share(summary["donor"]) | facts["donor"]
    if suspected := [each["id"] for each in sample.told.suspected if not summary["clones"]]:
        yield whole | {"verdict": "inconclusive", "aberrations": ";".join(suspected)}
    elif not facts:
        yield whole | {"verdict": NOTHING_TO_TEST}
    for row in _cell_types(sample):
        if row["clone"] in facts:
            yield row | facts[row["clone"]]


def _cell_types(sample: CohortSample) -> list[Line]:
    assert sample.results
    try:
        columns = ("cell_type", "cells", "clone", *SHARE)
        table = sample.results.optional_table("cell_types.tsv", columns)
        if table is None:
            return []
        table = table.astype(dict.fromkeys(SHARE, float) | {"cells": int})
    except (InputError, ValueError):
        return []  # One that was edited past reading must not cost the cohort its tables.
    return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]


def _who(sample: CohortSample) -> Line:
    """What every line of a sample begins with."""
    answer = sample.summary.get("answer")
    values = [answer["verdict"], *_share(answer).values()] if answer else [sample.state]
    return {
        **dict(zip(ANSWER, values, strict=False)),
        "sample": sample.name,
        "patient": sample.patient,
        "timepoint": sample.timepoint,
        "earlier": sample.member.earlier or sample.summary.get("parameters", {}).get("earlier"),
    }


def _own(sample: CohortSample) -> Line:
    return {
        f"sheet_{heading}"
        if column_key(heading) in map(column_key, COHORT_TABLE_COLUMNS)
        else heading: text
        for heading, text in sample.member.shared.items()
    }


def _change_lines(sample: CohortSample) -> list[Line]:
    if not sample.results:
        return [{"verdict": sample.state, "reason": sample.reason}]
    summary, donor = sample.summary, sample.summary["donor"] or {}
    whole = {
        "cells": summary["qc"]["passed"],
        "median_counts": round(summary["qc"]["median_counts"]),
        "method": summary["parameters"]["method"],
        "donor_fraction": donor.get("fraction"),
        "recipient_verdict": donor.get("verdict"),
        **{key: summary[key] for key in ("karyotype", "suggested_karyotype")},
        **{column: summary["detection_limits"].get(name) for column, name in LIMIT_COLUMNS.items()},
        **{column: _risk(summary, *place) for column, place in RISK_COLUMNS.items()},
        **{key: " ".join(summary[key]) for key in ("warnings", "notes")},
        "contradictions": " ".join(each["text"] for each in summary["contradictions"]),
    }
    if not sample.changes:
        return [whole | {"verdict": NOTHING_TO_TEST, "reason": _nothing_to_show(sample.results)}]
    return [whole | _change(each, summary["clones"]) for each in sample.changes]


def _change(change: ReportedChange, clones: Sequence[Facts]) -> Line:
    detected = change["verdict"] == "detected"
    carriers = (each for each in clones if change["id"] in each["aberrations"] and each["lineage"])
    largest_first = sorted(carriers, key=lambda each: -(each["fraction"] or 0))
    return {
        "aberration": change["id"],
        "origin": change.origin,
        "verdict": FOUND_VERDICT if detected and not change.listed else change["verdict"],
        "borderline": _yes_or_no(change.borderline) if detected else None,
        "lineage": ";".join(dict.fromkeys(each["lineage"] for each in largest_first)),
        **{key: change[key] for key in ("reason", "metaphase_fraction", "in_earlier", "probe")},
        **_share(change.facts),
    }


def _risk(summary: dict[str, Any], source: str, key: str) -> str | int | None:
    """An older folder has none."""
    value = summary["risk"][source][key] if summary["risk"] else None
    return _yes_or_no(value) if isinstance(value, bool) else value


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _nothing_to_show(results: StoredResults) -> str:
    if results.searched:
        weak = results.summary["answer"]["verdict"] == "inconclusive"
        return (
            "No gain or loss is listed, and none was detected." + " This is not a negative." * weak
        )
    return "No gain or loss is listed, and the genome was not searched. This is not a negative."


def _share(facts: dict[str, Any]) -> Line:
    share = dict(zip(SHARE, (facts["fraction"], *facts["fraction_interval"]), strict=True))
    return share | {"smallest_detectable_fraction": facts["smallest_detectable_fraction"]}


def as_table(lines: Sequence[Line], names: Sequence[str], numbers: Collection[str]) -> Table:
    def column(name: str) -> np.ndarray:
        values = [line.get(name) for line in lines]
        if name in numbers:
            return np.array(values, dtype=float)
        texts = [None if value in (None, "") else safe_text(str(value)) for value in values]
        return np.array(texts, dtype=object)

    return {safe_text(name): column(name) for name in names}
