"""Following a patient: the order of the samples, and how a change reaches the later ones."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from counts.forms import run
from simulated import LOSS_7, MATRIX, read_tsv, simulated
from support import partcnv

from partcnv_cli.cohort.patients import Defaults, earlier_samples
from partcnv_cli.cohort.plan import jobs_of, stamps
from partcnv_cli.cohort.sheet import read_sheet
from partcnv_cli.data.options import Method
from partcnv_cli.errors import InputError

# Out of order, and with a karyotype at diagnosis alone.
COURSE = f"""sample\tcounts\tkaryotype\tpatient\ttimepoint
relapse\trelapse.h5\t\tP1\tday 300
diagnosis\tdiagnosis.h5\t{LOSS_7}\tP1\tday 0
remission\tremission.h5\t\tP1\tday 90
"""


@pytest.fixture
def links(tmp_path):
    def read(*rows, header="patient;timepoint", **defaults):
        lines = [f"{name};x;{row}" for name, row in zip("abcdef", rows, strict=False)]
        (tmp_path / "sheet.csv").write_text("\n".join([f"sample;counts;{header}", *lines]))
        return earlier_samples(read_sheet(tmp_path / "sheet.csv"), Defaults(**defaults))

    return read


@pytest.mark.parametrize(
    ("timepoints", "order"),
    [
        (("100", "9", "-7"), "cba"),
        (("1,5", "0.5", "1,000"), "bac"),
        (("d100", "D0", "d 30"), "bca"),
        (("visit-2", "visit-10", "visit-1"), "cab"),
        (("12 months", "1 month", "3 months"), "bca"),
        (("2024-03-01", "2023-12-31", "2024-03-01 08:30:00"), "bac"),
        (("01.03.2024", "31.12.2023", "02.01.2024"), "bca"),
        (("03/01/24", "12/31/23", "01/02/24"), "bca"),
        (("1-Mar-2024", "Dec 31, 2023", "2 January 2024"), "bca"),
        (("01/01/2025", "02/03/2023", "04/05/2024"), "bca"),
        (("03.2024", "11.2023", "1.2024"), "bca"),
        (("0", "0", "-1"), "cab"),
        (("day 90", "D0", "D+30"), "bca"),
        (("1 year", "6 months", "6 weeks"), "cba"),
        (("M3", "wk 2", "0"), "cba"),
        (("1y 6m", "one year", "48h"), "cba"),
        (("day_7", "D-7", "Day −14"), "cba"),
        (("C2D1", "cycle 1 day 15", "C1D8"), "cba"),
        (("FU 3m", "d30 BM", "day 0 blood"), "cba"),
        (("day\xa090", "6  weeks", "D\u202f0"), "cba"),
        (("T10", "T2", "t 0"), "cba"),
        (("second relapse", "relapse 3", "1st relapse"), "cab"),
        (("3 months post HSCT", "7 days before HSCT", "14 days pre-HSCT"), "cba"),
        (("relapse (day 300)", "remission, 3 months", "diagnosis d0"), "cba"),
        (("diagnosis", "remission", "relapse"), "abc"),
        (("diagnosis", "relapse", "remission"), "abc"),
        (("day -7", "baseline", "day 30"), "abc"),
        (("relapse", "pre-transplant", "post-transplant"), "abc"),
        (("induction day 14", "consolidation day 1", ""), "abc"),
        (("day 100 post HSCT", "day 7 post DLI", "2024-01-05"), "abc"),
    ],
)
def test_times_and_dates_give_the_order_and_otherwise_the_sheet(links, timepoints, order):
    first, second, third = order
    assert links(*(f"P1;{when}" for when in timepoints)) == {second: first, third: second}


@pytest.mark.parametrize(
    "timepoints",
    [
        ("relapse", "diagnosis"),
        ("day 30", "Baseline"),
        ("diagnosis", "90", "30"),
        ("1 year", "relapse", "6 months"),
        ("30", "", "0"),
        ("post-transplant", "pre-transplant"),
        ("post treatment", "pre-treatment"),
        ("2024-03-01", "relapse", "2023-03-01"),
    ],
)
def test_a_sheet_that_its_time_points_contradict_is_refused(links, timepoints):
    rows = [f"P1;{when}" for when in timepoints]
    with pytest.raises(InputError, match=f"timepoint {timepoints[-1]} stands after"):
        links(*rows)
    assert links(*rows, follow=False) == {}


def test_the_order_is_always_printed(tmp_path):
    rows = ["a,P1,day 90", "b,P1,D0", "c,P2,marrow", "d,P2,", "e,P3,"]
    lines = ["counts,sample,patient,timepoint", *(f"sheet.csv,{row}" for row in rows)]
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    assert partcnv("batch", tmp_path / "sheet.csv", "--check").stderr.splitlines() == [
        "note: the order of P1's samples, by timepoint: b (D0), a (day 90).",
        "note: the order of P2's samples, as in the sheet: c (marrow), d.",
    ]


def test_dates_that_could_be_in_either_order_are_refused_unless_another_tells(links):
    rows = ("P1;01/02/2024", "P1;02/01/2024")
    with pytest.raises(InputError, match=r"line 3 \(b\).*2024-01-31"):
        links(*rows)
    assert links(*rows, "P2;25/01/2024") == {"a": "b"}
    assert links(*rows, "P2;01/25/2024") == {"b": "a"}
    assert links(*rows, follow=False) == {}


def test_who_follows_whom(links):
    assert links("P1;", "P2;", "P1;", "NA;", "NA;", ";") == {"c": "a"}
    assert links("UPN 1;", "upn  1;") == {"b": "a"}
    assert links("P1;", "P1;", follow=False) == links("P1;", "P1;", method=Method.PARTCNV) == {}
    assert links("P1;", "P1;no", "P1;Yes", header="patient;follow") == {"c": "b"}
    assert links("P1;", "P1;partCNVH", "P1;", header="patient;method") == {"c": "a"}
    assert links("P1;", "P1;", "P1;a", header="patient;earlier") == {"b": "a", "c": "a"}
    with pytest.raises(InputError, match="leads back"):
        links("P1;b", "P1;", header="patient;earlier")
    with pytest.raises(InputError, match="follow: monthly is neither"):
        links("P1;monthly", header="patient;follow")


@pytest.fixture
def study(tmp_path):
    for name, truth in (("diagnosis", LOSS_7), ("remission", "46,XX[20]"), ("relapse", LOSS_7)):
        shutil.copy(simulated(truth) / MATRIX, tmp_path / f"{name}.h5")
    (tmp_path / "sheet.tsv").write_text(COURSE)
    return tmp_path


def test_a_stamp_changes_with_the_earlier_samples_alone(study):
    def stamped():
        sheet = read_sheet(study / "sheet.tsv")
        links = earlier_samples(sheet, Defaults())
        return stamps(jobs_of(sheet, sheet.rows, Method.ADJUSTED, links))

    before = stamped()
    (study / "remission.h5").write_text("another")
    assert [name for name in before if stamped()[name] != before[name]] == ["remission", "relapse"]


def test_tasks_that_start_together_follow_a_patient_and_every_change_reaches_the_later(study):
    batch, out = ("batch", study / "sheet.tsv", "--out", study / "out"), study / "out"

    def table(*options):
        assert run("collect", out, *options)[0] == 0
        return {row["sample"]: row for row in read_tsv(out / "cohort.tsv")}

    def verdicts(*options):
        rows = table(*options)
        return [rows[name]["verdict"] for name in ("diagnosis", "remission", "relapse")]

    with ThreadPoolExecutor(3) as pool:
        tasks = pool.map(lambda task: partcnv(*batch, "--task", task), "123")
    assert [task.returncode for task in tasks] == [0, 0, 0]
    assert verdicts() == ["detected", "not_detected", "detected"]
    summary = json.loads((out / "relapse/summary.json").read_text())
    assert summary["parameters"]["earlier"] == "remission"
    course = [(row["sample"], row["clone"]) for row in read_tsv(out / "cohort_clones.tsv")]
    assert course == [(name, "clone_1") for name in ("diagnosis", "remission", "relapse")]
    assert partcnv(*batch).stderr.count("unchanged") == 3

    (study / "moved.tsv").write_text(COURSE.replace("day 300", "day 30"))
    assert verdicts("--sheet", study / "moved.tsv") == ["detected", "not_run", "not_run"]

    (study / "sheet.tsv").write_text(COURSE.replace("-7[10]", "-7[12]"))
    partcnv(*batch, "--sample", "diagnosis")
    assert verdicts() == ["detected", "not_run", "not_run"]

    (study / "diagnosis.h5").write_text("not a matrix")
    said = partcnv(*batch, "--jobs", 2, status=1).stderr
    assert "relapse failed: It follows remission" in said
    assert {row["verdict"] for row in read_tsv(out / "cohort.tsv")} == {"failed"}
