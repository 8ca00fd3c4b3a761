"""The short tables that `call` and `power` print."""

import sys
from typing import Any

from partcnv_cli.data.shares import as_percent
from partcnv_cli.results.limit_table import named_limits
from partcnv_cli.results.lineage_words import shares_in_words
from partcnv_cli.terminal import print_table, printable, say

# A key of a forecast -> its heading.
FORECAST = {
    "assumed_fraction": "if carried by",
    **{key: key for key in ("accuracy", "sensitivity", "specificity")},
    "smallest_detectable_fraction": "smallest clone",
}


def percent(share: float | None) -> str:
    return "NA" if share is None else as_percent(share)


def origin(facts: dict[str, Any], *, found: bool) -> str:
    """Why a change or a clone is in the result, whatever its verdict."""
    if found:
        return "new" if facts["new"] else "found"
    return "earlier" if facts["earlier"] else "listed"


def _print_preamble(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        say(f"note: {note}")
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
    qc = summary["qc"]
    say(f"{qc['passed']:,} of {qc['barcodes']:,} barcodes passed QC.")


def print_overview(summary: dict[str, Any]) -> None:
    _print_preamble(summary)
    listed, found, clones = summary["aberrations"], summary["found"], summary["clones"]
    if listed or found:
        standing = ("verdict", "origin", "cells", "95% interval")
        headings = ["aberration", *standing, "metaphases", "genes", "copies"]
        rows = [_change(each, found=each in found) for each in listed + found]
        if summary["parameters"]["alleles"]:
            headings += ["minor", "alleles"]
            rows = [row + _alleles(each) for row, each in zip(rows, listed + found, strict=True)]
        print_table(headings, rows)
        print()
        print_table(("clone", *standing, "lineage", "parent", "changes"), map(_clone, clones))
        print()
    for clone in (each for each in clones if each["cell_types"]):
        print(printable(f"Cell types of {clone['id']}: {shares_in_words(clone['cell_types'])}"))
    if any(summary["calls"].values()):
        print("Calls:", ", ".join(f"{n:,} {call}" for call, n in summary["calls"].items() if n))
    if donor := summary["donor"]:
        print(f"The donor's cells: {percent(donor['fraction'])} ({_interval(donor)})")
    if summary["suggested_karyotype"]:
        print("Suggested karyotype:", summary["suggested_karyotype"])
    if limits := named_limits(summary):
        each = (f"{name} {percent(v) if v else 'unknown'}" for name, v in limits.items())
        print("Smallest clone that would have been detected:", ", ".join(each))
    sys.stdout.flush()

    # A clone of one change would only repeat its reason.
    judged = [each for each in clones if len(each["aberrations"]) > 1 and not each["found"]]
    unsure = [change for change in found if change["verdict"] != "detected"]
    for told in listed + unsure + judged:
        say(f"{told['id']}: {told['reason']}")
    if donor:
        say(f"recipient: {donor['reason']}")
    if not found and summary["calls"]["normal"] and summary["parameters"]["method"] == "adjusted":
        kinds = "gain, loss or LOH" if summary["parameters"]["alleles"] else "gain or loss"
        say(f"No {'further ' * bool(listed)}{kinds} was detected. A small one may be there.")


def print_power(content: dict[str, Any]) -> None:
    _print_preamble(content)
    changes = content["aberrations"]
    rows = [(c["id"], str(c["genes"] or "NA"), *(percent(c[k]) for k in FORECAST)) for c in changes]
    print_table(("aberration", "genes", *FORECAST.values()), rows)
    for each in changes:
        if each["reason"]:
            say(f"{each['id']}: {each['reason']}")


def _interval(share: dict[str, Any]) -> str:
    return " to ".join(map(percent, share["fraction_interval"]))


def _standing(share: dict[str, Any], *, found: bool) -> tuple[str, ...]:
    cells = percent(share["fraction"]), _interval(share)
    return share["id"], share["verdict"], origin(share, found=found), *cells


def _change(change: dict[str, Any], *, found: bool) -> tuple[str, ...]:
    copies = "NA" if change["copies"] is None else f"{change['copies']:g}"
    metaphases = percent(change["metaphase_fraction"])
    changed, tested = change["changed_genes"], change["genes"]
    genes = f"{changed} of {tested}" if changed < tested else str(tested)
    return *_standing(change, found=found), metaphases, genes, copies


def _alleles(change: dict[str, Any]) -> tuple[str, ...]:
    facts = change["minor_copies"], change["allele_support"]
    return tuple("NA" if each is None else str(each) for each in facts)


def _clone(clone: dict[str, Any]) -> tuple[str, ...]:
    kept = [name for name in clone["aberrations"] if name not in clone["lost"]]
    changes = ", ".join([*kept, *(f"no longer {name}" for name in clone["lost"])])
    kin = clone["lineage"] or "", clone["parent"] or ""
    return *_standing(clone, found=clone["found"]), *kin, changes
