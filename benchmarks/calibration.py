"""Check the default method's probabilities, intervals and detection limits on simulated samples.

    python benchmarks/calibration.py

Exits 1 when a check fails.
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from partcnv_cli.analysis import Analysis, analyse
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.profile_tables import shipped_profiles
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.simulation.design import Design
from partcnv_cli.simulation.drawing import simulate_sample

Check = tuple[str, bool]

# A small region leaves many cells in doubt, which is where calibration shows.
SMALL, LARGE = "46,XY,del(20)(q11.1q13.1)[6]/46,XY[14]", "45,XY,-7[6]/46,XY[14]"


def called(karyotype: str, share: float, seed: int) -> tuple[Analysis, np.ndarray]:
    """The analysis of a sample with this share of carriers, and which cells those are."""
    hypothesis = make_hypothesis(karyotype)
    made = simulate_sample(hypothesis, Design(seed=seed, fractions={"clone_1": share}))
    sample = prepare(made.matrix, limits=QcLimits()).sample
    carrier = made.truth["clone"].to_numpy()[sample.rows] == "clone_1"
    return analyse(sample, hypothesis, SideInformation([shipped_profiles()])), carrier


def probabilities(seeds: range) -> Iterator[Check]:
    for karyotype in (SMALL, LARGE):
        runs = [called(karyotype, 0.3, seed) for seed in seeds]
        p = np.concatenate([each.cells["p_aberrant"] for each, _ in runs])
        carrier = np.concatenate([truth for _, truth in runs])
        error = np.abs(np.bincount((p * 5).astype(int).clip(max=4), p - carrier)).sum() / len(p)
        yield f"{karyotype}: probabilities are {error:.3f} off, in five bins", error < 0.04
        for call, truth in (("aberrant", carrier), ("normal", ~carrier)):
            right = truth[np.concatenate([each.cells["call"] for each, _ in runs]) == call].mean()
            yield f"{karyotype}: {right:.3f} of the `{call}` calls are right", right >= 0.9
        bounds = [(*each.changes[0].fraction_interval, truth.mean()) for each, truth in runs]
        covered = sum(low <= share <= high for low, high, share in bounds)
        yield f"{karyotype}: {covered} of {len(runs)} intervals hold", covered >= 0.8 * len(runs)


def detection_limits(seeds: range) -> Iterator[Check]:
    healthy = [called(LARGE, 0, seed)[0] for seed in seeds]
    quiet = sum(e.changes[0].verdict == "not_detected" and not e.fit.found for e in healthy)
    yield f"{quiet} of {len(seeds)} healthy samples show nothing", quiet == len(seeds)
    smallest = float(np.median([each.changes[0].smallest_clone or 1 for each in healthy]))
    for multiple, least, most in ((1.5, 0.8, 1), (0.2, 0, 0.2)):
        runs = [called(LARGE, multiple * smallest, seed)[0] for seed in seeds]
        rate = np.mean([each.changes[0].verdict == "detected" for each in runs])
        text = f"{rate:.0%} are detected at {multiple} times the stated limit of {smallest:.1%}"
        yield text, least <= rate <= most


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    seeds, failed = range(parser.parse_args().replicates), 0
    for checks in (probabilities, detection_limits):
        for name, holds in checks(seeds):
            print("ok    " if holds else "FAILED", name, flush=True)
            failed += not holds
    return int(failed > 0)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
