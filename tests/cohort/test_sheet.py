"""Reading and checking a sample sheet, which needs no real counts."""

import openpyxl
import pytest
from counts.forms import run
from simulated import read_tsv
from support import partcnv

from partcnv_cli.cohort.plan import jobs_of
from partcnv_cli.cohort.sheet import read_sheet
from partcnv_cli.data.options import CallOptions, Direction, Method
from partcnv_cli.errors import InputError

KARYOTYPE = "45,XX,-7[10]/46,XX[10]"


@pytest.fixture
def jobs(tmp_path):
    (tmp_path / "a.h5").write_bytes(b"x" * 1000)
    (tmp_path / "types.tsv").touch()

    def read(text, method=Method.ADJUSTED):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        sheet = read_sheet(tmp_path / "sheet.csv")
        return jobs_of(sheet, sheet.rows, method, {})

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"sample\tcounts\tkaryotype\ttimepoint\tmax_mito\n007\ta.h5\t{KARYOTYPE}\t01\t0.15\n",
        f'\ufeffSample,Counts,Karyotype,Time point,max-mito\r\n007,a.h5,"{KARYOTYPE}",01,15%\r\n',
        f"My study;;;;\n\nkaryotype;sample;counts;timepoint;Max mito;age\n"
        f"{KARYOTYPE};007 ;./a.h5;01;0,15;71\n;;;;;\n# gone;x;y\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(jobs, tmp_path, text):
    (job,) = jobs(text)
    assert (job.row.task, job.row.sample, job.row.timepoint) == (1, "007", "01")
    assert job.options == CallOptions(counts=tmp_path / "a.h5", karyotype=KARYOTYPE, max_mito=0.15)


def test_columns_give_each_sample_its_options(jobs, tmp_path):
    regions, plain = jobs(
        "sample,counts,karyotype,region,change,fraction,method,cell types,doublets,min_genes\n"
        "a,a.h5,NA,5q; chr8,Loss;gain,0.2;30%,Adjusted,types.tsv,TRUE,100.0\n"
        'b,a.h5,"47,XY,+8",,,,,NA,no,\n',
        Method.PARTCNVH,
    )
    assert regions.options == CallOptions(
        counts=tmp_path / "a.h5",
        region=("5q", "chr8"),
        change=(Direction.LOSS, Direction.GAIN),
        fraction=(0.2, 0.3),
        cell_types=tmp_path / "types.tsv",
        doublets=True,
        min_genes=100,
    )
    assert plain.options == CallOptions(
        counts=tmp_path / "a.h5", karyotype="47,XY,+8", method=Method.PARTCNVH
    )


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("max_mito", "20", "max_mito: 20 is not from 0 to 1"),
        ("max_mito", "nan%", "not from 0 to 1"),
        ("min_genes", "1.000", "not a whole number"),
        ("method", "best", "Write one of adjusted, partcnv, partcnvh"),
        ("doublets", "perhaps", "neither yes nor no"),
        ("batch", "run/3", "run/3 does not exist.*rename it"),
        ("region", "5q", "one change for each region"),
        ("fraction", "0.5", "a fraction for each"),
        ("earlier", "P9_d0", "P9_d0 does not exist"),
        ("min_gene", "100", "looks like min_genes"),
        ("karyotype-file", "k.txt", "Put the text itself under karyotype"),
        ("normalisation", "sc2p", "looks like normalization"),
    ],
)
def test_a_wrong_option_is_named(jobs, column, value, message):
    with pytest.raises(InputError, match=message):
        jobs(f"sample\tcounts\tkaryotype\t{column}\na\ta.h5\t{KARYOTYPE}\t{value}\n")


@pytest.mark.parametrize(
    "name",
    [
        "..",
        "../up",
        "/abs",
        "a/b",
        "a\\b",
        ".hidden",
        "-x",
        "{a}",
        "Cohort.tsv",
        "set_aside_1",
        "",
        "é" * 101,
    ],
)
def test_a_name_must_be_one_plain_folder(jobs, name):
    with pytest.raises(InputError, match="line 2"):
        jobs(f"counts\tsample\tkaryotype\na.h5\t{name}\t{KARYOTYPE}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,counts,karyotype\n", "lists no sample"),
        ("sample;counts;ISCN\na;a.h5;47,XY,+8\n", "no column karyotype. If ISCN is that"),
        ("sample;counts;karyotype;method\na;a.h5;;partcnv\n", "need a karyotype"),
        ("sample,counts,karyotype\na,a.h5,47,XY,+8\n", "quotation marks"),
        (
            "sample,counts,karyotype,patient,timepoint\na,a.h5,47,XY,+8\n",
            "cannot read the karyotype",
        ),
        ("sample;counts;karyotype\nP1;a.h5;46,XX\np1;a.h5;46,XX\n", "line 2 has this name too"),
    ],
)
def test_a_wrong_sheet_is_refused(jobs, text, message):
    with pytest.raises(InputError, match=message):
        jobs(text)


