"""The sample sheet: its rows as typed."""

import difflib
import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from partcnv_cli.cohort import OUTPUTS
from partcnv_cli.data.options import NO_LIBRARIES, OF_A_LIBRARY, OPTION_TYPES
from partcnv_cli.errors import InputError
from partcnv_cli.io import spreadsheet
from partcnv_cli.io.folder import SET_ASIDE, USUAL_NAMES
from partcnv_cli.io.spreadsheet import NamedRow, column_key, read_table

SHEET_COLUMNS = ("sample", "patient", "timepoint", "follow", *OPTION_TYPES)
# Words so ordinary that a heading like them, such as `followup` or `seeded`, is the user's own.
NEVER_MISSPELT = ("follow", "earlier", "seed", "dna", "dna_sample")
MAX_SAMPLES = 100_000
# One folder's name on any system, which no shell, workflow engine or spreadsheet reinterprets.
SAMPLE_NAME = re.compile(r"\w[\w .+#()-]*")
MAX_NAME_BYTES = 200
EMPTY = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-", ".")
LIKE_A_KARYOTYPE = re.compile(r"\d\d[^,]{0,12},\s*X|nuc ish|arr\s*[\[(]", re.IGNORECASE)
# What a spreadsheet shows for a formula that failed. #N/A only says that a lookup found nothing.
FAILED_FORMULA = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!)|Err:\d+")
# The columns that the cohort's files always show.
ALWAYS_SHARED = ("sample", "patient", "timepoint", "karyotype")
SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class SheetRow:
    task: int  # from 1
    line: int
    sample: str
    patient: str
    timepoint: str
    follow: str
    cells: dict[str, str]  # the option columns that are filled
    shared: dict[str, str]  # the user's own columns that may be shared, by their headings
    further: tuple["SheetRow", ...] = ()  # the sample's later rows, each a library

    @property
    def libraries(self) -> tuple["SheetRow", ...]:
        return (self, *self.further)

    @property
    def remarks(self) -> dict[str, str]:
        """`shared`, of all the sample's rows."""
        texts = {name: [row.shared[name] for row in self.libraries] for name in self.shared}
        return {name: "; ".join(filter(None, dict.fromkeys(own))) for name, own in texts.items()}

    @property
    def request(self) -> str:
        """Changes when the row asks for something else."""
        text = "".join(json.dumps(row.cells, sort_keys=True) for row in self.libraries)
        return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: tuple[SheetRow, ...]
    notes: tuple[str, ...]  # on what was skipped or kept private


