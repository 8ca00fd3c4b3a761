"""MTX files and their lists give the same calls, whichever program wrote them."""

import csv
import gzip
import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from counts.forms import (
    GZIPPED,
    MOUSE_IDS,
    OLD_SYMBOLS,
    PEAKS,
    called,
    decoy,
    mtx_lines,
    prefixed,
    sample,
    write_lines,
    write_mtx,
)


def test_from_geo_with_windows_line_ends(folder, counts, cells_of, expected):
    names = ("GSM1_AML_matrix.mtx.gz", "GSM1_AML_genes.tsv", "GSM1_AML_barcodes.tsv.gz")
    assert (
        cells_of(write_mtx(folder, counts, (counts.ids, counts.symbols), names, end="\r\n"))
        == expected
    )


def test_file_among_other_samples(folder, counts, cells_of, expected):
    for prefix, content in (("A1.", counts), ("A11.", decoy(counts))):
        write_mtx(folder, content, names=[prefix + name for name in GZIPPED])
    assert cells_of(folder / "A1.matrix.mtx.gz") == expected


def test_with_mouse(folder, counts, cells_of, expected):
    assert cells_of(write_mtx(folder, prefixed(counts).beside(MOUSE_IDS, mean=0.01))) == expected


def test_multiome(folder, counts, cells_of, expected):
    counts = counts.beside(PEAKS, "Peaks")
    place = [[value] * len(counts.ids) for value in ("chr1", "10", "20")]
    assert (
        cells_of(write_mtx(folder, counts, (counts.ids, counts.symbols, counts.types, *place)))
        == expected
    )


def test_versioned_ids_only(folder, counts, cells_of, expected):
    assert cells_of(write_mtx(folder, counts, ([f"{name}.12" for name in counts.ids],))) == expected


def test_symbols_only(folder, counts, cells_of, expected):
    assert cells_of(write_mtx(folder, counts, (counts.symbols,))) == expected


def test_symbols_before_ids(folder, counts, cells_of, expected):
    assert cells_of(write_mtx(folder, counts, (counts.symbols, counts.ids))) == expected


def test_old_symbols(folder, counts, cells_of, expected):
    assert (
        cells_of(
            write_mtx(folder, counts, ([OLD_SYMBOLS.get(name, name) for name in counts.symbols],))
        )
        == expected
    )


def test_repeated_symbols(folder, counts, cells_of, expected):
    counts = counts.beside(["ACTB", "SEPTIN7.1"], mean=0)
    counts = counts.take(range(len(counts.ids) - 1, -1, -1))
    assert cells_of(write_mtx(folder, counts, (counts.symbols,))) == expected


def test_exported_from_r(folder, counts, cells_of, expected):
    write_lines(folder / "counts.mtx", [*mtx_lines(counts.values.T * 1.0, "real"), "", ""])
    for name, values in (("genes.csv", counts.symbols), ("barcodes.csv", counts.barcodes)):
        write_lines(folder / name, ['"","x"', *(f'"{n}","{v}"' for n, v in enumerate(values, 1))])
    assert cells_of(folder) == expected


def test_sorted_by_gene(folder, counts, cells_of, expected):
    write_mtx(folder, counts)
    assert (
        cells_of(write_lines(folder / "matrix.mtx", mtx_lines(counts.values.T, by_row=True)))
        == expected
    )


def test_cells_in_rows(folder, counts, cells_of, expected):
    write_mtx(folder, counts)
    assert (
        cells_of(write_lines(folder / "matrix.mtx", mtx_lines(counts.values, by_row=True)))
        == expected
    )


def write_cells_in_rows(path, values):
    write_lines(path, mtx_lines(values, "real", by_row=True))


def test_parse_biosciences(folder, counts, cells_of, expected):
    for name, content in (("DGE_filtered", counts), ("DGE_unfiltered", decoy(counts))):
        inner = folder / "all-sample" / name
        write_cells_in_rows(inner / "count_matrix.mtx", content.values)
        genes = {"gene_id": content.ids, "gene_name": content.symbols, "genome": "hg38"}
        pd.DataFrame(genes).to_csv(inner / "all_genes.csv", index=False)
        cells = {"bc_wells": content.barcodes, "sample": "s1", "species": "hg38", "bc1_wind": 1}
        pd.DataFrame(cells).to_csv(inner / "cell_metadata.csv", index=False)
        write_lines(inner / "anndata.h5ad", ["made from the matrix"])
    assert cells_of(folder / "all-sample") == expected