def test_every_wrong_row_is_named_before_anything_runs(tmp_path):
    (tmp_path / "a.h5").touch()
    sheet = tmp_path / "sheet.tsv"
    sheet.write_text(
        f"sample\tcounts\tkaryotype\ngood\ta.h5\t{KARYOTYPE}\n"
        f"lost\tb.h5\t{KARYOTYPE}\ntypo\ta.h5\t46,XX,del(5)(q99)\n"
    )
    status, message = run("batch", sheet, "--out", tmp_path / "out")
    assert status == 1
    assert "line 3 (lost): counts:" in message
    assert "line 4 (typo): cannot read the karyotype" in message
    assert not (tmp_path / "out").exists()


def test_check_lists_the_tasks_with_memory_that_follows_the_input(tmp_path):
    for name, size in (("small", 10**6), ("large", 10**9)):
        with (tmp_path / f"{name}.h5").open("wb") as file:
            file.truncate(size)
    sheet = tmp_path / "sheet.tsv"
    sheet.write_text("sample\tcounts\tkaryotype\tage\na\tsmall.h5\t46,XX\nb\tlarge.h5\t46,XX\n")
    done = partcnv("batch", sheet, "--check")
    header, small, large = (line.split("\t") for line in done.stdout.splitlines())
    assert header[:3] == ["task", "sample", "memory_mb"]
    assert (small[:2], large[:2]) == (["1", "a"], ["2", "b"])
    assert small[3][0] == large[3][0] == "s"
    assert int(large[2]) > int(small[2]) + 2_000
    assert "stay private: age" in done.stderr


def test_a_row_needs_no_karyotype(jobs):
    (bare,) = jobs("sample;counts\na;a.h5\n")
    empty, unknown = jobs("sample;counts;karyotype;batch\na;a.h5;;None\nb;a.h5;n/a;NA\n")
    assert bare.options.karyotype is empty.options.karyotype is unknown.options.karyotype is None
    assert (empty.options.batch, unknown.options.batch) == ("none", None)


def test_a_sheets_own_columns_stay_private_unless_they_are_named(tmp_path):
    (tmp_path / "a.h5").write_text("not a matrix")
    book, sheet, out = openpyxl.Workbook(), tmp_path / "sheet.xlsx", tmp_path / "out"
    book.active.append(["sample", "counts", "Patient's name", "Med Rec #", "Age, years", "Arm"])
    book.active.append(["S1", "a.h5", "ZZname", "ZZnumber", "ZZage", "ZZarm"])
    book.active.column_dimensions["D"].hidden = True
    book.save(sheet)

    def shared(*arguments):
        run(*arguments)
        text = "".join(path.read_text() for path in out.rglob("*") if path.is_file())
        assert "S1" in text
        return [each for each in ("name", "number", "age", "arm") if f"ZZ{each}" in text]

    batch, collect = ("batch", sheet, "--out", out), ("collect", out, "--sheet", sheet)
    assert shared(*batch) == []
    assert shared(*batch, "--columns", "ARM, age years,patient") == ["age", "arm"]
    assert read_tsv(out / "cohort.tsv")[0]["Age, years"] == "ZZage"
    assert "ZZarm" in (out / "cohort.html").read_text()
    assert shared(*collect) == ["age", "arm"]
    assert shared(*collect, "--columns", "arm") == ["arm"]
    assert shared(*batch) == []
    for name in ("ward", "counts"):
        status, said = run(*batch, "--columns", name)
        assert status == 1 and f"names {name}, which is none of your own" in said
    assert run("collect", out, "--columns", "arm")[0] == 2


def test_a_hidden_column_that_would_be_shown_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["sample", "counts", "MRN", "Patient"])
    book.active.append(["S1", "a.h5", "1", "Jane Doe"])
    book.active.column_dimensions.group("C", "D", hidden=True)
    book.save(tmp_path / "sheet.xlsx")
    status, said = run("batch", tmp_path / "sheet.xlsx", "--check")
    assert status == 1 and "hides its column patient" in said


@pytest.mark.parametrize("row", ["P1,a,a.h5,#REF!", "#VALUE!,a,a.h5,"])
def test_a_formula_that_failed_is_not_an_empty_cell_or_a_remark(jobs, row):
    with pytest.raises(InputError, match=r"line 2 .* from a formula that failed"):
        jobs(f"patient,sample,counts,karyotype\n{row}\n")


def test_a_hash_numbers_a_patient_and_a_skipped_row_is_named(tmp_path):
    def read(text):
        (tmp_path / "sheet.csv").write_text(text)
        sheet = read_sheet(tmp_path / "sheet.csv")
        return [(row.patient, row.sample) for row in sheet.rows], sheet.notes

    assert read("patient,sample,counts\n#2,A,a\n# 3,B,b\n#P4,C,c\n# a remark\n#1 is late\n") == (
        [("#2", "A")],
        ("skipped, as they begin with #: line 3 (# 3), line 4 (#P4).",),
    )
    rows, (note,) = read("sample,counts\nA,a\n#2,b\n")
    assert rows == [("", "A")] and "line 3 (#2)" in note
