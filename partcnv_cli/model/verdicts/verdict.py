"""A change's verdict and its reason, from its support and from the power to have seen it."""

from dataclasses import dataclass

import numpy as np

from partcnv_cli.data.fit import Verdict
from partcnv_cli.data.shares import as_percent
from partcnv_cli.model.search.outlook import Unchanged
from partcnv_cli.model.search.presence import DETECTED_FROM, RULED_OUT_UP_TO, Support

# `not_detected` needs the power to see a clone of the reported size, taken within these bounds:
# a share of the metaphases is often far above the share of cells.
RULED_OUT_SIZES = (0.05, 0.25)
# The probability of a listed change that the sample could not have shown, and the largest share of
# the cells that it is taken to be in.
UNKNOWN, LARGEST_SHARE = 0.5, 0.9
UNTESTED_CARRIER = UNKNOWN * LARGEST_SHARE
SAME_AS_DECLARED = (
    "The cells differ from the normal profiles, but so do those known to be normal. Either the "
    "assay miscounts the region, or they all carry it."
)
X_CAVEAT = "X inactivation hides most changes in the dosage of X."


@dataclass(frozen=True)
class Judgement:
    reason: str
    presence: float = UNKNOWN  # the probability that any cells carry it
    support: Support | None = None
    counts: Unchanged | None = None  # what its power is worked out from
    smallest: float | None = None  # share of cells that would have been detected
    largest: float = 1.0  # the 97.5% bound on its share, if it is not detected
    # (cells,) or one for all: the probability of being a carrier, if it is not detected.
    doubt: np.ndarray | float = UNTESTED_CARRIER
    # The part of that which the cells themselves point to, in whatever clone they are.
    suspects: np.ndarray | float = 0.0
    # The share of all cells that may lack it, though they are in a clone that has it.
    lacking: float = 0.0

    @property
    def verdict(self) -> Verdict:
        if self.presence >= DETECTED_FROM:
            return "detected"
        return "not_detected" if self.presence <= RULED_OUT_UP_TO else "inconclusive"


def judge_present(support: Support, counts: Unchanged, alone: float) -> Judgement:
    """For a change of the tree. `alone` is its threshold as a clone's only change."""
    presence, smallest = support.presence, counts.outlook().smallest_clone(alone)
    sure = presence >= DETECTED_FROM
    what = "The cells show it" if sure else "The cells neither show it nor rule it out"
    return Judgement(f"{what}: {support}.", presence, support, counts, smallest)


def judge_absent(
    support: Support, carriers: np.ndarray, counts: Unchanged, alone: float, reported: float | None
) -> Judgement:
    """For a listed change that the tree lacks, from the best way of adding it.

    That way has the `carriers` (cells,). `reported` is the change's share of the metaphases.
    """
    presence, largest = support.presence, counts.largest_missed_clone()
    smallest = counts.outlook().smallest_clone(alone)
    reach = (
        f"a clone in {as_percent(smallest)} of the cells or more"
        if smallest
        else "no clone of any size"
    )
    size = np.clip(reported or 1, *RULED_OUT_SIZES)
    if presence > RULED_OUT_UP_TO:
        reason = f"About {as_percent(float(carriers.mean()))} of the cells may have it: {support}."
        largest = max(largest, float(carriers.mean()))
    elif smallest is None or smallest > size:
        only, presence = "only " if smallest else "", UNKNOWN
        reason = f"Too few cells, or counts in its genes: {only}{reach} would have been detected."
    elif largest > RULED_OUT_SIZES[1]:
        # Power falls again as a clone comes to fill the sample, and leaves no contrast.
        reason = "The cells show no clone among others, but nearly all of them may carry it."
        smallest, presence = None, UNKNOWN
    elif largest > size:
        reason = f"The cells do not show it, but up to {as_percent(largest)} of them may have it."
        presence = UNKNOWN
    else:
        reason = f"The cells do not show it, and {reach} would have been detected."
        doubt = presence * counts.probability(largest / 2)
        return Judgement(reason, presence, support, counts, smallest, largest, doubt)
    # It may also be in the largest clone that the counts allow.
    largest = max(largest, smallest or 1.0)
    unseen = UNKNOWN * counts.probability(min(largest, LARGEST_SHARE))
    suspects = support.presence * carriers
    doubt = np.maximum(suspects, unseen)
    return Judgement(reason, presence, support, counts, smallest, largest, doubt, suspects)