def test_parse_biosciences_from_geo_with_mouse(folder, counts, cells_of, expected):
    counts = counts.beside([name[7:] for name in MOUSE_IDS], genome="mm10", mean=0.01)
    write_cells_in_rows(folder / "GSM1_DGE.mtx.gz", counts.values)
    genes = {"gene_id": counts.ids, "gene_name": counts.symbols, "genome": counts.genomes}
    pd.DataFrame(genes).to_csv(folder / "GSM1_all_genes.csv.gz", index=False)
    write_lines(folder / "GSM1_cell_metadata.csv.gz", ["bc_wells", *counts.barcodes])
    assert cells_of(folder) == expected


def alevin_fry(folder, counts, names):
    rng = np.random.default_rng(0)
    states = rng.multinomial(counts.values, [0.5, 0.3, 0.2]).transpose(0, 2, 1)
    write_cells_in_rows(folder / "alevin/quants_mat.mtx", states.reshape(len(states), -1))
    write_lines(folder / "alevin/quants_mat_rows.txt", counts.barcodes)
    features = [name + state for state in ("", "-U", "-A") for name in names]
    write_lines(folder / "alevin/quants_mat_cols.txt", features)
    return folder


def test_alevin_fry_with_ids(folder, counts, cells_of, expected):
    assert cells_of(alevin_fry(folder, counts, counts.ids)) == expected


def test_alevin_fry_with_symbols(folder, counts, cells_of, expected):
    assert cells_of(alevin_fry(folder, counts, counts.symbols)) == expected


def test_r_tables_of_features_and_cells(folder, counts, cells_of, expected):
    counts = counts.beside(["CD4"], "Antibody Capture", mean=9_000)
    write_mtx(folder, counts)
    options = {"sep": " ", "index_label": False, "quoting": csv.QUOTE_NONNUMERIC}
    genes = pd.DataFrame({"ID": counts.ids, "Symbol": counts.symbols, "Type": counts.types})
    genes.set_axis(counts.ids).to_csv(folder / "features.tsv", **options)
    cells = pd.DataFrame({"orig.ident": "s", "nCount_RNA": 5}, index=counts.barcodes)
    cells.to_csv(folder / "barcodes.tsv", **options)
    assert cells_of(folder) == expected


def test_with_a_virus(folder, counts, cells_of, expected):
    viral = [f"Human_herpesvirus_4_BNRF{number}" for number in range(90)]
    assert (
        cells_of(
            write_mtx(folder, prefixed(counts, "GRCh38______________").beside(viral, mean=0.1))
        )
        == expected
    )


def test_with_antibodies_known_by_name(folder, counts, cells_of, expected):
    names = ["CD3|CD3E|AHS0033|pAbO", "CD4-CD4-AHS0032-pAbO", "CD8_TotalSeqB", "ADT-CD19"]
    names += ["AB_CD14", "CD33_PROT"]
    counts = counts.beside(names, mean=9_000).take(range(-4, len(counts.ids)))
    assert cells_of(write_mtx(folder, counts, (counts.symbols,))) == expected


def test_checksum_covers_the_three_files_of_an_mtx_folder(tmp_path):
    folder = write_mtx(tmp_path / "in", sample())
    called(folder, tmp_path / "out")
    names = ("matrix.mtx", "features.tsv", "barcodes.tsv")
    digest = hashlib.sha256(b"".join((folder / name).read_bytes() for name in names)).hexdigest()
    assert digest in json.dumps(json.loads((tmp_path / "out/summary.json").read_text()))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        pytest.param(['"x"'], '"{n}" "{value}"', id="by_default"),
        pytest.param(["x"], "{n} {value}", id="without_quotes"),
        pytest.param(['"x"'], '"{n}"\t"{value}"', id="with_tabs"),
        pytest.param([], "{n} {value}", id="without_header"),
        pytest.param(['"colnames.counts."'], '"{value}"', id="without_row_names"),
        pytest.param(["name"], "{value} {value}", id="named_by_themselves"),
        pytest.param(['"";"x"'], '"{n}";"{value}"', id="with_semicolons"),
    ],
)
def test_lists_from_r(header, row, folder, counts, cells_of, expected):
    """As write.table saves a vector, with its choices of quotes, row names and separator."""
    write_mtx(folder, counts)
    for file, values in (("features.tsv", counts.symbols), ("barcodes.tsv", counts.barcodes)):
        rows = (row.format(n=2 * n, value=value) for n, value in enumerate(values, 1))
        write_lines(folder / file, [*header, *rows])
    assert cells_of(folder) == expected


def test_gzip_of_many_members_as_bgzip_writes(folder, counts, cells_of, expected):
    for path in write_mtx(folder, counts).iterdir():
        text = path.read_bytes()
        blocks = (text[start : start + 997] for start in range(0, len(text) + 997, 997))
        path.write_bytes(b"".join(map(gzip.compress, blocks)))
    assert cells_of(folder) == expected
