"""A folder of an older format, in today's shape. What it did not record is null or empty."""

import re
from typing import TYPE_CHECKING, Any

from partcnv_cli.genome.common import COMMON_CHANGES
from partcnv_cli.results.answer import answer_of

if TYPE_CHECKING:
    import pandas as pd

# The last version that lacked them, the table, and the columns.
ADDED_COLUMNS = (
    (1, "cells.tsv", ["p_found"]),
    (1, "genes.tsv", ["log_ratio", "log_ratio_error"]),
    (1, "cell_types.tsv", ["fraction_low", "fraction_high", "confident_cells"]),
    (2, "cells.tsv", ["cnv_score"]),
    (3, "detection_limits.tsv", ["loh"]),
)
# The first of these that any of a clone's own changes has is the clone's verdict.
CLONE_VERDICTS = ("detected", "untested", "inconclusive", "not_detected")
# Any other name of a matrix was its folder's, which is often a patient's.
FILE_NAME = re.compile(r".*\.(h5|h5ad|mtx|csv|tsv|txt|gz)", re.IGNORECASE)
NO_BOUNDS = {"fraction_interval": [None, None], "smallest_detectable_fraction": None}


def upgrade_summary(summary: dict[str, Any]) -> dict[str, Any]:
    steps = _from_version_1, _from_version_2, _from_version_3
    for step in steps[summary["schema_version"] - 1 :]:
        summary = step(summary)
    return summary


def upgrade_table(name: str, table: "pd.DataFrame", summary: dict[str, Any]) -> "pd.DataFrame":
    version = summary["schema_version"]
    if version == 1 and name == "cell_types.tsv" and {"clone", "fraction"} <= set(table):
        unseen = [c["id"] for c in summary["clones"] if c["verdict"] in CLONE_VERDICTS[2:]]
        table["fraction"] = table["fraction"].mask(table["clone"].isin(unseen))
    if version <= 2 and name == "report_data/evidence.tsv":
        table.columns = table.columns.str.replace("decoy_", "control_")
    for last, file, columns in ADDED_COLUMNS:
        if version <= last and name == file:
            table[columns] = float("nan")
    return table


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    untested = {"verdict": "untested", "reason": "This format has no verdict on the recipient."}
    parameters = {"earlier": None, "metadata": None, "seed": 0} | old["parameters"]
    added = {"copies": None, "earlier": False, "new": False}
    return old | {
        "input": old["input"] | {"name": _unless_folder(old["input"]["name"])},
        "parameters": parameters | {"normal": _unless_folder(parameters["normal"])},
        "sex": None,
        "calls": old["calls"] | {"unlisted": 0},
        "clones": [_upgrade_clone(clone, old) for clone in old["clones"]],
        "donor": old["donor"] and old["donor"] | NO_BOUNDS | untested,
        "aberrations": [each | added for each in old["aberrations"]],
        "found": [],
        "suggested_karyotype": None,
        "libraries": [],
    }


def _from_version_2(old: dict[str, Any]) -> dict[str, Any]:
    def change(each: dict[str, Any]) -> dict[str, Any]:
        test = each["test"] and {key: each["test"][key] for key in ("evidence", "threshold")}
        unknown = dict.fromkeys(("minor_copies", "allele_evidence", "allele_support"))
        return each | unknown | {"test": test}

    added: dict = {"ploidy": None, "lineage": None, "lineage_fractions": {}, "cell_types": {}}
    return old | {
        "parameters": old["parameters"] | {"alleles": None},
        "clones": [clone | added for clone in old["clones"]],
        "aberrations": list(map(change, old["aberrations"])),
        "found": list(map(change, old["found"])),
        "detection_limits": dict.fromkeys(COMMON_CHANGES),
    }


def _from_version_3(old: dict[str, Any]) -> dict[str, Any]:
    """What it marked new was never tested in the earlier sample's cells."""
    untested = old["parameters"]["earlier"] and "untested"

    def change(each: dict[str, Any]) -> dict[str, Any]:
        return each | {
            "in_earlier": "detected" if each["earlier"] else untested,
            "new": False,
            "probe": None,
        }

    summary = old | {
        "clones": [clone | {"donor": False, "new": False} for clone in old["clones"]],
        "aberrations": list(map(change, old["aberrations"])),
        "found": list(map(change, old["found"])),
        "normal_limit": 0.1,
        "risk": None,
        "contradictions": [],
    }
    return {"answer": answer_of(summary, None), **summary}


def _unless_folder(name: str | None) -> str | None:
    return name if name is None or FILE_NAME.fullmatch(name) else "a folder"


def _upgrade_clone(clone: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    carried = set(clone["aberrations"])
    ancestors = [each for each in old["clones"] if set(each["aberrations"]) < carried]
    parent = max(ancestors, key=lambda each: len(each["aberrations"]), default=None)
    own = carried.difference(parent["aberrations"] if parent else ())
    changes = [each for each in old["aberrations"] if each["id"] in own]
    best = min(changes, key=lambda each: CLONE_VERDICTS.index(each["verdict"]))
    # A change that no other clone carries was in just this clone's cells.
    alone = sum(best["id"] in each["aberrations"] for each in old["clones"]) == 1
    same_cells = alone and (len(changes) == 1 or not clone["composite"])
    return clone | {
        **{key: best[key] if same_cells else unknown for key, unknown in NO_BOUNDS.items()},
        "parent": parent and parent["id"],
        "verdict": best["verdict"],
        "reason": f"{best['id']}: {best['reason']}",
        "lost": [],
        **dict.fromkeys(("found", "earlier", "new"), False),
    }
