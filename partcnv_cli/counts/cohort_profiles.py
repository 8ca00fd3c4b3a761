"""The file that `partcnv profiles` writes, and the part of it that a sample may be held against."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from partcnv_cli.counts.fingerprints import as_words, from_words, share_cells
from partcnv_cli.data.profiles import CohortProfiles, Fingerprint, Profiles
from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import open_bytes, open_text

TITLE = "# partcnv profiles, format 1"
FINGERPRINT = "# cells of patients "
COLUMN = re.compile(r"patients_(\d+)_(\w+)")


def is_cohort_file(path: Path) -> bool:
    if not path.is_file():  # A look at a pipe would take its start away.
        return False
    with open_bytes(path) as file:
        return TITLE.encode() in file.read(100)


def edited(path: Path) -> InputError:
    return InputError(
        f"{path} was edited or cut short, so a patient's own cells cannot be left out of it. Make "
        "it again with `partcnv profiles`."
    )


def write_cohort_profiles(cohort: CohortProfiles, path: Path, *, packed: bool) -> None:
    lines = [TITLE, *(f"{FINGERPRINT}{n}: {as_words(each)}" for n, each in cohort.fingerprints)]
    lines.append("\t".join(["gene_id", *(f"patients_{n}_{name}" for n, name in cohort.columns)]))
    form, profiles = "\t%.4g" * len(cohort.columns), cohort.profiles
    for name, row in zip(profiles.gene_ids, profiles.per_million.round(1).tolist(), strict=True):
        lines.append(name + (form % tuple(row)).replace("nan", "NA"))
    content = "\n".join([*lines, "# end\n"]).encode()
    path.write_bytes(gzip.compress(content, 4, mtime=0) if packed else content)


def read_cohort_profiles(path: Path) -> CohortProfiles:
    with open_text(path) as file:
        lines = [line.rstrip() for line in file if line.strip()]
    try:
        kept = (line.removeprefix(FINGERPRINT) for line in lines if line.startswith(FINGERPRINT))
        fingerprints = [(int(n), from_words(words)) for n, words in (k.split(":") for k in kept)]
        header, *rows = (line for line in lines if not line.startswith("#"))
        columns = [(int(number), name) for number, name in COLUMN.findall(header)]
        gene_ids, values = zip(*(row.split("\t", 1) for row in rows), strict=True)
        per_million = np.loadtxt([row.replace("NA", "nan") for row in values], ndmin=2)
    except ValueError:
        raise edited(path) from None
    whole = lines[-1] == "# end" and per_million.shape[1] == len(columns)
    sound = not ((per_million < 0) | np.isinf(per_million)).any()
    if not (whole and sound and {n for n, _ in columns} <= {n for n, _ in fingerprints}):
        raise edited(path)
    return CohortProfiles(
        Profiles(list(gene_ids), per_million), tuple(columns), tuple(fingerprints)
    )


def of_other_patients(
    cohort: CohortProfiles, own: Sequence[Fingerprint]
) -> tuple[list[Profiles], str]:
    """The profiles of the groups that hold none of the patient's samples, if any do; and a note."""
    left_out = {n for n, each in cohort.fingerprints if any(share_cells(each, one) for one in own)}
    groups = np.array([number for number, _ in cohort.columns])
    kept = ~np.isin(groups, list(left_out))
    if not kept.any():
        return (
            [],
            "`profiles=` holds no other patient's cells, so the shipped profiles stand alone.",
        )
    note = (
        "This patient's own cells are among those of `profiles=`, and were left out."
        if left_out
        else "No cells of this patient were recognised in `profiles=`, so all of it was used."
    )
    return [Profiles(cohort.profiles.gene_ids, cohort.profiles.per_million[:, kept])], note
