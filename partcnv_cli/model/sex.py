"""What Y genes and XIST say of each cell: whose sample this may be, and which cells a donor's."""

from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.hypothesis import Hypothesis, Sex
from partcnv_cli.data.sample import Sample

XIST = "XIST"
# Round counts per million in men's blood and marrow. Y's other genes are silent there, or collect
# reads from their twins on X.
Y_PER_MILLION = {
    "RPS4Y1": 300.0,
    "DDX3Y": 100.0,
    "EIF1AY": 100.0,
    "UTY": 30.0,
    "KDM5D": 15.0,
    "TTTY15": 15.0,
    "USP9Y": 15.0,
    "ZFY": 15.0,
}
XIST_PER_MILLION = 300.0
SEX_MARKERS = (*Y_PER_MILLION, XIST)
# Bounds on each marker's level, as a share of the above: in the cells that make it, and in those
# that show it only from ambient RNA, mismapped reads or, for XIST, a leukaemia's leaky silencing.
MADE, NOT_MADE = (0.3, 8.0), (0.002, 0.2)
# Cells that have lost Y show this trace of it or more, from the man's other cells. With none, and
# no XIST either, they are taken for a woman's whose XIST the assay or a culture has lost.
Y_TRACE = 0.005
# A sex is there if this many cells are of it, each with a probability of 0.9.
MIN_SEX_CELLS = 5
# Negative-binomial size of the markers, low enough for Y's and XIST's spread over cell types.
MARKER_SIZE = 2.0
# The assay must have Y genes that make up this many counts per million.
MIN_Y_PER_MILLION = 50.0
# The kinds of cell, and whether each makes Y's genes and XIST.
MAN, WOMAN, WITHOUT_Y = range(3)
MAKES = np.array([[True, False], [False, True], [False, False]])
NEITHER = (
    "Most cells have neither Y nor a woman's XIST. They may be a man's that have lost Y, so they "
    "are not called normal. A karyotype, even 46,XY or 46,XX, would settle it."
)
NO_XIST = (
    "Some cells lack Y, and the matrix has no XIST, so they are taken for a woman's. If the "
    "patient is a man, give a karyotype, even 46,XY, to test for a loss of Y."
)


@dataclass(frozen=True)
class Markers:
    y_columns: np.ndarray  # (Y genes,) in the count matrix
    y_rates: np.ndarray  # (Y genes,) a typical man's, per count of the cell
    y_counts: np.ndarray  # (Y genes, cells)
    counts: np.ndarray  # (2, cells): Y genes, then XIST
    typical: np.ndarray  # (2, cells) the same in a typical man and woman; 0 if the assay lacks them

    def level(self, marker: int) -> float:
        """In all cells, as a share of the typical level; NaN if that cannot be known."""
        typical = self.typical[marker].sum()
        return self.counts[marker].sum() / typical if typical else np.nan


@dataclass(frozen=True)
class SexCheck:
    markers: Markers
    likelihood: np.ndarray  # (3, cells) of each kind of cell
    kinds: np.ndarray  # (3, cells) probabilities
    sex: Sex | None  # of the cells; None for both, or if it cannot be told
    withheld: dict[str, str]  # aberration ID -> why it cannot be tested
    y_tells: bool  # whether cells without Y would be a man's that have lost it
    donor_kind: int | None  # after a transplant from the other sex
    warnings: tuple[str, ...]
    # (cells,) the probability of having neither Y nor a woman's XIST, where the sex is not known.
    unexplained: np.ndarray | None = None
    # Whether a cell without any marker leans to one person. A whole cell type may lack them, so it
    # does only if both sexes show theirs, or if a clone is listed without Y.
    absence_tells: bool = False

    @property
    def donor(self) -> np.ndarray | None:
        """(cells,) the probability of being the donor's, from the markers alone."""
        return None if self.donor_kind is None else self.kinds[self.donor_kind]


