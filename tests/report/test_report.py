"""What the report says for each kind of result."""

import base64
import html
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from cohort.made_up import change, summary_of
from scipy.spatial import KDTree
from simulated import CASES, LOSS_7, STORED, TWO_CLONES, called, read_tsv, run, simulated

from partcnv_cli.report import render_report
from partcnv_cli.report.cell_groups import in_order
from partcnv_cli.report.cell_map import lay_out
from partcnv_cli.report.colours import CLONES, heat_colour
from partcnv_cli.results.methods import methods_paragraph
from partcnv_cli.results.region_shares import unseen_limits
from partcnv_cli.results.report_data import CELL_STATE, HEAT_MAP
from partcnv_cli.results.result_folders import open_results
from partcnv_cli.results.wording import percent, plain

FIGURES = ["limits", "genome", "cell-types", "evidence"]


def words(page):
    body = re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(body).split())


def sections(page):
    return re.findall(r'<section id="(.*?)"', page)[1:-2]


@pytest.mark.parametrize(
    ("case", "said", "unsaid", "figures"),
    [
        ("detected", r"clone with −7 was detected, in \d+% .* 10 of 20", "−7*", FIGURES),
        (
            "absent",
            r"looked for \(\+8\) was not detected.*Clone A −7\*.*Clone 1 \+8 Not detected limit .*"
            r"group intermediate.*group poor. A lead.*Try FISH: −7 \(D7Z1\)",
            "Found",
            FIGURES,
        ),
        (
            "two_clones",
            r"2 clones were.* [67]\d% with its subclones.*Clone 2 Clone 1 plus −7",
            "Donor",
            FIGURES,
        ),
        ("published", "assumed, not tested.*probability of carrying", "was detected", FIGURES[1:]),
        ("region", "Regions given chr7:1,000,000-150,000,000 .* −7p", "Unconfirmed", FIGURES),
        ("no_genes", r"\+13p13 Inconclusive", "Not detected", None),
        ("unfitted", "Inconclusive.*No gene.*not a negative", "divides", ["genome", "evidence"]),
        ("balanced", r"−7 was detected.*Cannot be seen .*t\(15;17\)", "Metaphases", None),
        ("donor", r"Donor [34]\d% of the cells .* are the donor's", "not detected", FIGURES),
        ("complex", r"complex, monosomal.*Not detected .*\+8.*\+mar", "Clone A", FIGURES),
    ],
)
def test_each_kind_of_result_is_told_plainly(case, said, unsaid, figures):
    page = render_report(called(*CASES[case]))
    text = words(page)
    assert re.search(said, text)
    assert unsaid not in text
    assert "not validated for diagnosis" in text
    assert figures is None or sections(page) == figures
    assert not re.search(
        r"\b(nan|inf)\b|None(?! [A-Z]| of)",
        re.sub(r"<style>.*</style>|base64,[^>]*", "", page, flags=re.S).replace(">None<", ""),
    )
    assert not re.search("decoy|Bayes| --[a-z]", words(page.partition('id="methods"')[0]))
    assert re.findall('href="#(.*?)"', page) == re.findall('<section id="(.*?)"', page)[1:]
    assert "genome" in sections(page)
    for figure in re.findall(r"<figure>(.*?</svg>).*?base64,(.*?)\"", page, flags=re.DOTALL):
        shown, saved = map(ElementTree.fromstring, (figure[0], base64.b64decode(figure[1])))
        assert saved[0].text == shown.get("aria-label")
        assert [part.attrib for part in saved[2:]] == [part.attrib for part in shown]


def answer(page):
    return words(page.partition('id="answer">')[2].partition("</section>")[0])


def test_without_a_karyotype_the_found_clones_are_the_answer():
    page = render_report(called(TWO_CLONES))
    assert re.match(r"2 clones were detected, in \d+% of the cells.*\(EGR1\)", answer(page))
    assert "Metaphases" not in answer(page) and "by karyotype" not in answer(page)
    assert "Suggested karyotype 4" in words(page) and "Suggested" not in answer(page)


def test_with_nothing_found_the_genome_is_drawn_and_nothing_is_called_normal():
    page = render_report(called("46,XX[20]"))
    assert re.match("No clone with a gain .*−7 would have shown.*not ruled out", answer(page))
    assert "Expression along the genome" in page


def test_the_page_names_the_users_types_the_genes_and_the_methods():
    folder = called(*CASES["two_clones"])
    text = words(render_report(folder))
    assert re.search(r"Clone 1 \( clone_1 \) .*myeloid \d+%", text)
    assert "EGR1, CSNK1A1, RPS14" in text and "IKZF1, CUX1, EZH2" in text and "TP53" not in text
    assert methods_paragraph(open_results(folder).summary) in text


