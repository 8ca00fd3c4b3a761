"""The core: a sample, a hypothesis and a method give each cell's call. No path, no terminal."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from partcnv_cli.data.fit import AberrationFit, Fit
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.options import Method
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.model.lineages import lineage_shares

if TYPE_CHECKING:
    import pandas as pd

    from partcnv_cli.model.verdicts.forecast import Forecast

    PerCell = np.ndarray | pd.Series

ABERRANT_FROM, NORMAL_UP_TO = 0.9, 0.1
# The share of the carriers that the cells called normal may be expected to hold, and the lowest
# that the limit for that call goes for its sake.
MISSED_CARRIERS, ALWAYS_NORMAL_UP_TO = 0.05, 0.02
DECIMALS = 4
CALLS = ("aberrant", "unlisted", "uncertain", "normal")
NORMAL, DONOR = "normal", "donor"
SCORE = "cnv_score"


@dataclass(frozen=True)
class Analysis:
    """Arrays have an entry for each of the sample's cells: NaN or None where nothing is known."""

    sample: Sample
    hypothesis: Hypothesis
    fit: Fit
    labels: dict[str, np.ndarray]  # `normal`, each clone and `donor` -> its probability
    cells: dict[str, np.ndarray]  # call, p_aberrant, clone, p_clone, p_found, p_<change>, SCORE
    normal_limit: float  # the probability of a change up to which a cell was called normal

    @property
    def changes(self) -> tuple[AberrationFit, ...]:
        return (*self.fit.aberrations, *self.fit.found)


def analyse(
    sample: Sample,
    hypothesis: Hypothesis,
    side_information: SideInformation,
    *,
    method: Method = Method.ADJUSTED,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Analysis:
    # Each method loads only the parts of SciPy that it uses.
    if method == Method.ADJUSTED:
        from partcnv_cli.model.adjusted import fit_adjusted

        fit = fit_adjusted(
            sample, hypothesis, side_information, seed=seed, threads=threads, progress=progress
        )
    else:
        from partcnv_cli.model.published.method import fit_published

        fit = fit_published(sample, hypothesis, refine=method == Method.PARTCNVH)
    clones = tuple(
        replace(each, lineages=lineage_shares(sample, each.probability))
        if each.verdict in ("detected", "untested")
        else each
        for each in fit.clones
    )
    fit = replace(fit, clones=clones)
    return call_cells(sample, hypothesis, fit)


def analyse_power(
    sample: Sample,
    hypothesis: Hypothesis,
    side_information: SideInformation,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[list["Forecast"], tuple[str, ...]]:
    """What the default method could show of each listed change; and warnings."""
    from partcnv_cli.model.sex import check_sex
    from partcnv_cli.model.verdicts.findings import find
    from partcnv_cli.model.verdicts.forecast import forecast

    sex = check_sex(sample, hypothesis)
    findings = find(sample, hypothesis, side_information, sex, seed, threads, progress)
    return forecast(sample, hypothesis, findings), sex.warnings


def call_cells(sample: Sample, hypothesis: Hypothesis, fit: Fit) -> Analysis:
    aberrant = _as_printed(_p_listed(fit))
    # Where there was no scan, the listed changes alone decide.
    found = np.zeros_like(aberrant) if fit.p_found is None else _as_printed(fit.p_found)
    call = np.full(len(aberrant), "uncertain", dtype=object)
    call[aberrant >= ABERRANT_FROM] = "aberrant"
    call[(aberrant <= NORMAL_UP_TO) & (found >= ABERRANT_FROM)] = "unlisted"
    changed = np.maximum(aberrant, found)
    limit = normal_limit(changed)
    call[changed <= limit] = NORMAL
    call[np.isnan(aberrant)] = None

    labels = _label_probabilities(fit, np.maximum(aberrant, np.nan_to_num(found)))
    clone, p_clone = _best_labels(
        labels, aberrant, {e.clone.id for e in fit.clones if not e.clone.unrelated}
    )
    cells = {"call": call, "p_aberrant": aberrant, "clone": clone, "p_clone": p_clone}
    cells |= {f"p_{each.aberration.id}": each.probability for each in fit.aberrations}
    cells["p_found"] = np.full(len(call), np.nan) if fit.p_found is None else found
    cells |= {f"p_{each.aberration.id}": each.probability for each in fit.found}
    cells[SCORE] = np.full(len(call), np.nan) if fit.changed_share is None else fit.changed_share
    return Analysis(sample, hypothesis, fit, labels, cells, limit)


def normal_limit(changed: np.ndarray) -> float:
    """Up to this probability of a change, among these (cells,), a cell is called normal.

    A weak change in few cells leaves many of its carriers under a tenth, by its rarity alone.
    """
    rising = np.sort(np.nan_to_num(changed))
    too_many = rising[rising.cumsum() > MISSED_CARRIERS * rising.sum()]
    below = _as_printed(too_many.min(initial=1) - 10**-DECIMALS)
    return float(np.clip(below, ALWAYS_NORMAL_UP_TO, NORMAL_UP_TO))


def is_sure(label: "str | PerCell", probability: "PerCell", call: "PerCell") -> np.ndarray:
    """Whether each cell surely has the label: it is that probable, and the cell's call agrees.

    A call says nothing of whose cell it is, so the donor's label needs none.
    """
    changed = (call == "aberrant") | (call == "unlisted")
    agrees = np.where(label == NORMAL, call == NORMAL, changed | (label == DONOR))
    return agrees & (_as_printed(np.asarray(probability)) >= ABERRANT_FROM)


def _p_listed(fit: Fit) -> np.ndarray:
    """A clone that was found earlier and is written now keeps its name, and counts as listed."""
    listed = fit.p_aberrant
    for each in fit.clones:
        if each.clone.iscn and each.clone.unrelated:
            join = np.add if each.verdict == "detected" else np.maximum
            listed = join(listed, each.probability)
    return listed


def _as_printed(probability: np.ndarray) -> np.ndarray:
    """So that a call never disagrees with the number beside it."""
    return np.clip(probability.astype(float), 0, 1).round(DECIMALS)


def _label_probabilities(fit: Fit, changed: np.ndarray) -> dict[str, np.ndarray]:
    """`changed` is each cell's probability of some change, which bounds that of `normal`."""
    clones = {each.clone.id: each.probability for each in fit.clones}
    donor = {} if fit.donor is None else {DONOR: fit.donor.probability}
    outside = 1 - np.maximum(changed, sum(map(np.nan_to_num, clones.values())))
    normal = np.clip(outside - sum(map(np.nan_to_num, donor.values())), 0, 1)
    return {NORMAL: normal, **clones, **donor}


def _best_labels(
    labels: dict[str, np.ndarray], aberrant: np.ndarray, related: set[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's most probable label, and its probability."""
    names = np.array(list(labels), dtype=object)
    probabilities = np.nan_to_num(np.array(list(labels.values()), dtype=float))
    # A listed clone may lead a divided field, while the cell more probably carries none of them.
    listed = np.array([name in related for name in labels])
    probabilities[np.ix_(listed, aberrant < 0.5)] = 0
    label, best = names[probabilities.argmax(axis=0)], probabilities.max(axis=0)
    unknown = np.isnan(aberrant) & (best < 0.5)
    label[unknown], best[unknown] = None, np.nan
    return label, best
