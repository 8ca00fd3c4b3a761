"""From the separate fits of the aberrations to the clones."""

from collections.abc import Mapping

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit
from partcnv_cli.data.hypothesis import AberrantClone, Hypothesis

ASSUMED = "The published methods assume that it is there, and do not test it."


def clone_probabilities(hypothesis: Hypothesis, known: dict[str, np.ndarray]) -> np.ndarray:
    """(cells, 1 + clones) from the aberrations' own probabilities, each (cells,).

    The clone with the most changes takes what they all allow, and leaves the rest to its
    ancestors. That is exact where the separate fits agree with the karyotype. Where they do not,
    a cell is at least as likely to be aberrant as to carry any one change.
    """
    left = np.column_stack(list(known.values()))
    strongest = left.max(axis=1)
    carries = np.array([[name in clone.steps for name in known] for clone in hypothesis.clones])
    kinds, kind_of = np.unique(carries, axis=0, return_inverse=True)
    kind_of = kind_of.ravel()  # NumPy 2.0.0 gives it a second axis
    taken = np.zeros((len(left), len(kinds)))
    for kind in np.argsort(-kinds.sum(axis=1), kind="stable"):
        if kinds[kind].any():
            taken[:, kind] = left[:, kinds[kind]].min(axis=1)
            left -= np.outer(taken[:, kind], kinds[kind])
    aberrant = np.clip(taken.sum(axis=1), strongest, 1)
    taken += left @ kinds.T / np.maximum(kinds.sum(axis=1), 1)
    total = taken.sum(axis=1, keepdims=True)
    np.divide(taken, total, out=taken, where=total > 0)
    # Clones that the fits cannot tell apart divide their probability as they do the metaphases.
    fractions = [clone.fraction for clone in hypothesis.clones]
    sizes = np.array(fractions if all(fractions) else [1.0] * len(fractions))
    shares = taken[:, kind_of] * sizes / np.bincount(kind_of, sizes)[kind_of]
    return np.column_stack([1 - aberrant, aberrant[:, None] * shares])


def clone_fit(
    hypothesis: Hypothesis,
    clone: AberrantClone,
    probability: np.ndarray,
    changes: Mapping[str, AberrationFit],
) -> CloneFit:
    """Its share is as uncertain as that of the least certain of its changes."""
    fraction = float(probability.mean())
    fitted = [changes[name] for name in clone.steps if not np.isnan(changes[name].fraction)]
    below = max((each.fraction - each.fraction_interval[0] for each in fitted), default=1)
    above = max((each.fraction_interval[1] - each.fraction for each in fitted), default=1)
    return CloneFit(
        clone=clone,
        parent=clone.parent_among(hypothesis.clones),
        probability=probability,
        fraction=fraction,
        fraction_interval=(
            float(np.fmax(fraction - below, 0)),
            float(np.fmin(fraction + above, 1)),
        ),
        verdict="untested" if fitted else "inconclusive",
        reason=ASSUMED if fitted else "None of its changes could be fitted.",
    )
