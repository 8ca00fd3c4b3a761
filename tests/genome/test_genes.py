"""The shipped gene table, and a GTF in its place."""

import re

import numpy as np
import pandas as pd
import pytest
from counts.forms import OLD_SYMBOLS, called, refusal, sample, write_h5, write_lines, write_mtx
from support import REAL_DATA, needs_real_data

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.genome.gene_table import NO_ROW, shipped_genes
from partcnv_cli.genome.gtf import read_gtf


def matched(*names):
    table, names = shipped_genes(), np.array(names, dtype=object)
    return [None if row == NO_ROW else table.symbol[row] for row in table.match(names, names)]


def genes(*symbols):
    rows = np.array([shipped_genes().row_of[symbol] for symbol in symbols])
    return shipped_genes().genes(rows, rows)


def test_the_table_is_in_genome_order_and_each_name_means_one_gene():
    table = shipped_genes()
    rank = pd.Index([*CHROMOSOMES, "chrM"]).get_indexer(table.chromosome)
    assert rank.min() == 0 and (np.diff(rank * 10**9 + table.start) >= 0).all()
    assert (table.start < table.end).all()
    for names in (table.id, table.symbol):
        assert [table.row_of[name] for name in names] == list(range(len(names)))
    others = " ".join(table.other_names).split()
    assert len(set(others) - {*table.id, *table.symbol}) == len(others)


def test_names_of_every_age_and_spelling():
    spellings = {
        "ENSG00000141510": "TP53",
        "ENSG00000141510.18": "TP53",
        "TP53|ENSG00000141510": "TP53",
        "ENSG00000002586.20_PAR_Y": "CD99",
        "ENSG00000206308": "HLA-DRA",  # on an alternate haplotype
        "GNB2L1": "RACK1",
        "HIST1H4C": "H4C3",
        "HLA.DRA": "HLA-DRA",
        "NKX2-1": "NKX2-1",
        "Y_RNA": None,
        "Actb": None,
        "ACTB-7": None,
    }
    assert matched(*spellings) == list(spellings.values())
    assert matched("TBCE", "TBCE.1", "TBCE-1") == ["TBCE"] * 3


def test_the_id_outranks_the_symbol():
    row = shipped_genes().match(np.array(["ENSG00000141510.3"]), np.array(["ACTB"]))[0]
    assert shipped_genes().symbol[row] == "TP53"


def test_masks_cover_the_loci_and_spare_their_neighbours():
    masked = "HLA-F HLA-B HLA-DPB1 IGKC IGHA2 IGHV3-23 IGLC7 IGKV1OR2-108 TRAC TRAV1-1 TRDC TRBC2"
    masked += " TRGC2 TRGV2 HBA1 HBZ HBQ1 HBB HBE1 CD99 VAMP7"
    assert not genes(*masked.split()).tracks_dosage.any()
    spared = "GABBR1 RPS18 DAD1 CRIP1 NPRL3 LUC7L RPIA STARD3NL EPHB6 TOP3B BCR XIST RPS4Y1"
    assert genes(*spared.split()).tracks_dosage.all()
    assert genes("CD99", "VAMP7", "XIST", "SRY").pseudoautosomal.tolist() == [1, 1, 0, 0]


@needs_real_data
def test_positions_agree_with_an_independent_table():
    other = pd.read_csv(REAL_DATA / "gene_positions.tsv.gz", sep="\t", keep_default_na=False)
    table, symbols = shipped_genes(), other["symbol"].to_numpy(dtype=object)
    rows = table.match(symbols, symbols)
    near = (table.chromosome[rows] == other["chromosome"]) & (
        abs(table.start[rows] - other["start"]) < 1e6
    )
    assert (rows != NO_ROW).mean() > 0.98
    assert near[rows != NO_ROW].mean() > 0.999


def gtf_lines(kind="gene", prefix="chr", shift=0, moved=()):
    table = shipped_genes()
    for gene_id, symbol in zip(sample().ids, sample().symbols, strict=True):
        row = table.row_of[gene_id]
        name = "1" if symbol in moved else table.chromosome[row][3:]
        start, end = table.start[row] + 1 + shift, table.end[row] + shift
        for first, last in [(start, end)] if kind == "gene" else [(end, end), (start, start)]:
            attributes = f'gene_id "{gene_id}.5"; gene_name "{symbol}";'
            yield f"{prefix}{name}\tx\t{kind}\t{first}\t{last}\t.\t+\t.\t{attributes}"


@pytest.mark.parametrize(("kind", "prefix"), [("gene", "chr"), ("exon", "")])
def test_a_gtf_with_the_same_positions_changes_nothing(kind, prefix, tmp_path):
    counts = write_mtx(
        tmp_path / "in", sample(), ([OLD_SYMBOLS.get(s, s) for s in sample().symbols],)
    )
    lines = ["##description: GRCh38", *reversed(list(gtf_lines(kind, prefix)))]
    gtf = write_lines(tmp_path / "genes.gtf.gz", lines)
    assert called(counts, tmp_path / "a", "--genes", gtf) == called(counts, tmp_path / "b")
    assert (tmp_path / "a/genes.tsv").read_text() == (tmp_path / "b/genes.tsv").read_text()


@pytest.mark.parametrize("name", ["", r'gene_name "\1";'])
def test_a_gtf_without_symbols_takes_the_shipped_ones(name, tmp_path):
    lines = (re.sub(r"(?<=; )gene_name.*", "", line) for line in gtf_lines())
    lines = (re.sub(r'gene_id "(.*)"; ', rf"\g<0>{name}", line) for line in lines)
    table = read_gtf(write_lines(tmp_path / "genes.gtf", lines))
    assert sorted(table.symbol) == sorted(sample().symbols)


def test_a_gtf_replaces_the_positions(tmp_path):
    gtf = write_lines(tmp_path / "genes.gtf", gtf_lines(moved={"ACTB"}))
    called(write_h5(tmp_path / "a.h5", sample()), tmp_path / "out", "--genes", gtf)
    used = (tmp_path / "out/genes.tsv").read_text()
    assert "\tSEPTIN7\t" in used and "\tACTB\t" not in used


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (lambda: ["##GRCh38", *gtf_lines(shift=300_000)], "another genome build"),
        (lambda: list(gtf_lines())[:100], "places only"),
        (lambda: ["chr1\t100\t200\tACTB"], "line 1 is not GTF"),
        (lambda: ["1\tx\tgene\t1\t9\t.\t+\t.\tID=gene:A;Name=A"], "GFF3"),
        (lambda: ['1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "ENSMUSG00000000001";'], "human"),
    ],
)
def test_unusable_gtf(lines, cause, tmp_path):
    gtf = write_lines(tmp_path / "genes.gtf", lines())
    assert cause in refusal(write_h5(tmp_path / "a.h5", sample()), tmp_path / "out", "--genes", gtf)
