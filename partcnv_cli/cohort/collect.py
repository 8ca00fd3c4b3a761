"""The job of `partcnv collect`: write the cohort's tables and pages."""

from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from partcnv_cli.cohort import CELL_TABLE, CLONE_TABLE, MULTIQC_TABLE, TABLE
from partcnv_cli.cohort.all_cells import write_cells
from partcnv_cli.cohort.cohort_tables import change_lines, write_changes, write_clones
from partcnv_cli.cohort.members import open_cohort, result_folders
from partcnv_cli.cohort.multiqc import multiqc_table
from partcnv_cli.cohort.records import refuse_single_result
from partcnv_cli.cohort.sheet import listing
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import result_folder
from partcnv_cli.results.text import write_json


@dataclass(frozen=True)
class Collected:
    states: Counter[str]  # how many samples have each `Sample.state`
    pages: bool  # whether they were written
    notes: list[str]


def collect_cohort(out: Path) -> Collected:
    if not out.is_dir():
        raise InputError(f"{out} is not a folder. Give the --out of `partcnv batch`.")
    refuse_single_result(out)
    notes = []
    with result_folder(out, force=True) as staging:
        samples = open_cohort(out)
        lines = change_lines(samples)
        write_changes(samples, lines, staging / TABLE)
        write_json(multiqc_table(lines), staging / MULTIQC_TABLE)
        write_clones(samples, staging / CLONE_TABLE)
        if lacking := write_cells(samples, staging / CELL_TABLE):
            notes.append(f"no readable cells.tsv, so not in {CELL_TABLE}: {listing(lacking)}.")
        if pages := bool(find_spec("jinja2")):
            from partcnv_cli.cohort.pages.write import write_pages

            write_pages(samples, staging)
        else:
            notes.append("the cohort's pages need the `report` extra, or `pip install jinja2`.")
    if unlisted := sorted({*result_folders(out)} - {each.member.sample for each in samples}):
        notes.append(f"not in the sheet, so left out: {listing(unlisted)}.")
    return Collected(Counter(sample.state for sample in samples), pages, notes)