def read_sheet(path: Path, columns: Sequence[str] = ()) -> Sheet:
    """A row for each sample, with a safe name. Their options are left for `jobs_of` to check.

    Of the user's own columns, they keep only `columns`, since any other may identify a person.
    """
    skipped = []

    def is_remark(row: spreadsheet.Row, header: spreadsheet.Row) -> bool:
        # #2 is a number, such as a patient's, except where it cannot be a sample's name.
        numbered = re.match(r"#\d", row.cells[0]) and column_key(header.cells[0]) != "sample"
        filled = sum(map(bool, row.cells)) > 1
        data = (numbered or FAILED_FORMULA.fullmatch(row.cells[0])) and filled
        remark = row.cells[0].startswith("#") and not data
        if remark and filled:
            skipped.append(f"line {row.line} ({row.cells[0][:30]})")
        return remark

    records = read_table(path, ("sample", "counts"), is_remark=is_remark)
    notes = [f"skipped, as they begin with #: {listing(skipped)}."] if skipped else []
    if not records:
        raise InputError(" ".join([f"{path} lists no sample. Add a row for each.", *notes]))
    if len(records) > MAX_SAMPLES:
        raise InputError(f"{path} has over {MAX_SAMPLES:,} rows. Split it.")
    keys = _known_columns(path, list(records[0].values))
    own = {column_key(cell): " ".join(cell.split()) for cell in records[0].header.cells}
    own = {key: heading for key, heading in own.items() if key and key not in keys.values()}
    for key, heading in own.items():
        values = [record.values[key] for record in records]
        if not {"karyotype", "region"} & keys.keys() and any(map(LIKE_A_KARYOTYPE.match, values)):
            raise InputError(f"{path} has no column karyotype. If {heading} is that, name it so.")
    _refuse_hidden(path, records[0].header, keys)
    shared = _shared_columns(path, own, columns)
    if private := [heading for key, heading in own.items() if key not in shared]:
        notes.append(
            f"these columns stay private: {listing(private)}. To put one in cohort.tsv and the "
            "pages, name it with --columns."
        )
    rows = [_row(task, record, keys, shared) for task, record in enumerate(records, start=1)]
    failed = [
        (row, f"{name} is {text}, from a formula that failed. Mend it, or empty the cell.")
        for row, record in zip(rows, records, strict=True)
        for name, key in keys.items()
        if FAILED_FORMULA.fullmatch(text := record.values[key])
    ]
    refuse_rows(path, failed or _name_problems(rows))
    # P1 and p1 are one patient, whose later sample must not be called alone.
    spelt = {row.patient.casefold(): row.patient for row in reversed(rows)}
    rows = [replace(row, patient=spelt[row.patient.casefold()]) for row in rows]
    samples: dict[str, list[SheetRow]] = {}
    for row in rows:
        samples.setdefault(row.sample, []).append(row)
    refuse_rows(path, [problem for own in samples.values() for problem in _disagreements(own)])
    joined = (_sample(task, own) for task, own in enumerate(samples.values(), start=1))
    return Sheet(path, tuple(joined), tuple(notes))


def refuse_rows(path: Path, problems: Sequence[tuple[SheetRow, str]]) -> None:
    if not problems:
        return
    lines = [f"line {row.line} ({row.sample[:60] or 'no name'}): {text}" for row, text in problems]
    raise InputError(
        f"nothing was run. Correct these rows of {path}, or put # and a space before them:\n"
        + listing(lines, "\n")
    )


def listing(items: Sequence[str], separator: str = ", ") -> str:
    more = len(items) - SHOWN_PROBLEMS
    return separator.join([*items[:SHOWN_PROBLEMS], *[f"and {more:,} more"] * (more > 0)])


def _known_columns(path: Path, keys: Sequence[str]) -> dict[str, str]:
    """Our name for a column -> the sheet's. A misspelt option must not pass for a remark."""
    ours = {name.replace("_", ""): name for name in SHEET_COLUMNS}
    known: dict[str, str] = {}
    for key in keys:
        name = ours.get(key.replace("_", ""))
        if name and known.setdefault(name, key) != key:
            raise InputError(f"{path} has both {known[name]} and {key}. Remove one of them.")
    absent = [name for name in SHEET_COLUMNS if name not in (*known, *NEVER_MISSPELT)]
    for key in keys:
        if key in known.values():
            continue
        if key.replace("_", "") == "karyotypefile":
            raise InputError(f"{path} has a column {key}. Put the text itself under karyotype.")
        if close := difflib.get_close_matches(key, absent, n=1, cutoff=0.82):
            raise InputError(
                f"{path} has a column {key}, which looks like {close[0]}. "
                f"Name it {close[0]}, or, if it is something else, give it a name less alike."
            )
    return known


def _refuse_hidden(path: Path, header: spreadsheet.Row, keys: Mapping[str, str]) -> None:
    """Whoever hides a column does not expect to find it in the results."""
    hidden = {column_key(header.cells[position]) for position in header.hidden}
    if name := next((name for name in ALWAYS_SHARED if keys.get(name) in hidden), None):
        raise InputError(
            f"{path} hides its column {name}, which the results would show. Unhide it or, to keep "
            "it private, give it another heading."
        )


