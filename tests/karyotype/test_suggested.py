"""The suggested karyotype."""

import random

import pytest

from partcnv_cli.data.hypothesis import AberrantClone, Aberration
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import (
    HETEROCHROMATIN,
    band_region,
    band_table,
    whole_chromosome,
    widened,
)
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.regions import read_region
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.karyotype.suggested import suggested_karyotype


@pytest.mark.parametrize(
    ("given", "suggested"),
    [
        ("46,XY[20]", "46,XY"),
        ("46,U[20]", "46,U"),
        ("45,XX,-7[20]", "45,XX,-7"),
        ("45,X,-Y[5]/46,idem,+8[5]/46,XY[10]", "45,X,-Y/46,X,-Y,+8/46,XY"),
        ("46,XX,del(5)(q13q33)x2[5]/46,XX[5]", "46,XX,del(5)(q13q33)x2/46,XX"),
        ("46,XX,i(7)(p10)[9]", "46,XX,i(7)(p10)"),
        ("46,XY,+1,der(1;7)(q10;p10)[9]", "46,XY,+1,der(1;7)(q10;p10)"),
        ("46,X,idic(X)(q13)[9]", "46,X,idic(X)(q13)"),
        (
            "46,XY,t(9;22)(q34;q11.2)[1]/47,idem,+der(22)t(9;22)[199]",
            "47,XY,t(9;22)(q34;q11.2),+der(22)t(9;22)",
        ),
        ("45~47,XY,-7,+8[cp9]", "46,XY,-7,+8[cp]"),
        ("91,XXYY,-7[9]", "91<4n>,XXYY,-7"),
        ("26,X,+Y,+14,+21[9]", "26<1n>,X,+Y,+14,+21"),
        ("arr(5q)x3[0.5]", "46,U,dup(5)(q11q35)/46,U"),
        ("arr 7q22q36x1[0.5]", "46,U,del(7)(q22)/46,U"),
        ("arr 11q22q25x6[0.3]", "46,U.arr 11q22q25x6[0.30]"),
    ],
)
def test_spelling(given, suggested):
    read = make_hypothesis(given)
    text = suggested_karyotype(read.aberrations, read.clones, read.sex, read_karyotype(given))
    assert text == suggested


@pytest.mark.parametrize(
    ("given", "extents", "suggested"),
    [
        ("45,XX,-7[5]/46,idem,+8[15]", {"loss_7": "7"}, "45,XX,-7"),
        ("46,XX,i(7)(p10)[9]", {"loss_7q": "7q"}, "46,XX,del(7)(q11)"),
        ("45,XX,-5[9]", {"loss_5": "5q14-q33"}, "46,XX,del(5)(q14q33)"),
        ("46,XX,del(5)(q13q33)[9]", {"loss_5q13_q33": "5q14-q33"}, "46,XX,del(5)(q13q33)"),
    ],
)
def test_an_event_stands_only_as_far_as_the_cells_show_it(given, extents, suggested):
    read = make_hypothesis(given)
    shown = [each for each in read.aberrations if each.id in extents]
    regions = {name: read_region(text, []) for name, text in extents.items()}
    assert (
        suggested_karyotype(shown, read.clones, "female", read_karyotype(given), regions)
        == suggested
    )


def random_region(rng, chromosome):
    bands = band_table()[chromosome]
    first, last = sorted(rng.choices(range(len(bands)), k=2))
    part = Region(chromosome, bands[first].start, bands[rng.choice([first, last, last])].end)
    whole = whole_chromosome(chromosome)
    region = rng.choice([part, part, whole, band_region(chromosome, rng.choice("pq"))])
    return whole if widened(region) == whole else region


def dosage(aberrations, clone):
    """Of each band that is changed."""
    steps = {}
    for each in aberrations:
        for band in band_table()[each.region.chromosome]:
            if (
                each.region.start <= band.start < each.region.end
                and band.stain not in HETEROCHROMATIN
            ):
                place = each.region.chromosome, band.name
                steps[place] = steps.get(place, 0) + clone.steps.get(each.id, 0)
    return {place: max(1 + step, 0) for place, step in steps.items() if step}


def test_it_is_read_back_to_the_same_dosage():
    rng = random.Random(1)
    for _ in range(100):
        sex = rng.choice(["female", "male", None])
        chromosomes = ["chr5", "chr13", "chr20", "chrX"] + ["chrY"] * (sex == "male")
        aberrations, steps = [], {}
        for name in map(str, range(rng.randint(0, 6))):
            region = random_region(rng, rng.choice(chromosomes))
            copies = rng.choice([-2, -1, -1, 1, 1, 2, 3, 7])
            single = sex == "male" and region.chromosome in ("chrX", "chrY")
            steps[name] = copies / (1 if single else 2)
            change = "gain" if copies > 0 else "loss"
            aberrations.append(Aberration(name, "", region, change, True, None))
        clones = [
            AberrantClone("", "", 0.2, {n: s for n, s in steps.items() if rng.random() < 0.7})
            for _ in range(rng.randint(0, 3))
        ]
        text = suggested_karyotype(aberrations, clones, sex)
        read = make_hypothesis(text)
        expected = []
        for each in (dosage(aberrations, clone) for clone in clones):
            expected += [each] * bool(each and each not in expected)
        again = [dosage(read.aberrations, clone) for clone in read.clones]
        if ".arr" in text:  # The array's segments are read as clones of their own.
            every = ({item for own in some for item in own.items()} for some in (again, expected))
            assert next(every) == next(every), text
        else:
            assert again == expected, text
        assert read.sex == sex or not sex, text
