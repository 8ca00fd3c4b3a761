"""The job of `partcnv collect`: write the cohort's tables and pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from partcnv_cli.cohort import CELL_TABLE, CLONE_TABLE, MULTIQC_TABLE, PAGE, TABLE, records
from partcnv_cli.cohort.all_cells import write_cells
from partcnv_cli.cohort.cohort_tables import change_lines, write_changes, write_clones
from partcnv_cli.cohort.members import open_cohort, result_folders
from partcnv_cli.cohort.multiqc import multiqc_table
from partcnv_cli.cohort.patients import earlier_samples, order_notes
from partcnv_cli.cohort.sheet import listing, read_sheet
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import result_folder
from partcnv_cli.results.text import write_json
from partcnv_cli.terminal import say, say_each


def collect_cohort(out: Path, sheet: Path | None, columns: Sequence[str] | None) -> None:
    """A `sheet`, and its `columns` to share, take the place of those that `batch` recorded."""
    if not out.is_dir():
        raise InputError(f"{out} is not a folder. Give the --out of `partcnv batch`.")
    records.refuse_single_result(out)
    notes: list[str] = []
    if sheet:
        defaults = records.read_defaults(out)
        defaults = defaults if columns is None else replace(defaults, columns=columns)
        listed = read_sheet(sheet, defaults.columns)
        records.write_members(out, listed, earlier_samples(listed, defaults), defaults)
        notes += [*listed.notes, *order_notes(listed.rows, listed.rows)]
    with result_folder(out, force=True) as staging:
        samples = open_cohort(out)
        lines = change_lines(samples)
        write_changes(samples, lines, staging / TABLE)
        write_json(multiqc_table(lines), staging / MULTIQC_TABLE)
        write_clones(samples, staging / CLONE_TABLE)
        if lacking := write_cells(samples, staging / CELL_TABLE):
            notes.append(f"no readable cells.tsv, so not in {CELL_TABLE}: {listing(lacking)}.")
        if pages := find_spec("jinja2"):
            from partcnv_cli.cohort.pages.write import write_pages

            write_pages(samples, staging)
        else:
            notes.append("the cohort's pages need the `report` extra, or `pip install jinja2`.")
    if unlisted := sorted({*result_folders(out)} - {each.member.sample for each in samples}):
        notes.append(f"not in the sheet, so left out: {listing(unlisted)}.")
    say_each("note", notes)
    states = Counter(sample.state.replace("_", " ") for sample in samples).most_common()
    say(f"Wrote {out / TABLE}: {', '.join(f'{n:,} {state}' for state, n in states)}.")
    if pages:
        say(f"For an overview, open {out / PAGE}.")
