"""What `call` and `power` print."""

import sys
from typing import Any

from partcnv_cli.data.shares import as_percent
from partcnv_cli.results.clone_rows import CloneRow, standing
from partcnv_cli.results.plain_answer import PlainAnswer
from partcnv_cli.results.wording import ReportedChange, clone_name, metaphases, percent
from partcnv_cli.terminal import WIDTH, print_table, print_wrapped, say, say_each

# A key of a forecast -> its heading.
FORECAST = {
    "assumed_fraction": "if carried by",
    **{key: key for key in ("accuracy", "sensitivity", "specificity")},
    "smallest_detectable_fraction": "smallest clone",
}


def _print_preamble(summary: dict[str, Any]) -> None:
    say_each("note", summary["notes"])
    say_each("warning", summary["warnings"])
    qc = summary["qc"]
    say(f"{qc['passed']:,} of {qc['barcodes']:,} barcodes passed QC.")


def print_overview(summary: dict[str, Any]) -> None:
    _print_preamble(summary)
    told = PlainAnswer(summary)
    print_wrapped(in_ascii(f"{told.headline} {told.meaning}"))
    if differences := [each["text"] for each in summary["contradictions"]]:
        print_wrapped(f"Differs from the laboratory: {' '.join(differences)}")
    if told.rows:
        print()
        rows = [_cells(row, summary["metaphases"]) for row in told.rows]
        used = [name for name in rows[0] if any(row[name] for row in rows)]
        headings = [
            name + " (95% interval)" * (name == "cells" and bool(told.seen)) for name in used
        ]
        print_table(headings, ([in_ascii(row[name]) for name in used] for row in rows), fit=True)
        print()
    if wholes := [row for row in told.rows if row.with_subclones]:
        shares = (f"{row.name} {percent(row.with_subclones)}" for row in wholes)
        print_wrapped(f"With subclones: {', '.join(shares)}")
    for heading, text in told.lines.items():
        print_wrapped(in_ascii(f"{heading}: {text}"))
    if told.single_cells:
        print_wrapped(f"Single cells: {told.single_cells}")
    suggested = f"Suggested karyotype: {summary['suggested_karyotype']}"
    # Folded, it could not be pasted. The report and the summary have it.
    if summary["suggested_karyotype"] and len(suggested) <= WIDTH:
        print_wrapped(suggested)
    if ids := [each["id"] for each in told.clones if each["id"].startswith("found")]:
        print_wrapped(
            f"In the files, {clone_name(ids[0])} is {ids[0]}{', and so on' * (len(ids) > 1)}."
        )
    sys.stdout.flush()


def in_ascii(text: str) -> str:
    """As people type a change, and as `grep` finds it."""
    return text.replace("−", "-").replace("–", "-")


def print_power(content: dict[str, Any]) -> None:
    _print_preamble(content)
    changes = [ReportedChange(each) for each in content["aberrations"]]
    rows = []
    for each in changes:
        shares = ("NA" if each[key] is None else as_percent(each[key]) for key in FORECAST)
        rows.append((in_ascii(each.symbol), str(each["genes"] or "NA"), *shares))
    print_table(("aberration", "genes", *FORECAST.values()), rows)
    for each in changes:
        if each["reason"]:
            say(f"{in_ascii(each.symbol)}: {each['reason']}")


def _cells(row: CloneRow, counted: int | None) -> dict[str, str]:
    share, bounds = standing(row.facts)
    parent = clone_name(row.facts["parent"] or "")
    changes = " plus ".join(filter(None, [parent, ", ".join(map(row.label, row.changes))]))
    return {
        "clone": "  " * row.depth + row.name.removeprefix("Clone "),
        "cells": share + f" ({bounds})" * bool(bounds),
        "metaphases": metaphases(row.facts, counted),
        "lineage": row.lineage,
        "changes": "; ".join([changes, *row.remarks]),
    }
