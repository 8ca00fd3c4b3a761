"""`partcnv profiles`, and a call that is held against its file."""

import gzip
import json
import re
import shlex
import shutil
from dataclasses import replace
from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest
from simulated import MATRIX, NORMAL, STORED, VERSION_2, new_folder, run, simulated
from support import ROOT

import partcnv
from partcnv_cli.analysis import analyse
from partcnv_cli.cohort.reference import MOST_GROUPS, cohort_profiles
from partcnv_cli.counts.cohort_profiles import of_other_patients, read_cohort_profiles
from partcnv_cli.counts.fingerprints import fingerprint
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.profile_tables import shipped_profiles
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.profiles import Fingerprint, Profiles
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.results.lineage_pools import pool_lineages, read_pools

ALL_LOST = "45,XX,-7[20]"
# Half of the patients have -7. Jones has two samples, which only the sheet's column links.
SAMPLES = {
    "smith_d0": ("Smith", ALL_LOST),
    "jones_d0": ("Jones", ALL_LOST),
    "jones_d30": ("Jones", NORMAL),
    "brown_d0": ("Brown", NORMAL),
    "green_d0": ("Green", NORMAL),
}
LEFT_OUT = "own cells are among those"


def matrix(name):
    karyotype = SAMPLES[name][1] if name in SAMPLES else NORMAL
    return simulated(karyotype, 200, "--seed", [*SAMPLES, "later"].index(name) + 1) / MATRIX


