"""Fill the pages' templates, and link the pages to each other and to the samples' reports."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from partcnv_cli import __version__
from partcnv_cli.cohort import PAGE, PATIENT_PAGES
from partcnv_cli.cohort.cohort_tables import nothing_to_show, table_verdict
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.pages import figures
from partcnv_cli.cohort.pages.grid import change_grid, change_name
from partcnv_cli.cohort.pages.traced import cell_type_rows, tracks_of
from partcnv_cli.cohort.patients import courses
from partcnv_cli.report import REPORT
from partcnv_cli.report.colours import OTHER_GROUPS
from partcnv_cli.report.svg import page_style
from partcnv_cli.report.templates import templates_of
from partcnv_cli.results.follow_up import was_searched
from partcnv_cli.results.limit_table import named_limits
from partcnv_cli.results.lineage_words import lineage_title, lineage_words, lineages_of

# Of a patient's name, in the name of the page's file.
MAX_NAME_CHARACTERS = 60
VERDICTS = {
    "detected": "Detected",
    "not_detected": "Not detected",
    "inconclusive": "Inconclusive",
    "untested": "Not tested",
    "failed": "Failed",
    "not_run": "Not run",
}


def write_pages(samples: Sequence[CohortSample], staging: Path) -> None:
    patients = courses(samples)
    files = _file_names([course.patient for course in patients])
    environment = templates_of(__package__)
    environment.filters |= {"change_name": change_name, "nothing_to_show": nothing_to_show}
    environment.filters |= {"lineages": lineages_of, "lineage_title": lineage_title}
    environment.filters |= {"lineage_words": lineage_words, "named_limits": named_limits}
    environment.tests["searched"] = was_searched
    environment.globals |= {
        "style": page_style()
        + resources.files(__package__).joinpath("pages.css").read_text("utf-8"),
        "version": __version__,
        "verdicts": VERDICTS,
        "donor_colour": OTHER_GROUPS["donor"],
        "reports": {
            each.name: f"{quote(os.fsencode(each.member.sample))}/{REPORT}"
            for each in samples
            if each.results and (each.results.folder / REPORT).is_file()
        },
    }

    # A patient's samples stand together, where the first of them stands in the sheet.
    visits = {course.patient: course.visits for course in patients}
    in_order = {
        each.name: each for sample in samples for each in visits.pop(sample.patient, [sample])
    }
    finished = [each for each in in_order.values() if each.results]
    page = environment.get_template("cohort.html").render(
        up="",
        samples=list(in_order.values()),
        finished=finished,
        patients={name: f"{PATIENT_PAGES}/{file}" for name, file in files.items()},
        tally=Counter(v for each in finished for v in set(map(table_verdict, each.changes))),
        grid=change_grid(finished),
        agreement=figures.against_metaphases(finished),
        depth=figures.cells_and_depth(finished),
        messages={kind: _by_message(finished, kind) for kind in ("warnings", "notes")},
    )
    (staging / PAGE).write_text(page, encoding="utf-8")

    for course in patients:
        tracks = tracks_of(course.visits)
        page = environment.get_template("patient.html").render(
            up="../",
            cohort_page=PAGE,
            patient=course.patient,
            samples=course.visits,
            tracks=tracks,
            course=figures.course(course.visits, tracks),
            cell_types=cell_type_rows(course.visits, tracks),
        )
        (staging / PATIENT_PAGES).mkdir(exist_ok=True)
        (staging / PATIENT_PAGES / files[course.patient]).write_text(page, encoding="utf-8")


def _file_names(patients: Sequence[str]) -> dict[str, str]:
    """A patient may be any text. The files' names are plain, and differ in more than case."""
    taken: Counter[str] = Counter()
    names = {}
    for patient in patients:
        stem = (
            re.sub(r"[^A-Za-z0-9-]+", "_", patient)[:MAX_NAME_CHARACTERS].strip("_-") or "patient"
        )
        taken[stem.lower()] += 1
        number = taken[stem.lower()]
        names[patient] = f"{stem}.html" if number == 1 else f"{stem}.{number}.html"
    return names


def _by_message(samples: Sequence[CohortSample], kind: str) -> dict[str, list[CohortSample]]:
    found = defaultdict(list)
    for sample in samples:
        for text in sample.summary[kind]:
            found[text].append(sample)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
