"""Seeded properties of the reader."""

import random
import re
from collections import Counter
from itertools import accumulate, pairwise

import pytest
from support import REAL_DATA, needs_real_data

from partcnv_cli.data.region import AUTOSOMES
from partcnv_cli.genome.bands import band_table
from partcnv_cli.karyotype.display import as_json, as_rows
from partcnv_cli.karyotype.messages import KaryotypeError
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.sought import hypothesis_of

WORDS = re.compile(r"[a-zA-Z]+[\d.]*|\d+|->|::|.")
LOOSE = ["?", "~", "x2", "x0", "c", " or ", "::", "->", "//", "/", "+", "-", ",", ";", "(", ")"]
LOOSE += ["[", "]", "idem", "sdl1", "inc", "X", "Y", "<3n>", "mar", "der", "r", "p10", "q", "cen"]
LOOSE += ["qter", "99", ".ish", "\n", "\0", "é", "İ", "٣", "–", "(?)", "(?;?)", "hsr", "dic"]
ASSAYS = [
    "ish i(12)(p10)(ETV6++),r(8)(p11q24)(MYC+),mar(D7Z1+,D7S486-),dmin(MYCN)x3~15,negative,-7",
    "nuc ish(D5S23x2,EGR1x1,CSF1Rx1)[80/200],(D9Z3x1,CDKN2Ax0)[90/200],(RUNX1amp,IGHx>2,ATMx3c)",
    "arr[GRCh38] <4n>1p36p13x3,1q21qter(150,000,000_qter)(MDM4)x6,2p25q21x1,3q13q29x5",
    "nuc ish(D7Z1x2,D7S486x1)[80/200]/(D7Z1,D7S486)x1[9/200],(TP53x1,D17Z1x3,NF1x4)[20%]",
    "nuc ish(5'KMT2Ax2,3'KMT2Ax1)(5'KMT2A con 3'KMT2Ax1),Xcen(DXZ1x1),(DYZ1x0)[60]//(DXZ1x2)[9]",
    "ish del(5)(q31q31)(EGR1-),del(17)(TP53-,D17Z1+),der(7)t(1;7)(q21;q22)(wcp1+)[10]",
    "arr[GRCh37] 5q14.3q34(86,000,000_165,000,000)x1~2[0.6],(8,21-22,Y)x3,9p21x0",
    "ogm[GRCh38] del(5)(q14q34)(86000000_165000000)[0.6],dup(X)(q21q28),(11)cth,7q22qterx2 hmz",
]


def bands(rng, number, count=1):
    own = band_table()[f"chr{number}"]
    return "".join(own[index].name for index in sorted(rng.sample(range(len(own)), count)))


def balanced_events(rng):
    a, b, c = rng.sample(range(1, len(AUTOSOMES) + 1), 3)
    exchange = f"t({a};{b})({bands(rng, a)};{bands(rng, b)})"
    three_way = f"t({a};{b};{c})({bands(rng, a)};{bands(rng, b)};{bands(rng, c)})"
    insertion = f"ins({a};{b})({bands(rng, a)};{bands(rng, b, 2)})"
    return [
        exchange,
        three_way,
        insertion,
        f"inv({a})({bands(rng, a, 2)})",
        f"der({a})inv({a})({bands(rng, a, 2)})",
        f"der({a}){exchange},der({b})t({a};{b})",
        f"der({a}){three_way},der({b}){three_way},der({c}){three_way}",
        f"der({a}){insertion},der({b}){insertion}",
        f"der({a};{b})(p10;q10),+der({a};{b})(q10;p10)",
    ]


def unbalanced_events(rng):
    a, b = rng.sample([1, 5, 7, 8, 17, 21], 2)
    exchange = f"({a};{b})({bands(rng, a)};{bands(rng, b)})"
    return [
        f"+{a}",
        f"-{a}",
        "+mar",
        f"del({a})({bands(rng, a, 2)})",
        f"+add({a})({bands(rng, a)})",
        f"dup({a})({bands(rng, a, 2)})x2",
        f"i({a})(q10)",
        f"idic({a})({bands(rng, a)})",
        f"r({a})({bands(rng, a, 2)})",
        f"dic{exchange}",
        f"der({a})t{exchange}del({b})({bands(rng, b)})",
        f"ider({a})(q10)t{exchange}",
        f"der({a})({a}pter->{a}{bands(rng, a)}::{b}{bands(rng, b)}->{b}qter)",
    ]


def random_karyotype(rng):
    sex = rng.choice(["XX", "XY"])
    clones = []
    for index in range(rng.randint(1, 3)):
        events = rng.sample(unbalanced_events(rng) + balanced_events(rng)[:3], rng.randint(1, 4))
        start = "idem" if index and rng.random() < 0.6 else sex
        clones.append(f"46,{start},{','.join(events)}[{rng.randint(1, 20)}]")
    return "/".join(clones)


def meaning(text):
    return [{**clone, "iscn": None} for clone in as_json(read_karyotype(text))["clones"]]