def recipe(folder, page):
    block = re.search(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    for line in block.splitlines():
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            run(*shlex.split(line)[1:])


@cache
def cohort():
    """The manual's recipe, in a folder with samples.tsv, first/, lab.tsv.gz and second/."""
    folder = new_folder()
    rows = (f"{name}\t{matrix(name)}\t{patient}\tno\n" for name, (patient, _) in SAMPLES.items())
    (folder / "samples.tsv").write_text("sample\tcounts\tpatient\tfollow\n" + "".join(rows))
    shutil.copy(matrix("smith_d0"), folder / "counts.h5")
    recipe(folder, "docs/profiles.md")
    return folder


def prepared(name):
    counts = read_counts(matrix(name))
    return prepare(counts, limits=QcLimits()).sample, counts.barcodes


def groups_left_out(*fingerprints):
    lab = read_cohort_profiles(cohort() / "lab.tsv.gz")
    [kept], _ = of_other_patients(lab, fingerprints)
    columns = {each.tobytes() for each in kept.per_million.T}
    pairs = zip(lab.columns, lab.profiles.per_million.T, strict=True)
    return {group for (group, _), each in pairs if each.tobytes() not in columns}


def level_of_7(profiles):
    """(columns,) the mean log level of its well expressed genes, less that of the others."""
    table, shipped = shipped_genes(), shipped_profiles()
    level = pd.Series(np.nan_to_num(shipped.per_million).mean(axis=1), shipped.gene_ids)
    logs = np.log(pd.DataFrame(profiles.per_million, profiles.gene_ids) + 3)
    logs = logs.reindex(level.index[level > 50]).dropna()
    on_7 = table.chromosome[[table.row_of[name] for name in logs.index]] == "chr7"
    return (logs[on_7].mean() - logs[~on_7].mean()).to_numpy()


def detected_on_7(summary):
    changes = (each for each in summary["found"] if each["region"]["chromosome"] == "chr7")
    return [each["change"] for each in changes if each["verdict"] == "detected"]


def test_a_cohort_in_which_half_have_lost_7_neither_hides_nor_invents_a_change():
    summary = json.loads((cohort() / "second/summary.json").read_text())
    assert detected_on_7(summary) == ["loss"]
    assert LEFT_OUT in " ".join(summary["notes"])
    normal = partcnv.call(matrix("brown_d0"), profiles=cohort() / "lab.tsv.gz", progress=False)
    assert detected_on_7(normal.summary) == []


def test_the_copies_are_divided_out():
    lost, normal = (read_pools(cohort() / "first" / name) for name in ("smith_d0", "brown_d0"))
    assert np.isfinite(lost.profiles.per_million).mean() > 0.99
    assert level_of_7(lost.profiles).mean() == pytest.approx(
        level_of_7(normal.profiles).mean(), abs=0.1
    )


def test_an_inconclusive_or_missed_change_stays_out_of_the_profiles():
    sample, barcodes = prepared("smith_d0")
    side = SideInformation([shipped_profiles()])
    analysis = analyse(sample, make_hypothesis(ALL_LOST), side)
    usual = level_of_7(read_pools(cohort() / "first/brown_d0").profiles).mean()

    def pools(*changes):
        fit = replace(analysis.fit, aberrations=changes, segments=())
        return pool_lineages(replace(analysis, fit=fit), [fingerprint(sample, barcodes)])

    [change], missed = analysis.fit.aberrations, pools()
    assert level_of_7(missed.profiles).mean() < usual - 0.4
    lab, _ = cohort_profiles([(missed, "")], shipped_profiles())
    assert level_of_7(lab.profiles).mean() == pytest.approx(usual, abs=0.1)
    # Without segments, a detected change is like one that only some of a composite's cells have.
    for each in (replace(change, verdict="inconclusive"), change):
        logs = pools(each).profiles.logged(sample.genes)
        assert np.isnan(logs[sample.genes.inside(change.refined_region)]).all()
        assert np.isfinite(logs[sample.genes.chromosome == "chr8"]).all()


def test_each_patient_is_one_group_at_every_time_point():
    groups = {name: groups_left_out(fingerprint(*prepared(name), whole=True)) for name in SAMPLES}
    assert groups["jones_d0"] == groups["jones_d30"]
    assert sorted(map(list, {frozenset(each) for each in groups.values()})) == [[1], [2], [3], [4]]
    assert groups_left_out(fingerprint(*prepared("later"), whole=True)) == set()


@pytest.mark.parametrize("form", ["renamed", "counted_again"])
def test_a_part_of_the_cells_is_known_in_another_form(form):
    counts = read_counts(matrix("green_d0"))
    genes = pd.DataFrame(index=counts.symbols.astype(str))
    cells = anndata.AnnData(counts.counts, pd.DataFrame(index=counts.barcodes), genes)
    cells = cells[::5, ::-1].copy()
    if form == "renamed":
        cells.obs_names = [f"cell{number}" for number in range(cells.n_obs)]
    else:
        cells.obs_names = "lane1_" + cells.obs_names
        cells.X.data = np.random.default_rng(0).binomial(cells.X.data.astype(int), 0.7)
    result = partcnv.call(cells, profiles=cohort() / "lab.tsv.gz", progress=False)
    assert LEFT_OUT in " ".join(result.summary["notes"])


def test_a_later_sample_is_not_held_against_the_earlier_one_and_hands_it_on(tmp_path):
    options = "--earlier", cohort() / "first/green_d0", "--profiles", cohort() / "lab.tsv.gz"
    run("call", matrix("later"), *options, "--out", tmp_path / "later")
    assert LEFT_OUT in (tmp_path / "later/summary.json").read_text()
    assert len(groups_left_out(*read_pools(tmp_path / "later").fingerprints)) == 1
    patients = partcnv.profiles([cohort() / "first", tmp_path / "later"], tmp_path / "all.tsv")
    assert patients == 4


def test_the_file_names_nobody():
    text = gzip.decompress((cohort() / "lab.tsv.gz").read_bytes()).decode()
    assert not re.search(
        "smith|jones|brown|green|[ACGT]{12}", text.replace("a", "."), re.IGNORECASE
    )
    table = pd.read_csv(cohort() / "lab.tsv.gz", sep="\t", comment="#", index_col="gene_id")
    assert table.loc[shipped_genes().id[shipped_genes().row_of["XIST"]]].isna().all()


def test_a_large_cohort_shares_groups_and_a_plates_barcodes_tell_nobody_apart():
    pools = read_pools(cohort() / "first/brown_d0")
    one = Profiles(pools.profiles.gene_ids, pools.profiles.per_million[:, :1])
    own = [Fingerprint(frozenset(range(n, 999, 50)), frozenset(range(96))) for n in range(20)]
    samples = [(replace(pools, profiles=one, lineages=("b",), fingerprints=(f,)), "") for f in own]
    lab, patients = cohort_profiles(samples, shipped_profiles())
    assert (patients, len(lab.columns)) == (20, MOST_GROUPS)
    assert of_other_patients(lab, own[:1])[0][0].per_million.shape[1] == MOST_GROUPS - 1


def test_older_results_are_said_to_lack_the_pools(tmp_path):
    done = run("profiles", STORED, VERSION_2, "--out", tmp_path / "lab.tsv", status=1)
    assert "keep no pooled counts (call them again): version_1, version_2" in done.stderr
    assert not list(tmp_path.iterdir())
    done = run("profiles", STORED, cohort() / "first/brown_d0", "--out", tmp_path / "lab.tsv")
    assert "version_1" in done.stderr
    assert "from 1 patient." in done.stderr
    with pytest.warns(partcnv.ResultWarning, match="no other patient's cells"):
        partcnv.call(matrix("brown_d0"), profiles=tmp_path / "lab.tsv", progress=False)


@pytest.mark.parametrize("dropped", ["#", "# cells", "# end"])
def test_an_edited_file_is_refused(tmp_path, dropped):
    lines = gzip.decompress((cohort() / "lab.tsv.gz").read_bytes()).decode().splitlines()
    (tmp_path / "lab.tsv").write_text("\n".join(e for e in lines if not e.startswith(dropped)))
    options = "--profiles", tmp_path / "lab.tsv", "--out", tmp_path / "out"
    assert "was edited or cut short" in run("call", matrix("smith_d0"), *options, status=1).stderr


def test_the_recipe_for_dna(tmp_path):
    shutil.copy(matrix("smith_d0"), tmp_path / "counts.h5")
    (tmp_path / "tumour.cns").write_text("chromosome\tstart\tend\tlog2\nchr7\t0\t159138663\t-0.9\n")
    recipe(tmp_path, "docs/dna.md")
    [change] = json.loads((tmp_path / "calls/summary.json").read_text())["aberrations"]
    assert (change["id"], change["verdict"]) == ("loss_7", "detected")
    power = run("power", tmp_path / "counts.h5", "--dna", tmp_path / "tumour.cns", "--json")
    assert [each["id"] for each in json.loads(power.stdout)["aberrations"]] == ["loss_7"]
    (tmp_path / "sheet.csv").write_text("sample,counts,DNA,DNA sample\na,counts.h5,tumour.cns,P1\n")
    assert "names no samples" in run("batch", tmp_path / "sheet.csv", "--check", status=1).stderr