def test_a_few_cells_are_a_thin_pale_row_of_the_heat_map(tmp_path):
    folder = shutil.copytree(called(*CASES["two_clones"]), tmp_path / "out")
    pools = pd.read_csv(folder / HEAT_MAP, sep="\t")
    pools.iloc[:, 2:] = 1.0
    pools.loc[0, ["group", "cells"]], pools.iloc[0, 2:] = ("donor", 1), 0.5
    pools.to_csv(folder / HEAT_MAP, sep="\t", index=False)
    drawing = re.search("Expression along the genome.*?</svg>", render_report(folder))[0]
    rows = re.findall(r'h1v1h-1z" fill="(#\w+)" transform="[^"]*scale\(\S+ (\S+)\)', drawing)
    assert [(colour, float(height) < 2) for colour, height in rows if colour != heat_colour(0)] == [
        (heat_colour(-1 / 9), True)
    ]
    assert ">Y<" in drawing and ">Type<" in drawing and ">myeloid<" in drawing


def test_the_map_is_the_objects_own_umap_where_it_has_one(tmp_path):
    folder = shutil.copytree(called(*CASES["detected"]), tmp_path / "out")
    cells = pd.read_csv(folder / CELL_STATE, sep="\t")
    cells = cells.assign(umap1=cells.index % 2, umap2=cells.index % 3)
    cells.to_csv(folder / CELL_STATE, sep="\t", index=False)
    page = render_report(folder)
    assert "the UMAP that came with the cells" in page
    drawing = re.search("A map of the cells.*?</svg>", page)[0]
    assert len(set(re.findall(r"M[\d. ]+h0", drawing))) == 6


def edited_page(tmp_path, case, change):
    folder = shutil.copytree(called(*CASES[case]), tmp_path / "out")
    summary = json.loads((folder / "summary.json").read_text())
    change(summary)
    (folder / "summary.json").write_text(json.dumps(summary))
    return render_report(folder)


def edited(tmp_path, case, change):
    return words(edited_page(tmp_path, case, change))


def test_a_borderline_change_looks_unlike_a_firm_one_and_a_suspected_one_has_no_row(tmp_path):
    def change(summary):
        firm, weak = summary["aberrations"]
        firm["p_present"], weak["p_present"] = 1.0, 0.94
        doubt = {"verdict": "inconclusive", "fraction": None, "fraction_interval": [0, 0.028]}
        summary["found"] = [firm | doubt | {"id": "gain_5q13_q33", "change": "gain", "iscn": ""}]
        summary["contradictions"] = [{"kind": "assay", "changes": [], "text": "FISH <differs>."}]

    page = edited_page(tmp_path, "two_clones", change)
    chips = re.findall(r'class="change loss (\w+)">(.*?)<', page)
    assert chips == [("firm", "−5q13–q33"), ("borderline", "−7 (borderline)")]
    assert re.search(r"%\. Differs from the laboratory. FISH <differs>. Clone ", answer(page))
    assert "Suspected only +5q13–q33 (if real, up to 3% of cells)" in answer(page)
    assert words(page).count("+5q13") == 1 and "Gain of 5q" not in page


def test_libraries_are_drawn_with_the_clones_that_have_a_share(tmp_path):
    def change(summary):
        shares = {"normal": 0.75, "clone_1": 0.25, "clone_2": None}
        summary["libraries"] = [{"name": n, "cells": 150, "fractions": shares} for n in ("A", None)]

    text = edited(tmp_path, "two_clones", change)
    assert "In a clone 25% 25% A 150 unlabelled 150 Clone 1 No change seen Save" in text


def test_sure_labels_are_counted_from_the_cells():
    folder = called(*CASES["two_clones"])
    labels = [
        float(c["p_clone"]) for c in read_tsv(folder / "cells.tsv") if c["clone"] == "clone_2"
    ]
    assert f"{sum(p >= 0.9 for p in labels)} of {len(labels)} cells" in words(render_report(folder))


def test_a_warning_loses_its_flags_and_keeps_its_point():
    message = "None of --normal passed 20 control regions. Raise --max-mito. It matters."
    assert plain(message) == "None of the option “normal” passed 20 control regions. It matters."


def test_the_share_in_the_answer_is_the_summarys():
    found = open_results(called(*CASES["detected"])).summary["answer"]
    text = words(render_report(called(*CASES["detected"])))
    low, high = found["fraction_interval"]
    assert f"detected, in {found['fraction']:.0%} of the cells" in text
    assert f"{low:.0%} to {high:.0%}" in text


def test_clones_come_first_and_found_ones_take_their_colours_from_the_other_end():
    groups = in_order(["not_called", "normal", "found_1", "clone_10", "uncertain", "clone_2"])
    names = ["Clone 2", "Clone 10", "Clone A", "Uncertain", "No change seen", "Not called"]
    assert [group.name for group in groups] == names
    assert [group.colour for group in groups if group.is_clone] == [*CLONES[1:3], CLONES[-1]]


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 0.0002, 0.004, 0.0996, 0.5, 0.996, 0.9998, 1, None]
    expected = ["0%", "<0.1%", "0.4%", "10%", "50%", "99.6%", ">99.9%", "100%", "–"]
    assert list(map(percent, shares)) == expected


