"""Fits that are written down, for the tests of what becomes of a fit."""

import numpy as np

from partcnv_cli.data.fit import AberrationFit, CloneFit, Share
from partcnv_cli.data.hypothesis import AberrantClone, Aberration
from partcnv_cli.genome.bands import whole_chromosome


def _share(probability, verdict):
    probability = np.array(probability, dtype=float)
    share = float(probability.mean())
    return {
        "probability": probability,
        "fraction": share,
        "fraction_interval": (share, share),
        "verdict": verdict,
        "reason": "",
    }


def unlisted(name):
    """A whole chromosome, from a name such as gain_8."""
    change, chromosome = name.split("_")
    return Aberration(name, name, whole_chromosome(f"chr{chromosome}"), change, True, None)


def change_fit(aberration, probability=(1,), verdict="detected", **known):
    genes = np.asarray(known.pop("genes", []), dtype=int)
    return AberrationFit(
        aberration=aberration,
        genes=genes,
        changed=np.ones(len(genes), dtype=bool),
        fraction_without_prior=0.5,
        **_share(probability, verdict),
        **{"refined_region": aberration.region} | known,
    )


def clone_fit(clone, probability=(1,), verdict="detected", **known):
    return CloneFit(clone=clone, **_share(probability, verdict), **known)


def found_clone(name, steps, probability=(1,)):
    return clone_fit(AberrantClone(name, "", None, steps, unrelated=True), probability, found=True)


def donor_fit(probability):
    return Share(**_share(probability, "detected"))
