"""The short table that `call` prints."""

from typing import Any

from partcnv_cli.terminal import print_table, say


def percent(share: float | None) -> str:
    return "NA" if share is None else f"{share:.1%}"


def print_preamble(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        say(f"note: {note}")
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
    qc = summary["qc"]
    say(f"{qc['passed']:,} of {qc['barcodes']:,} barcodes passed QC.")


def print_overview(summary: dict[str, Any]) -> None:
    print_preamble(summary)
    if not summary["aberrations"]:
        return
    print_table(
        ("aberration", "verdict", "cells", "95% interval", "metaphases", "genes"),
        [
            (
                found["id"],
                found["verdict"],
                percent(found["fraction"]),
                " to ".join(map(percent, found["fraction_interval"])),
                percent(found["metaphase_fraction"]),
                str(found["genes"]),
            )
            for found in summary["aberrations"]
        ],
    )
    for found in summary["aberrations"]:
        say(f"{found['id']}: {found['reason']}")
