"""The cohort as a table in MultiQC's format for custom content."""

import hashlib
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any

from partcnv_cli.cohort.cohort_tables import SHARE

# Okabe and Ito's colours, lightened to stand behind text.
VERDICT_COLOURS = {
    "detected": "#a8d8f3",
    "found": "#99d8c7",
    "not_detected": "#e4e4e4",
    "inconclusive": "#f8f2a5",
    "suspected": "#f8f2a5",
    "failed": "#efbf99",
    "not_run": "#efbf99",
}
PERCENT = {"min": 0, "max": 100, "suffix": "%", "format": "{:,.1f}", "scale": "Blues"}
TEXT = {"scale": False}
HEADERS: dict[str, dict[str, Any]] = {
    "answer": {"title": "Answer", "description": "Any clone?", "bgcols": VERDICT_COLOURS, **TEXT},
    "answer_fraction": {"title": "In a clone", "description": "Share of all cells", **PERCENT},
    "patient": {"title": "Patient", **TEXT},
    "timepoint": {"title": "Timepoint", **TEXT},
    "verdict": {"title": "Verdict", "bgcols": VERDICT_COLOURS, **TEXT},
    "borderline": {"title": "Borderline", "description": "It only just passed", **TEXT},
    "lineage": {"title": "Lineage", "description": "Of the clones that carry it", **TEXT},
    "fraction": {"title": "Cells", "description": "Share of cells that carry it", **PERCENT},
    "fraction_low": {"title": "Low", "description": "Low end of the 95% interval", **PERCENT},
    "fraction_high": {"title": "High", "description": "High end of the 95% interval", **PERCENT},
    "metaphase_fraction": {"title": "Metaphases", "description": "Share of metaphases", **PERCENT},
    "donor_fraction": {"title": "Donor", "description": "Share of a donor's cells", **PERCENT},
    "limit_loss_7": {"title": "Limit", "description": "Smallest detectable -7", **PERCENT},
    "cells": {"title": "Passed QC", "description": "Cells that passed QC", "format": "{:,.0f}"},
    "median_counts": {"title": "Counts", "description": "Median of a cell", "format": "{:,.0f}"},
    "reason": {"title": "Reason", "hidden": True, **TEXT},
    "contradictions": {"title": "Differs from the laboratory", **TEXT},
    "warnings": {"title": "Warnings", **TEXT},
    "notes": {"title": "Notes", "hidden": True, **TEXT},
}


def multiqc_table(lines: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """From the lines of `cohort.tsv`."""
    rows = {
        _value("row", ": ".join(filter(None, (line["sample"], line.get("aberration"))))): {
            name: _value(name, line[name]) for name in HEADERS if line.get(name) not in (None, "")
        }
        for line in _with_suspects_joined(lines)
    }
    # Under one ID, a second cohort in the same MultiQC report would replace the first.
    cohort = hashlib.sha256(repr(rows).encode()).hexdigest()[:8]
    return {
        "parent_id": "partcnv",
        "parent_name": "partcnv",
        "id": f"partcnv_{cohort}",
        "section_name": "Gains and losses",
        "description": "Which gains and losses the single cells show. "
        "A research tool, not validated for diagnosis.",
        "plot_type": "table",
        "pconfig": {
            "id": f"partcnv_table_{cohort}",
            "title": "partcnv",
            "col1_header": "Sample and aberration",
            "no_violin": True,
        },
        "headers": HEADERS,
        # Unless they come in a list, MultiQC cuts the rows' names at `.sorted`, `_counts` and the
        # like, and merges the rows that then have the same.
        "data": [rows],
    }


def _with_suspects_joined(lines: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A sample's suspected changes share a row, which gives no share of cells."""
    for (_, suspected), group in groupby(lines, key=_sample_and_suspicion):
        own = list(group)
        if suspected:
            names = ", ".join(line["aberration"] for line in own)
            blank = dict.fromkeys(("lineage", *SHARE, "reason"))
            own = [own[0] | blank | {"aberration": names, "verdict": "suspected"}]
        yield from own


def _sample_and_suspicion(line: dict[str, Any]) -> tuple[str, bool]:
    return line["sample"], (line.get("origin"), line["verdict"]) == ("found", "inconclusive")


def _value(name: str, value: str | float) -> str | float:
    if isinstance(value, str):
        return escape(value)  # MultiQC puts a table's text in its page as it is.
    return round(100 * value, 2) if "suffix" in HEADERS[name] else value
