"""The rough scan and the split, on a sample whose search has not begun."""

from functools import cache

import numpy as np
import pytest
from simulated import read_tsv, simulated
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.profile_tables import shipped_profiles
from partcnv_cli.counts.read import read_counts
from partcnv_cli.data.sample import drawn
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.mixture.classes import all_normal
from partcnv_cli.model.mixture.tree_fit import fit_clones
from partcnv_cli.model.search import scan
from partcnv_cli.model.search.splits import try_split
from partcnv_cli.model.sex import check_sex
from partcnv_cli.model.verdicts.findings import find

TRUTH, FLAT = "46,XX,-7,+8[6]/46,XX[14]", np.ones(1, dtype=bool)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@cache
def unsearched():
    """The flat fit, and the prior."""
    sample = prepare(read_counts(simulated(TRUTH)), limits=QcLimits()).sample
    nothing, side = make_hypothesis(), SideInformation([shipped_profiles()])
    search = find(sample, nothing, side, check_sex(sample, nothing), 0, 1).search
    return fit_clones(search.data, all_normal(search.data.bins)), search.prior


def whole(chromosome, step):
    run = unsearched()[0].bins.chromosomes[chromosome]
    return Change(run.start, run.stop, step)


def test_the_planted_changes_are_among_the_suspects_unless_they_were_cleared():
    clones, _ = unsearched()
    loss, gain = whole("chr7", -0.5), whole("chr8", 0.5)
    suspected = scan.suspects(clones, FLAT, set(), 1.0, 1)
    assert suspected[0] == loss
    assert gain in suspected
    assert loss not in scan.suspects(clones, FLAT, {("chr7", "loss")}, 1.0, 1)


def test_a_rough_score_depends_on_neither_the_other_changes_nor_the_blocks(monkeypatch):
    clones, _ = unsearched()
    changes = [whole("chr8", 0.5), whole("chr2", -0.5), whole("chr7", -0.5), whole("chr2", 0.5)]
    alone = [scan.rough_scores(clones, [each], FLAT)[0] for each in changes]
    monkeypatch.setattr(scan, "CACHED_ENTRIES", 1_000)
    assert scan.rough_scores(clones, changes, FLAT, 2) == pytest.approx(alone, abs=0.01)


def test_a_split_by_one_change_reads_the_other_and_finds_the_carriers():
    clones, prior = unsearched()
    loss, gain = whole("chr7", -0.5), whole("chr8", 0.5)
    split = try_split(clones, prior, [loss], FLAT)
    carrier = [row["clone"] == "clone_1" for row in read_tsv(simulated(TRUTH) / "truth.tsv")]
    assert (split.changes, split.support.gain > 0) == ((loss, gain), True)
    assert np.mean((split.classes.member[-1] > 0.5) == carrier) > 0.95
    assert try_split(clones, prior, [loss], FLAT, read=False).changes == (loss,)


def test_a_split_by_an_absent_change_gains_nothing():
    clones, prior = unsearched()
    assert try_split(clones, prior, [whole("chr13", -0.5)], FLAT, read=False).support.gain < 0


def test_drawn_cells_are_evenly_spread_and_within_every_larger_draw():
    few, many = (drawn(np.full(9_600, chance)) for chance in (0.1, 0.3))
    assert set(few) < set(many)
    assert np.ptp(np.bincount(many // 960)) <= 3
    assert np.ptp(np.bincount(many % 12)) <= 15  # plates' columns; by chance, about 40
