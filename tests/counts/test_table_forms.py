"""Dense tables give the same calls, whichever program wrote them."""

import csv

from counts.forms import (
    write_lines,
)


def test_from_bd_rhapsody(folder, counts, cells_of, expected):
    frame = counts.beside(["CD3|CD3E|AHS0033|pAbO"], mean=9_000).frame().T
    lines = frame.to_csv(index_label="Cell_Index").splitlines()
    assert (
        cells_of(write_lines(folder / "a.csv", ["#" * 20, "## Version: 1.12", "#" * 20, *lines]))
        == expected
    )


def test_with_a_type_column(folder, counts, cells_of, expected):
    counts = counts.beside(["ACTB"], "Antibody Capture", mean=9_000)
    frame = counts.frame()
    frame.insert(0, "Type", counts.types)
    frame.to_csv(folder / "a.csv")
    assert cells_of(folder / "a.csv") == expected


def test_r_write_csv(folder, counts, cells_of, expected):
    counts.frame().to_csv(folder / "a.csv.gz", quoting=csv.QUOTE_NONNUMERIC)
    assert cells_of(folder / "a.csv.gz") == expected


def test_r_write_table(folder, counts, cells_of, expected):
    options = {"sep": " ", "index_label": False, "quoting": csv.QUOTE_NONNUMERIC}
    counts.frame().to_csv(folder / "a.txt", **options)
    assert cells_of(folder / "a.txt") == expected


def test_r_write_table_with_tabs_and_dotted_names(folder, counts, cells_of, expected):
    frame = counts.frame().rename(index={"HLA-A": "HLA.A", "MT-CO1": "MT.CO1"})
    frame.to_csv(folder / "a.tsv", sep="\t", index_label=False)
    assert cells_of(folder / "a.tsv") == expected


def test_from_a_spreadsheet(folder, counts, cells_of, expected):
    padding = ";" * len(counts.barcodes)
    lines = counts.frame().to_csv(sep=";", index_label="Gene").splitlines()
    assert (
        cells_of(
            write_lines(
                folder / "a.csv", ["\ufeffUMIs, day 0" + padding, padding, *lines, padding], "\r\n"
            )
        )
        == expected
    )


def test_from_featurecounts(folder, counts, cells_of, expected):
    frame = counts.beside(["__no_feature", "ERCC-00002"], mean=5_000).frame()
    for name, value in (("Length", 900), ("Strand", "+;+"), ("Start", 12), ("Chr", "1;1")):
        frame.insert(0, name, value)
    lines = frame.to_csv(sep="\t", index_label="Geneid").splitlines()
    assert (
        cells_of(write_lines(folder / "a.txt", ["# Program:featureCounts v2.0.1", *lines]))
        == expected
    )


def test_with_ids_and_symbols(folder, counts, cells_of, expected):
    frame = counts.frame().astype(float).reset_index(names="symbol").set_axis(counts.ids)
    frame.to_csv(folder / "a.tsv.gz", sep="\t", index_label="id")
    assert cells_of(folder / "a.tsv.gz") == expected


def test_of_cells_by_genes(folder, counts, cells_of, expected):
    counts.frame().T.to_csv(folder / "a.csv")
    assert cells_of(folder / "a.csv") == expected