def _shared_columns(path: Path, own: Mapping[str, str], columns: Sequence[str]) -> dict[str, str]:
    """Those of the user's own, key -> heading, that `columns` names."""
    for name in columns:
        if (key := column_key(name)) not in own and key.replace("_", "") not in ALWAYS_SHARED:
            raise InputError(
                f"--columns names {name}, which is none of your own columns in {path}. "
                f"Those are: {listing(list(own.values())) or 'none'}."
            )
    return {key: own[key] for key in map(column_key, columns) if key in own}


def _row(
    task: int, record: NamedRow, keys: Mapping[str, str], shared: Mapping[str, str]
) -> SheetRow:
    cells = {name: record.values[key] for name, key in keys.items()}
    sample = unicodedata.normalize("NFC", cells.pop("sample"))
    patient = " ".join(unicodedata.normalize("NFC", cells.pop("patient", "")).split())
    timepoint = cells.pop("timepoint", "")
    filled = {name: text for name, text in cells.items() if text.casefold() not in EMPTY}
    if cells.get("batch", "").casefold() == NO_LIBRARIES:  # which is not the default
        filled["batch"] = NO_LIBRARIES
    follow = filled.pop("follow", "")
    remarks = {heading: record.values[key] for key, heading in shared.items()}
    return SheetRow(task, record.line, sample, patient, timepoint, follow, filled, remarks)


def _of_the_sample(row: SheetRow) -> dict[str, str]:
    """The filled cells that hold for all of a sample's libraries."""
    own = {"patient": row.patient, "timepoint": row.timepoint, "follow": row.follow} | row.cells
    return {name: text for name, text in own.items() if text and name not in OF_A_LIBRARY}


def _disagreements(rows: Sequence[SheetRow]) -> list[tuple[SheetRow, str]]:
    problems, said, read = [], dict[str, tuple[str, int]](), dict[tuple, int]()
    remedy = "Rows of one name are one sample's libraries: mend it, or give this row its own name."
    for row in rows:
        for name, text in _of_the_sample(row).items():
            first, line = said.setdefault(name, (text, row.line))
            if first.casefold().split() != text.casefold().split():
                problems.append((row, f"line {line} has another {name}. {remedy}"))
        line = read.setdefault((row.cells.get("counts"), row.cells.get("cells")), row.line)
        if line != row.line:
            problems.append((row, f"line {line} has the same counts. {remedy}"))
    return problems


def _sample(task: int, rows: Sequence[SheetRow]) -> SheetRow:
    """The first row, with what any of them says of the whole sample."""
    said = {name: text for row in reversed(rows) for name, text in _of_the_sample(row).items()}
    return replace(
        rows[0],
        task=task,
        patient=said.pop("patient", ""),
        timepoint=said.pop("timepoint", ""),
        follow=said.pop("follow", "yes"),
        cells=rows[0].cells | said,
        further=tuple(rows[1:]),
    )


def _name_problems(rows: Sequence[SheetRow]) -> list[tuple[SheetRow, str]]:
    problems = []
    taken: dict[str, SheetRow] = {}
    for row in rows:
        # Names that differ in case alone are one folder on macOS and on many shares.
        first = taken.setdefault(row.sample.casefold(), row)
        if problem := _name_problem(row.sample):
            problems.append((row, problem))
        elif first.sample != row.sample:
            remedy = "Spell one sample's libraries alike, and give other rows their own."
            problems.append((row, f"line {first.line} has this name too. {remedy}"))
    return problems


def _name_problem(name: str) -> str | None:
    if not name:
        return "sample is empty. Name the sample, or remove the row."
    if not SAMPLE_NAME.fullmatch(name):
        return (
            "a sample's name becomes a folder. Begin it with a letter or digit, and go on with "
            "those, spaces or _ . - + # ( )"
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        return f"the name is over {MAX_NAME_BYTES} bytes. Shorten it."
    if name.casefold() in (*OUTPUTS, *USUAL_NAMES) or name.casefold().startswith(SET_ASIDE):
        return "partcnv keeps this name for a file. Choose another."
    return None