def test_call_and_report_write_one_page_from_the_folder_alone(tmp_path):
    sample, out = shutil.copytree(simulated(LOSS_7, 100), tmp_path / "sample"), tmp_path / "out"
    run("call", sample, "--karyotype", LOSS_7, "--out", out, "--report")
    first = (out / "report.html").read_text()
    shutil.rmtree(sample)
    run("report", out)
    assert (out / "report.html").read_text() == first
    assert str(tmp_path) not in first

    run("report", out, "--out", tmp_path / "copy.html")
    assert (tmp_path / "copy.html").read_text() == first
    assert "already exists" in run("report", out, "--out", out / "cells.tsv", status=1).stderr


def test_a_contrast_is_shown_without_the_genes_that_made_the_calls(tmp_path):
    folder = shutil.copytree(called(*CASES["detected"]), tmp_path / "out")
    sample = simulated(LOSS_7)
    genes = [line.split("\t")[1] for line in (folder / "genes.tsv").read_text().splitlines()]
    (tmp_path / "sets.gmt").write_text("\t".join(["set", "", *genes[1:50]]) + "\n")
    options = ("--cell-types", sample / "types.tsv", "--gene-sets", tmp_path / "sets.gmt")
    run("contrast", sample, "--calls", folder, "--out", folder, *options)

    def add(name, **values):
        header = (folder / name).read_text().partition("\n")[0].split("\t")
        row = {"clone": "clone_1", "cell_type": "'+myeloid", "p_value": 1e-9, "p_adjusted": 1e-6}
        row |= {"against": "reference", "confounded_with": "donor"}
        with (folder / name).open("a") as file:
            print(*((row | values).get(column, 1) for column in header), sep="\t", file=file)

    add("differential.tsv", gene="OUTSIDE", log2_fold_change=2, in_aberration=False)
    add("differential.tsv", gene="INSIDE", log2_fold_change=-1, in_aberration=True)
    add("enrichment.tsv", gene_set="<i>Heme</i>", direction="up", overlap=9, set_genes=30)
    text = words(render_report(folder))
    assert re.search(r"OUTSIDE Clone 1 against .* \+myeloid 4.00 <0.0001", text)
    assert "INSIDE" not in text
    assert re.search(r"<i>Heme</i> Clone 1 against .* \+myeloid 9 of 30 up", text)

    table = folder / "differential.tsv"
    table.write_text(table.read_text().replace("log2_fold_change", "renamed"))
    assert "damaged or was edited" in run("report", folder, status=1).stderr


def test_the_page_stays_small_however_many_aberrations_there_are(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "out")
    summary = json.loads((folder / "summary.json").read_text())
    summary["aberrations"] += [summary["aberrations"][1] | {"iscn": str(n)} for n in range(148)]
    (folder / "summary.json").write_text(json.dumps(summary))
    page = render_report(folder)
    assert len(page.encode()) < 5e6
    assert "110 more changes" in page


@pytest.mark.parametrize("components", [1, 6])
def test_the_map_keeps_like_cells_together(components):
    rng = np.random.default_rng(0)
    kind = np.repeat(range(4), [150, 100, 40, 15])
    places = lay_out(rng.normal(size=(len(kind), components)) + 12 * kind[:, None])
    nearest = KDTree(places).query(places, k=6)[1]
    assert (kind[nearest] == kind[:, None]).mean() > 0.98


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (20, 0)])
def test_the_map_places_few_cells_and_those_without_a_state(shape):
    places = lay_out(np.random.default_rng(0).normal(size=shape))
    assert places.shape == (shape[0], 2) and np.isfinite(places).all()


def test_a_detected_change_is_not_among_those_that_could_have_been_missed():
    page = render_report(called(*CASES["detected"]))
    limits = words(page.partition('id="limits"')[2].partition("</section>")[0])
    assert "del(5q) +8 del(17p)" in limits and "−7" not in limits


@pytest.mark.parametrize(
    ("name", "verdict", "gone"),
    [
        ("loss_7", "detected", {"-7", "del(7q)"}),
        ("loss_7q", "detected", {"del(7q)"}),
        ("loss_5", "detected", {"del(5q)"}),
        ("loss_13q", "detected", {"-13"}),
        ("gain_7", "detected", set()),
        ("loss_7", "inconclusive", set()),
    ],
)
def test_a_limit_goes_only_where_that_change_was_detected(name, verdict, gone):
    summary = summary_of({"detection_limits": {"gain_8": 0.05}})
    found = summary | {"found": [change(name, 0.3, verdict)]}
    assert unseen_limits(summary).keys() - unseen_limits(found).keys() == gone
