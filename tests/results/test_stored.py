"""Opening a result folder, of today's format and of the earlier ones."""

import json
import re
import shutil
from dataclasses import replace

import anndata
import jsonschema
import pytest
from judged import Call
from simulated import (
    CASES,
    STORED,
    TWO_CLONES,
    VERSION_2,
    VERSION_3,
    called,
    read_tsv,
    run,
    simulated,
)

from partcnv_cli.counts.read import checksum, read_counts
from partcnv_cli.results import CALL_SCHEMA_VERSION
from partcnv_cli.results.result_folders import open_results, summary_schema
from partcnv_cli.simulation.writing import write_matrix

FOLDERS = {1: STORED, 2: VERSION_2, 3: VERSION_3}
every_version = pytest.mark.parametrize("version", FOLDERS)


def test_version_1_has_todays_keys_and_columns():
    old, new = open_results(STORED), open_results(called(*CASES["two_clones"]))
    assert set(old.summary) == set(new.summary)
    assert [(each["parent"], each["verdict"]) for each in old.summary["clones"]] == [
        (None, "detected"),
        ("clone_1", "detected"),
    ]
    for name in ("cells.tsv", "genes.tsv", "cell_types.tsv"):
        assert set(old.table(name)) == set(new.table(name))
    assert old.table("cells.tsv", ["p_found"])["p_found"].isna().all()


def test_the_first_versions_folder_still_opens_whole(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "cohort" / "old")
    summary = json.loads((folder / "summary.json").read_text())
    summary["input"]["name"], summary["parameters"]["normal"] = "Jane_Doe", "John Doe"
    (folder / "summary.json").write_text(json.dumps(summary))
    run("report", folder)
    page = (folder / "report.html").read_text()
    assert "2 clones were detected" in page and "Doe" not in page
    sections = {"answer", "genome", "evidence", "cell-types", "quality"}
    assert sections <= set(re.findall(r'<section id="(.*?)"', page))
    assert page.count("Carriers ÷ other cells") == 2

    run("collect", folder.parent)
    rows = read_tsv(folder.parent / "cohort.tsv")
    assert [(row["aberration"], row["fraction"]) for row in rows] == [
        ("loss_5q13_q33", "0.7036"),
        ("loss_7", "0.3979"),
    ]


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_versions_page_and_cohort_rows_are_whole(version, tmp_path):
    folder = shutil.copytree(FOLDERS[version], tmp_path / "cohort" / "old")
    run("report", folder)
    page = (folder / "report.html").read_text()
    assert "Expression along the genome" in page and page.count("Control regions, with") == 2
    run("collect", folder.parent)
    rows = read_tsv(folder.parent / "cohort.tsv")
    assert [row["verdict"] for row in rows] == ["detected", "found"]
    assert {row["limit_loss_7"] == "NA" for row in rows} == {version == 2}


@every_version
def test_an_older_folder_has_todays_shape_and_an_answer(version):
    old, new = open_results(FOLDERS[version]), open_results(called(*CASES["two_clones"]))
    assert (old.summary["schema_version"], old.summary["normal_limit"]) == (version, 0.1)
    jsonschema.validate(old.summary | {"schema_version": CALL_SCHEMA_VERSION}, summary_schema())
    assert set(old.summary) == set(new.summary)
    for key in ("aberrations", "clones"):
        assert set(old.summary[key][0]) == set(new.summary[key][0])
    names = ["cells.tsv", "genes.tsv", "cell_types.tsv", "report_data/evidence.tsv"]
    for name in names + ["segments.tsv", "detection_limits.tsv"] * (version == 3):
        assert set(old.table(name)) == set(new.table(name))
    answer = old.summary["answer"]
    assert (answer["verdict"], answer["fraction"]) == ("detected", pytest.approx(0.7, abs=0.05))


@every_version
def test_an_older_folder_annotates(version, tmp_path):
    cells = open_results(FOLDERS[version]).table("cells.tsv").set_index("barcode")
    anndata.AnnData(obs=cells[[]]).write_h5ad(tmp_path / "a.h5ad")
    done = run("annotate", tmp_path / "a.h5ad", FOLDERS[version], "--out", tmp_path / "b.h5ad")
    assert ("no copy numbers for" in done.stderr) == (version < 3)
    obs = anndata.read_h5ad(tmp_path / "b.h5ad").obs
    assert obs["partcnv_call"].tolist() == cells["call"].tolist()


@every_version
def test_an_older_folders_clones_are_contrasted(version, tmp_path):
    """Its own counts are gone, so other cells stand under its barcodes."""
    barcodes = open_results(FOLDERS[version]).table("cells.tsv")["barcode"].to_numpy(str)
    matrix = read_counts(simulated(TWO_CLONES))
    counts = matrix.counts[: len(barcodes)]
    write_matrix(replace(matrix, counts=counts, barcodes=barcodes), path := tmp_path / "counts.h5")
    folder = shutil.copytree(FOLDERS[version], tmp_path / "old")
    summary = json.loads((folder / "summary.json").read_text())
    summary["input"]["sha256"] = checksum(path)
    (folder / "summary.json").write_text(json.dumps(summary))
    run("contrast", path, "--calls", folder, "--min-cells", 10, "--out", tmp_path / "out")
    assert "clone_2" in {row["clone"] for row in read_tsv(tmp_path / "out" / "differential.tsv")}


@every_version
def test_an_older_folder_is_followed_and_nothing_is_new_against_it(version):
    sample = simulated("46,XY,del(5)(q13q33)[6]/46,idem,-7,+8[8]/46,XY[6]")
    later = Call(sample, "--earlier", FOLDERS[version])
    listed = [(each["earlier"], each["verdict"]) for each in later.listed.values()]
    assert listed == [(True, "detected")] * 2
    assert later.detected["gain_8"]["in_earlier"] == "untested"
    assert not any(each["new"] for each in (later.detected | later.clones).values())
    assert "nothing is marked new" in " ".join(later.summary["notes"])
    forecast = json.loads(run("power", sample, "--earlier", FOLDERS[version], "--json").stdout)
    assert [each["id"] for each in forecast["aberrations"]] == list(later.listed)


@every_version
def test_an_older_folder_has_no_profiles_to_give_and_says_so(version, tmp_path):
    said = run("profiles", FOLDERS[version], "--out", tmp_path / "lab.tsv.gz", status=1).stderr
    assert "again" in said


def test_what_version_3_marked_new_was_never_tested(tmp_path):
    folder = shutil.copytree(VERSION_3, tmp_path / "old")
    summary = json.loads((folder / "summary.json").read_text())
    summary["parameters"]["earlier"] = "a folder"
    summary["found"][0]["new"] = summary["clones"][1]["new"] = True
    (folder / "summary.json").write_text(json.dumps(summary))
    summary = open_results(folder).summary
    assert (summary["found"][0]["in_earlier"], summary["found"][0]["new"]) == ("untested", False)
    assert not summary["clones"][1]["new"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("summary.json", lambda text: text[:100], "damaged"),
        ("summary.json", lambda text: text.replace('"qc"', '"cq"'), "damaged"),
        (
            "summary.json",
            lambda text: text.replace('_version": 1', '_version": 99'),
            "later version",
        ),
        ("genes.tsv", lambda text: text.replace("\t", ","), "genes.tsv is damaged"),
        ("report_data/heat_map.tsv", lambda text: text[:3000], "damaged"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, damage, message):
    folder = shutil.copytree(STORED, tmp_path / "old")
    (folder / name).write_text(damage((folder / name).read_text()))
    assert message in run("report", folder, status=1).stderr
    assert not (folder / "report.html").exists()
