"""The rows of one sample, from a table of segments or from a VCF."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.io.spreadsheet import MAX_CHARACTERS, Row, column_key, read_rows, too_many_cells
from partcnv_cli.io.streams import open_bytes, open_text, refuse_pipe
from partcnv_cli.karyotype.dna.columns import BY_POSITION, KNOWN, roles_of, state_of
from partcnv_cli.karyotype.messages import quoted

# Of one sample. More are bins or probes, which their program should first join into segments.
MOST_SEGMENTS = 100_000
SHOWN_SAMPLES = 5
VALUES = {"copies", "major", "state", "log_ratio"}
LIKE_A_SEG_ROW = re.compile(r"[^\t]*\t(chr)?(\d\d?|x|y)(\t\d[\d,.e+]*){2}\t.+", re.IGNORECASE)
WHOLE_NUMBER = re.compile(r"\d*|NA")
VCF_COLUMNS = 9  # before the samples

Values = dict[str, str]  # by the rows of `COLUMN_NAMES`


@dataclass(frozen=True)
class SegmentRows:
    path: Path
    rows: list[tuple[int, Values]]  # each with its line
    remarks: str  # what may name the build: the lines above the header, and the first row
    vcf: bool = False


def read_segment_rows(path: Path, sample: str | None) -> SegmentRows:
    refuse_pipe(path, "segments")
    with open_bytes(path) as file:
        vcf = b"##fileformat=VCF" in file.read(100)
    read = _read_vcf(path, sample) if vcf else _read_table(path, sample)
    if len(read.rows) > MOST_SEGMENTS:
        raise InputError(f"{path} has over {MOST_SEGMENTS:,} rows. Give segments, and not bins.")
    return read


def _read_table(path: Path, sample: str | None) -> SegmentRows:
    # CNVkit names all the genes of a segment in one cell.
    csv.field_size_limit(MAX_CHARACTERS)
    rows = read_rows(path, expected=lambda cell: column_key(cell).replace("_", "") in KNOWN)
    first, positions = _columns(path, rows)
    header = rows[first - 1].cells if first else []
    body = [row for row in rows[first:] if row.cells != header and row.cells[0][:1] != "#"]
    # R writes a row's name, and no heading for it.
    shift = all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in body)
    for row in body:
        if header and any(row.cells[len(header) + shift :]):
            raise too_many_cells(path, row)
    read = [
        (row.line, {role: "".join(row.cells[at + shift :][:1]) for role, at in positions.items()})
        for row in body
    ]
    # A row with no place, such as a total or a footnote, is no segment.
    read = [each for each in read if any(map(each[1].get, ("start", "end", "location")))]
    chosen = _chosen(path, [values.get("sample", "") for _, values in read], sample)
    last = read[0][0] if read else rows[-1].line
    remarks = "\n".join("\t".join(row.cells) for row in rows if row.line <= last)
    return SegmentRows(
        path, [each for each in read if each[1].get("sample", "") == chosen], remarks
    )


def _columns(path: Path, rows: list[Row]) -> tuple[int, dict[str, int]]:
    """The first row of segments, and each role's position in it."""
    by_position = {role: at for at, role in enumerate(BY_POSITION)}
    unnamed = InputError(
        f"{path} has no column of copies, log ratios or states. Name that column cn, log2 or call."
    )
    for number, row in enumerate(rows):
        if LIKE_A_SEG_ROW.fullmatch("\t".join(row.cells)):
            last = len("\t".join(row.cells).rstrip().split("\t")) - 1
            values = {cell for each in rows[number:] for cell in each.cells[last : last + 1]}
            if values - {"0"} and all(map(WHOLE_NUMBER.fullmatch, values)):  # copies, or probes
                raise unnamed
            return number, by_position | {"log_ratio": last}
        keys = list(map(column_key, row.cells))
        positions = {role: keys.index(key) for role, key in roles_of(keys).items()}
        if {"chromosome", "start", "end"} <= positions.keys() or "location" in positions:
            if VALUES & positions.keys():
                return number + 1, positions
            if positions.get("chromosome") != by_position["chromosome"]:
                raise unnamed
    raise InputError(
        f"{path} is neither a VCF nor a table of segments. A table's header names the chromosome, "
        "start, end, and cn, log2 or call. Give a result in ISCN as `karyotype=`."
    )


