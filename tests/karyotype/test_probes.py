"""Where probes lie, and how far their findings reach. The readings are model-labelled from ISCN."""

import pytest
from readings import reading, table
from support import ROOT

from partcnv_cli.genome.bands import name_region
from partcnv_cli.karyotype.assays.probes import locus_of
from partcnv_cli.karyotype.sought import make_hypothesis

NAMES = table("""
HER-2/NEU | 17q12
c-erbB2   | 17q12
CBP       | 16p13.3
SYT       | 18q11.2
MUM1      | 6p25.3
CKS1      | 1q21.3
MTS1      | 9p21.3
MLL       | 11q23.3
c-KIT     | 4q12
N-MYC     | 2p24.3
RH74808   | 20q13.3
D21S270   | 21q22.13
CCND1XT   | 11q13.3
CCND1-XT  | 11q13.3
CAMP      | 3p21.31
D1Z2      | 1p36.33
20qter    | 20q13.33
""")


@pytest.mark.parametrize(("name", "band"), NAMES)
def test_a_probe_lies_in_its_band(name, band):
    assert name_region(locus_of(name)) == band


@pytest.mark.parametrize("name", ["PTC", "BCL8", "BCR/ABL1"])
def test_a_name_that_may_mean_two_places_has_none(name):
    assert locus_of(name) is None


def test_every_shipped_probe_has_a_place():
    rows = (ROOT / "cytobands" / "probes.tsv").read_text().splitlines()[1:]
    assert [row for row in rows if not locus_of(row.split("\t")[0])] == []


REACH = table("""
nuc ish(SE8x3,SE 7x1,CEN-17x1,XCE 9x3)          | 7=-1 8=+1 9=+1 17=-1
nuc ish(CCND1 XTx3,IGHx2)                       | 11q13=+1?
nuc ish(D20S108x1,RH74808x2)                    | 20q12=-1?
nuc ish(ZNF443x2,GLTSCR1x1)                     | 19q13.3=-1?
nuc ish(D5S23x1)[100/200],(EGR1x1)[10/200]      | 5p15=-1? 5q31=-1?
nuc ish(D5S23x1)[100/200],(EGR1x1)[98/200]      | 5=-1?
nuc ish(D13S319x0,LAMP1x2)                      | 13q14.2-q14.3=-2?
nuc ish(CDKN2Ax0,D9Z3x1)                        | 9p21.3=-2? 9p24-p22=-1? 9p21.2-q34=-1?
nuc ish(MYCN)amp                                | 2p24.3=+3?
nuc ish(MYCN)x12~>20                            | 2p24.3=+10?
nuc ish(RUNX1amp)                               | 21q22.12=+3?
nuc ish(MDM2amp,CDK4amp)                        | 12q14.1=+3? 12q15=+3?
nuc ish(D17Z1,ERBB2)amp                         | 17q12=+3?
nuc ish(D17Z1,ERBB2)x5~6                        | 17=+3
nuc ish(IGHx3,BCL2x2,BCL2amp)(IGH con BCL2amp)x1 | 18q21.33=+3?
nuc ish(3'DDIT3x2,5'DDIT3x1,5'DDIT3amp)         | 12q13.3=+3?
ish 8q24(MYC)x>25                               | 8q24.21=+24?
ish dmin(MYCN)x3~15                             | 2p24.3=+3?
ish hsr(2)(p24)(MYCN+)                          | 2p24.3=+3?
ish der(21)(RUNX1)amp                           | 21q22.12=+3?
ish del(17)(p13p13)(TP53)x1[17]/del(17)(TP53)x0[12] | 17p13=-1 / 17p13.1=-2?
""")


@pytest.mark.parametrize(("text", "expected"), REACH)
def test_a_finding_reaches_no_further_than_its_probes_show(text, expected):
    assert reading(text) == expected


@pytest.mark.parametrize("probe", ["TP53x1", "D13S319x1", "D13S319x0", "CKS1Bx3", "MYCNamp"])
def test_a_probe_alone_is_looked_for_only_where_it_lies(probe):
    found = make_hypothesis(f"nuc ish({probe})[120/200]")
    (aberration,) = found.aberrations
    assert aberration.region.end - aberration.region.start == 100_000
    assert aberration.region.overlaps(locus_of(probe.split("x")[0].removesuffix("amp")))
    assert any("does not tell a change's size" in caution for caution in found.cautions)


def test_two_probes_are_looked_for_from_one_to_the_other():
    (aberration,) = make_hypothesis("nuc ish(EGR1,CSF1R)x1[120/200]").aberrations
    assert aberration.region.start == pytest.approx(locus_of("EGR1").start, abs=100_000)
    assert aberration.region.end == pytest.approx(locus_of("CSF1R").end, abs=100_000)