def check_hypothesis(karyotype):
    """At every place, a clone's steps add up to its net change. IDs are unique, safe names."""
    hypothesis = hypothesis_of(karyotype)
    regions = {aberration.id: aberration.region for aberration in hypothesis.aberrations}
    assert len(regions) == len(hypothesis.aberrations)
    assert all(re.fullmatch(r"(gain|loss|loh)_[\w.]+", name, re.ASCII) for name in regions)
    written = {each.id: each for clone in karyotype.clones for each in (clone, *clone.variants)}
    for clone in hypothesis.clones:
        parts = [(regions[name], step) for name, step in clone.steps.items()]
        changes = written[clone.id].changes
        # An assay's change is looked for where it was seen.
        places = written[clone.id].causes if written[clone.id].assay else changes
        parts += [(p.region, -c.delta / c.baseline) for p, c in zip(places, changes, strict=True)]
        rises = Counter()
        for region, step in parts:
            rises[region.chromosome, region.start] += step
            rises[region.chromosome, region.end] -= step
        sums = accumulate(rises[edge] for edge in sorted(rises))
        assert all(abs(total) < 1e-9 for total in sums), karyotype.text
        assert all(change.delta >= -change.baseline for change in changes)
        assert written[clone.id].assay or not any(
            a.region.overlaps(b.region) for a, b in pairwise(changes)
        )


def test_random_text_is_read_or_refused():
    rng, read = random.Random(1), 0
    for _ in range(1500):
        words = WORDS.findall(random_karyotype(rng))[: rng.choice([3, 12, 30, 999])]
        for _ in range(rng.choice([1, 1, 2, 8])):
            at = rng.randrange(len(words) + 1)
            words[at : at + rng.randint(0, 2)] = rng.choices(LOOSE + words, k=rng.randint(0, 2))
        text = "".join(words)
        try:
            karyotype = read_karyotype(text)
        except KaryotypeError as error:
            assert 0 <= error.position <= len(text)
            continue
        read += 1
        check_hypothesis(karyotype)
        assert list(as_rows(karyotype))
    assert read > 100


def test_random_results_of_other_assays_are_read_or_refused():
    rng, read = random.Random(6), 0
    for _ in range(1200):
        start = rng.choice(["", "", "46,XY[9].", "45,XX,-7[9]/92,XXXX[2]."])
        words = WORDS.findall(start + ".".join(rng.sample(ASSAYS, rng.choice([1, 1, 2]))))
        for _ in range(rng.choice([1, 1, 3])):
            at = rng.randrange(len(words) + 1)
            words[at : at + rng.randint(0, 2)] = rng.choices(LOOSE + words, k=rng.randint(0, 2))
        text = "".join(words)
        try:
            karyotype = read_karyotype(text)
        except KaryotypeError as error:
            assert 0 <= error.position <= len(text), text
            continue
        read += 1
        check_hypothesis(karyotype)
        assert all(0 <= (clone.fraction or 0) <= 1 for clone in karyotype.clones), text
        assert all(row[3] for row in as_rows(karyotype))
    assert read > 300


def test_spacing_and_case_do_not_change_the_meaning():
    rng = random.Random(2)
    for _ in range(300):
        text = random_karyotype(rng)
        spaced = "".join(
            word + rng.choice(["", "", " ", "  ", "\t"]) for word in WORDS.findall(text)
        )
        cased = "".join(rng.choice([letter.lower(), letter.upper()]) for letter in spaced)
        assert meaning(cased) == meaning(text), cased


def test_balanced_events_change_no_copy_number():
    rng = random.Random(3)
    for _ in range(150):
        other = rng.choice(unbalanced_events(rng))
        alone = meaning(f"46,XX,{other}")
        for event in balanced_events(rng):
            assert meaning(f"46,XX,{event}")[0]["changes"] == [], event
        assert meaning(f"46,XX,{rng.choice(balanced_events(rng)[:5])},{other}") == alone


def test_the_short_form_agrees_with_the_long_form():
    rng = random.Random(4)
    for _ in range(200):
        a, b = rng.sample(range(1, 23), 2)
        x, y = bands(rng, a), bands(rng, b)
        far_end = {"p": "qter", "q": "pter"}
        kept = f"{a}{far_end[x[0]]}->{a}{x}"
        assert meaning(f"46,XX,der({a})t({a};{b})({x};{y})") == meaning(
            f"46,XX,der({a})({kept}::{b}{y}->{b}{y[0]}ter)"
        )
        assert meaning(f"45,XX,dic({a};{b})({x};{y})") == meaning(
            f"45,XX,dic({a};{b})({kept}::{b}{y}->{b}{far_end[y[0]]})"
        )


def test_steps_add_up_to_the_net_change():
    rng = random.Random(5)
    for _ in range(400):
        check_hypothesis(read_karyotype(random_karyotype(rng)))


@pytest.mark.parametrize(
    "text",
    [
        "46,XY" + ",+8x99" * 1500,
        "46,XY,+8" + "/46,idem" * 1000,
        "46,XY,+8/92,slx2" + "".join(f"/99,sdl{number}x2" for number in range(1, 90)),
        "46,XY,der(1)" + "qdp(1)(q21q32)" * 600,
    ],
    ids=["copies", "clones", "doublings", "operations"],
)
def test_what_no_cell_could_be_is_refused(text):
    with pytest.raises(KaryotypeError, match=r"over \d+|past any real cell"):
        read_karyotype(text)


@needs_real_data
def test_steps_add_up_in_real_karyotypes_with_subclones():
    rows = (REAL_DATA / "karyotypes" / "corpus.tsv").read_text("utf-8").splitlines()[1:]
    texts = [row.split("\t")[1] for row in rows if re.search("idem|sl", row)][::8]
    read = 0
    for text in texts:
        try:
            check_hypothesis(read_karyotype(text))
        except KaryotypeError:
            continue
        read += 1
    assert read > 0.9 * len(texts)
