"""What a cohort's folder remembers: who belongs to it, and how each sample's last run ended.

The tasks of a job array share no lock. Each sample has a file of its own, and a file is replaced
in one step. The records travel with the results, so they hold no path.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from partcnv_cli.cohort.patients import Defaults
from partcnv_cli.cohort.sheet import Sheet
from partcnv_cli.counts.alleles.file_names import FILES
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import SUMMARY, drafted, file_digest

RECORDS = ".partcnv-cohort"
QUOTED = re.compile(r"""(?<![\w>])(['"])(?:\\.|(?!\1).)*\1""")


@dataclass(frozen=True)
class CohortMember:
    sample: str
    patient: str = ""
    timepoint: str = ""
    request: str | None = None  # `Row.request`; None for a folder that no sheet lists
    earlier: str = ""  # the sample that it is to follow
    shared: dict[str, str] = field(default_factory=dict)  # `SheetRow.remarks`


@dataclass(frozen=True)
class RunRecord:
    state: Literal["started", "done", "failed"]
    request: str
    fingerprint: str = ""  # of the inputs, the options, the version and the earlier sample
    summary: str | None = None  # digest of the last summary.json that `batch` itself wrote
    earlier: str = ""  # fingerprint of the run that it followed
    reason: str = ""  # of a failure


def refuse_single_result(out: Path) -> None:
    if (out / SUMMARY).exists():
        raise InputError(
            f"{out} holds one sample's results. A cohort's folder has a folder for each sample."
        )


def write_members(out: Path, sheet: Sheet, links: Mapping[str, str], defaults: Defaults) -> None:
    refuse_single_result(out)
    members = [
        CohortMember(
            r.sample, r.patient, r.timepoint, r.request, links.get(r.sample, ""), r.remarks
        )
        for r in sheet.rows
    ]
    _write(out / RECORDS / "defaults.json", asdict(defaults))
    _write(out / RECORDS / "members.json", [asdict(member) for member in members])


def read_members(out: Path) -> list[CohortMember] | None:
    path = out / RECORDS / "members.json"
    try:
        # 0.2.0 kept a sheet's own columns unasked, as `own`.
        stored = json.loads(path.read_bytes())
        return [CohortMember(**{k: v for k, v in each.items() if k != "own"}) for each in stored]
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Give the sample sheet with --sheet.") from None


def read_defaults(out: Path) -> Defaults:
    """Those of the last `batch`. The cohorts of 0.1.0 have none, and followed no patient."""
    try:
        return Defaults(**json.loads((out / RECORDS / "defaults.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Defaults(follow=False)


def write_run(out: Path, sample: str, run: RunRecord) -> None:
    _write(out / RECORDS / "runs" / f"{sample}.json", asdict(run))


def read_run(out: Path, sample: str) -> RunRecord | None:
    try:
        stored = json.loads((out / RECORDS / "runs" / f"{sample}.json").read_bytes())
        # 0.1.0 kept the whole message, with its paths.
        return RunRecord(**{key: value for key, value in stored.items() if key != "error"})
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return None


def summary_digest(folder: Path) -> str | None:
    try:
        return file_digest(folder / SUMMARY)
    except (FileNotFoundError, NotADirectoryError):
        return None


def shareable(message: str, paths: Mapping[str, Iterable[Path]]) -> str:
    """As `without_paths`, and with `<text>` for whatever the message quotes from a file.

    A barcode, a label or a heading may hold a name. So an error shows them only by `repr`.
    """
    return QUOTED.sub("<text>", without_paths(message, paths))


def without_paths(message: str, paths: Mapping[str, Iterable[Path]]) -> str:
    """Write `<counts>` for each of `paths["counts"]`, and so on, and `<path>` for any other.

    A path often holds a patient's name, and the reason of a failure is shared with the results.
    """
    labels = {
        spelling: label
        for label, own in paths.items()
        for path in own
        for spelling in (str(path), str(path.absolute()), str(path.resolve()))
        if path.name
    }
    # A message may name a file without its folder.
    files = ((label, path.name) for label, own in paths.items() for path in own)
    labels |= {name: label for label, name in files if "." in name and name not in FILES}
    # As a library quotes them, too.
    labels |= {repr(spelling)[1:-1]: label for spelling, label in labels.items()}
    known = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    # A folder called `out` is not the word in "out of memory", nor the option.
    pattern = rf"(?<![\w/<`-])({known})(?![\w-]| of )"
    message = re.sub(pattern, lambda found: f"<{labels[found[1]]}>", message) if known else message
    return re.sub(r"(?<![^\s'\"(=])/[^/'\"\s][^'\",;:)]*/[^\s'\",;:)]*", "<path>", message)


def _write(path: Path, content: object) -> None:
    with drafted(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