def _chosen(path: Path, names: list[str], sample: str | None) -> str:
    names = list(dict.fromkeys(names))
    if sample is None and len(names) < 2:
        return "".join(names)
    if not any(names):
        raise InputError(f"{path} names no samples. Leave out `dna_sample=`.")
    alike = [name for name in names if name.casefold() == (sample or "").strip().casefold()]
    if sample is not None and (sample in names or len(alike) == 1):
        return sample if sample in names else alike[0]
    shown = ", ".join(map(quoted, names[:SHOWN_SAMPLES])) + ", ..." * (len(names) > SHOWN_SAMPLES)
    cause = f"holds {len(names):,} samples" if sample is None else f"has no sample {quoted(sample)}"
    raise InputError(f"{path} {cause}. Choose one with `dna_sample=`: {shown}")


def _read_vcf(path: Path, sample: str | None) -> SegmentRows:
    with open_text(path) as file:
        lines = ((number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip())
        remarks = []
        for _, line in lines:
            if line.startswith("#CHROM"):
                break
            remarks.append(line)
        else:
            raise InputError(f"{path} is a VCF with no #CHROM line. Check that it is whole.")
        names, header = line.split("\t")[VCF_COLUMNS:], "\n".join(remarks)
        chosen = _chosen(path, names, sample)
        column = VCF_COLUMNS + names.index(chosen) if names else None
        rows = list(_vcf_rows(path, lines, column, header, several=len(names) > 1))
    return SegmentRows(path, rows, header, vcf=True)


def _vcf_rows(
    path: Path, lines: Iterable[tuple[int, str]], column: int | None, header: str, *, several: bool
) -> Iterator[tuple[int, Values]]:
    # Since VCF 4.4, the CN of INFO counts the copies of one allele.
    of_allele = "##INFO=<ID=CN,Number=A" in header
    variants = symbolic = 0
    for number, line in lines:
        fields = line.split("\t")
        if len(fields) <= (column or VCF_COLUMNS - 2):
            raise InputError(f"{path}, line {number}: columns are missing. Check that it is whole.")
        chromosome, position, name, _, alt, _, passed, info = fields[: VCF_COLUMNS - 1]
        variants += alt != "."
        symbolic += (is_symbolic := "<" in alt.replace("<NON_REF>", "").replace("<*>", ""))
        if not is_symbolic or passed.upper() not in ("PASS", "."):
            continue
        keys = {column_key(k): v for k, _, v in (each.partition("=") for each in info.split(";"))}
        if of_allele:
            keys.pop("cn", None)
        own = {}
        if column:
            names = map(column_key, fields[VCF_COLUMNS - 1].split(":"))
            own = {k: v for k, v in zip(names, fields[column].split(":"), strict=False) if v != "."}
        alleles = alt.split(",")
        if called := re.findall(r"\d{1,4}", own.get("gt", "")):
            alleles = [each for at, each in enumerate(alleles, 1) if str(at) in called]
        keys |= own
        values = {role: keys[key] for role, key in roles_of(list(keys)).items() if role != "sample"}
        # A sample of several has a change only by its own genotype or copies.
        if not alleles or (several and not called and "copies" not in roles_of(list(own))):
            continue
        length = keys.get("svlen", "").split(",")[0].lstrip("-")
        if "end" not in values and length.isdecimal() and position.isdecimal():
            values["end"] = str(int(position) + int(length))
        state = _vcf_state(alleles, name, values.get("state", ""), called=bool(called))
        if state or "<CNV>" in alleles or "copies" in values:
            yield number, values | {"chromosome": chromosome, "start": position, "state": state}
    if variants and not symbolic:
        raise InputError(
            f"{path} has no symbolic allele, such as <DEL> or <DUP>, so it lists small variants. "
            "Give the VCF of the copy-number caller."
        )


def _vcf_state(alleles: list[str], name: str, kind: str, *, called: bool) -> str:
    """Empty where only the copies can tell."""
    words = [
        re.sub(r"^CN[2-9]\d*$", "DUP", each.strip("<>")).replace("CN0", "DEL") for each in alleles
    ]
    states = set(filter(None, map(state_of, words)))
    # DRAGEN and Canvas write an LOH as one haplotype lost and one gained, and its kind in the ID.
    if states == {"loh"} or (len(states) > 1 and called):
        return "gain" if "GAINLOH" in name else "loh"
    return states.pop() if len(states) == 1 else (not states and state_of(kind)) or ""