def check_sex(sample: Sample, hypothesis: Hypothesis) -> SexCheck:
    markers = _markers(sample)
    likelihood, kinds = _fit_kinds(markers)
    male, female = ((kinds[kind] > 0.9).sum() >= MIN_SEX_CELLS for kind in (MAN, WOMAN))
    # Shallow cells can be sure together where none is sure alone.
    male = markers.typical[0].any() and (male or markers.level(0) > MADE[0])
    female = markers.typical[1].any() and (female or markers.level(1) > NOT_MADE[1])
    seen: Sex | None = None if male == female else "male" if male else "female"

    def result(reason: str, names: tuple[str, ...], donor: int | None, *notes: str) -> SexCheck:
        on = [each.id for each in hypothesis.aberrations if each.region.chromosome in names]
        withheld, y_tells = dict.fromkeys(on, reason), not names
        return SexCheck(markers, likelihood, kinds, seen, withheld, y_tells, donor, notes)

    sex, donor_sex, both = hypothesis.sex, hypothesis.donor_sex, ("chrX", "chrY")
    other_seen = female if donor_sex == "male" else male
    if donor_sex and (sex != donor_sex if sex else other_seen):
        reason = "The donor's cells differ from the patient's in X and Y, so this is not tested."
        if markers.typical.any():
            check = result(reason, both, MAN if donor_sex == "male" else WOMAN)
            on_y = any(each.region.chromosome == "chrY" for each in hypothesis.aberrations)
            return replace(check, absence_tells=bool(male and female) or on_y)
        return result(reason, both, None, "The matrix has no XIST or Y genes to tell a donor by.")

    # A man with a second X has XIST.
    extra_x = any(region.chromosome == "chrX" for region in hypothesis.constitutional) or any(
        each.change == "gain" and each.region.chromosome == "chrX"
        for each in hypothesis.aberrations
    )
    expected = sex or donor_sex or hypothesis.earlier_sex
    if (expected == "male" and female and not (extra_x and male)) or (
        expected == "female" and male
    ):
        look = "both sexes" if male and female else f"a {'man' if male else 'woman'}"
        basis = "patient is taken to be" if sex or donor_sex else "earlier sample's cells were"
        mismatch = f"The {basis} {expected}, but the cells look like those of {look}"
        advice = "Check for a swapped sample, pooled donors or a transplant (written with //)."
        warning = f"{mismatch}: a sex mismatch. {advice}"
        return result(f"{mismatch}, so X and Y are not tested.", both, None, warning)
    if not markers.typical[0].any():
        return result("The matrix lacks the Y genes that blood cells express.", both[1:], None)
    if not female and (expected == "male" or (male and markers.typical[1].any())):
        return result("", (), None)
    untested = result("XIST cannot rule out that cells without Y are a woman's.", both[1:], None)
    if female or expected or markers.level(0) < Y_TRACE:
        return untested
    if markers.typical[1].any():
        return replace(untested, warnings=(NEITHER,), unexplained=1 - kinds[MAN])
    return replace(untested, warnings=(NO_XIST,) * bool((kinds[MAN] < 0.1).sum() >= MIN_SEX_CELLS))


def _markers(sample: Sample) -> Markers:
    genes = sample.assayed.named(SEX_MARKERS)
    of_y, values = genes.symbol != XIST, sample.of_markers(genes.column)
    y_rates = np.array([Y_PER_MILLION[name] for name in genes.symbol[of_y]], dtype=float)
    rates = np.array([y_rates.sum(), XIST_PER_MILLION * (~of_y).any()])
    rates[0] *= rates[0] >= MIN_Y_PER_MILLION
    # Reads repeat molecules. Counted as if a cell had a UMI assay's depth, they weigh alike.
    thinning = np.minimum(1, 20_000 / sample.totals) if sample.reads else 1
    typical = np.outer(rates / 1e6, sample.totals) * thinning
    counts = np.array([of_y, ~of_y], dtype=float) @ values * thinning * (typical > 0)
    return Markers(genes.column[of_y], y_rates / 1e6, values[of_y], counts, typical)


def _fit_kinds(markers: Markers) -> tuple[np.ndarray, np.ndarray]:
    """Likelihoods and probabilities (3, cells), by EM over the shares and the markers' levels."""
    # Cells that are alike in their markers and depth are counted once.
    depth = np.round(8 * np.log(markers.typical.sum(axis=0) + 1e-9))
    keys = np.rint(markers.counts).clip(max=999).T @ [1, 1e3] + 1e6 * depth
    _, first, group, cells = np.unique(keys, True, True, True)
    counts, typical = markers.counts[:, first], markers.typical[:, first]
    shares, made, not_made = np.array([0.45, 0.45, 0.1]), np.ones(2), np.full(2, 0.02)
    for _ in range(100):
        mean = np.where(MAKES, made, not_made)[:, :, None] * typical + 1e-9
        total = mean + MARKER_SIZE
        fit = (counts * np.log(mean / total) - MARKER_SIZE * np.log(total)).sum(axis=1)
        likelihood = np.exp(fit - fit.max(axis=0))
        member = shares[:, None] * likelihood
        member /= member.sum(axis=0)
        shares = (member @ cells + 0.5) / (cells.sum() + 1.5)
        making = MAKES.T @ member
        made, not_made = (
            np.clip(((w * counts) @ cells + usual) / ((w * typical) @ cells + 1), *bounds)
            for w, usual, bounds in ((making, 1, MADE), (1 - making, 0.02, NOT_MADE))
        )
    return likelihood[:, group], member[:, group]
