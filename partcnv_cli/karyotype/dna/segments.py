"""The segments of one sample as numbers."""

import re
from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import NO_VALUE
from partcnv_cli.karyotype.dna.columns import state_of
from partcnv_cli.karyotype.dna.files import SegmentRows, Values
from partcnv_cli.karyotype.messages import quoted

# Many programs number X and Y 23 and 24.
NUMBER_OF = {
    name: number
    for number, chromosome in enumerate(CHROMOSOMES)
    for name in (chromosome[3:].lower(), str(number + 1))
}
NOT_MEASURED = NO_VALUE | {".", "none", "inf", "-inf"}
GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[,.'’\s]\d{3})+")
# chr7:55219200-116328000, or arr[hg19] 7p11.2q31.2(55,219,200_116,328,000)x3
LOCATION = re.compile(
    r"(\d\d?|[xy])(?::|[pq][\d.pq]*\()\s*([\d,]+)\s*[-_]\s*([\d,]+)", re.IGNORECASE
)
NUMERIC_ROLES = ("copies", "major", "minor", "log_ratio", "share")
# No position, count of copies or log ratio is as large.
LARGEST = 1e10


@dataclass(frozen=True)
class Segments:
    """Parallel arrays. A number that the file does not give is NaN, and such a state is ""."""

    chromosome: np.ndarray  # positions in CHROMOSOMES
    start: np.ndarray
    end: np.ndarray
    state: np.ndarray  # the keys of `STATES`
    copies: np.ndarray  # in the tumour's cells. A fraction is a mean over its subclones
    minor: np.ndarray
    log_ratio: np.ndarray
    share: np.ndarray  # of all the cells

    def __len__(self) -> int:
        return len(self.start)

    def take(self, chosen: np.ndarray) -> "Segments":
        return Segments(*(values[chosen] for values in vars(self).values()))


def parsed_segments(read: SegmentRows) -> Segments:
    """Those on chromosomes 1 to 22, X and Y, in the file's own build."""
    rows, words = [], []
    for line, values in read.rows:
        try:
            if place := _place(values):
                rows.append((*place, *(_number(values.get(role, "")) for role in NUMERIC_ROLES)))
                words.append((line, values.get("state", "")))
        except InputError as error:
            raise InputError(f"{read.path}, line {line}: {error}") from None
    if read.rows and not rows:
        raise InputError(f"{read.path} has no segment on chromosomes 1 to 22, X or Y. Check it.")
    table = np.array(rows, dtype=float).reshape(-1, 3 + len(NUMERIC_ROLES))
    chromosome, start, end, copies, major, minor, log_ratio, share = list(table.T)
    copies = np.where(np.isnan(copies), major + minor, copies).clip(0)
    measured = np.isfinite(copies) | np.isfinite(log_ratio)
    states = [state_of(word) or "" for _, word in words]
    for (line, word), state, known in zip(words, states, measured, strict=True):
        if not (state or known or word.casefold() in NOT_MEASURED):
            raise InputError(
                f"{read.path}, line {line}: {quoted(word)} is no state that is known. Write gain, "
                "loss, loh or neutral."
            )
    if rows and not (measured.any() or any(states)):
        raise InputError(f"{read.path} gives no segment's copies, log ratio or state. Check it.")
    share = np.where((share > 0) & (share <= 1), share, np.nan)
    minor = np.where(major < minor, major, minor)
    return Segments(
        chromosome.astype(int), start, end, np.array(states, str), copies, minor, log_ratio, share
    )


def _place(values: Values) -> tuple[int, float, float] | None:
    name, start, end = (values.get(role, "") for role in ("chromosome", "start", "end"))
    if "location" in values and not (name and start and end):
        if not (found := LOCATION.search(values["location"])):
            raise InputError(
                f"{quoted(values['location'])} is no place. Write it like chr7:1-5000."
            )
        name, start, end = found.groups()
    if not name:
        raise InputError("the chromosome is missing. Give every segment its own.")
    name = re.sub(r"^(chr)?\s*0?|\.0$", "", name.lower())
    if name not in NUMBER_OF:
        return None
    # With one separator, 1.500 may be a fraction; but no position is one.
    first, last = (
        _number(re.sub(r"\D", "", text) if GROUPED_DIGITS.fullmatch(text) else text)
        for text in (start, end)
    )
    if not 0 <= first <= last:
        raise InputError("a segment needs a start, and an end that is not before it.")
    # CNVkit counts from 0, and a VCF names the base before. One base changes no gene's dosage.
    return NUMBER_OF[name], max(first - 1, 0), last


def _number(text: str) -> float:
    """None of the values has thousands, so a comma is a decimal one."""
    if text.casefold() in NOT_MEASURED:
        return np.nan
    try:
        if abs(value := float(text.replace(",", ".").replace("−", "-"))) < LARGEST:
            return value
    except ValueError:
        pass
    raise InputError(f"{quoted(text)} is not a number. Write plain numbers, such as -0.45, or NA.")
