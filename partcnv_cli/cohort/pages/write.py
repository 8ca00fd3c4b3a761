"""Fill the pages' templates, and link the pages to each other and to the samples' reports."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from partcnv_cli.cohort import GENOMES, PAGE, PATIENT_PAGES
from partcnv_cli.cohort.members import CohortSample
from partcnv_cli.cohort.pages import figures
from partcnv_cli.cohort.pages.grid import change_grid
from partcnv_cli.cohort.pages.traced import cell_type_rows, tracks_of, trends
from partcnv_cli.cohort.patients import courses
from partcnv_cli.report import REPORT
from partcnv_cli.report.svg import page_style
from partcnv_cli.report.templates import templates_of

# Of a patient's name, in the name of the page's file.
MAX_NAME_CHARACTERS = 60


def write_pages(samples: Sequence[CohortSample], staging: Path) -> None:
    patients = courses(samples)
    files = _file_names([course.patient for course in patients])
    environment = templates_of(__package__)
    own_style = resources.files(__package__).joinpath("pages.css").read_text("utf-8")
    environment.globals["style"] = page_style() + own_style
    environment.globals["reports"] = {
        each.name: f"{quote(os.fsencode(each.member.sample))}/{REPORT}"
        for each in samples
        if each.results and (each.results.folder / REPORT).is_file()
    }

    # A patient's samples stand together, where the first of them stands in the sheet.
    visits = {course.patient: course.visits for course in patients}
    in_order = {
        each.name: each for sample in samples for each in visits.pop(sample.patient, [sample])
    }
    finished = [each for each in in_order.values() if each.results]
    genomes = figures.genomes(finished)
    (staging / GENOMES).write_text(genomes.file(), encoding="utf-8")
    page = environment.get_template("cohort.html").render(
        name=f"Cohort of {len(samples):,} sample{'s' * (len(samples) != 1)}",
        up="",
        samples=list(in_order.values()),
        finished=finished,
        patients={name: f"{PATIENT_PAGES}/{file}" for name, file in files.items()},
        tally=Counter(each.summary["answer"]["verdict"] for each in finished),
        grid=change_grid(finished),
        genomes=genomes,
        warnings=_by_message(finished),
    )
    (staging / PAGE).write_text(page, encoding="utf-8")

    for course in patients:
        tracks = tracks_of(course.visits)
        page = environment.get_template("patient.html").render(
            up="../",
            cohort_page=PAGE,
            name=f"Patient {course.patient}",
            samples=course.visits,
            tracks=tracks,
            trends=trends(course.visits, tracks),
            course=figures.course(course.visits, tracks),
            genomes=figures.genomes([each for each in course.visits if each.results]),
            cell_types=cell_type_rows(course.visits, tracks),
        )
        (staging / PATIENT_PAGES).mkdir(exist_ok=True)
        (staging / PATIENT_PAGES / files[course.patient]).write_text(page, encoding="utf-8")


def _file_names(patients: Sequence[str]) -> dict[str, str]:
    """A patient may be any text. The files' names are plain, and differ in more than case."""
    taken: Counter[str] = Counter()
    names = {}
    for patient in patients:
        plain = re.sub(r"[^A-Za-z0-9-]+", "_", patient)
        stem = plain[:MAX_NAME_CHARACTERS].strip("_-") or "patient"
        taken[stem.lower()] += 1
        number = taken[stem.lower()]
        names[patient] = f"{stem}.html" if number == 1 else f"{stem}.{number}.html"
    return names


def _by_message(samples: Sequence[CohortSample]) -> dict[str, list[CohortSample]]:
    found = defaultdict(list)
    for sample in samples:
        differences = [each["text"] for each in sample.summary["contradictions"]]
        for text in differences + sample.summary["warnings"]:
            found[text].append(sample)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
