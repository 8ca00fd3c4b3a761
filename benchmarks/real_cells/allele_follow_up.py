"""How far do the haplotypes of a diagnosis lower the limit of detection for a clone with one loss?

python benchmarks/real_cells/allele_follow_up.py

Monosomy 7 is planted in two parts of one person's blood, with simulated alleles. The second part is
called after the first: with no alleles, with its own alone, and with the first's haplotypes too.
"""

from dataclasses import replace
from itertools import product
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from in_process import Built, built_from, following, hypothesis_of
from scipy import sparse
from suite import CELLS, JOBS

from partcnv_cli.counts.alleles.cell_alleles import cell_alleles, read_pileup

import alleles  # isort: skip
import mixtures  # isort: skip
import snps  # isort: skip

LOSS = ["chr7", 0, 159e6]
DIAGNOSIS_CELLS, FOLLOW_UP_CELLS = 900, 1_200
SAMPLES, CARRIERS, REPLICATES = ("pbmc_v2", "frozen_blood"), (3, 6, 12, 25), 3


def part(sample: str, take: list[int], share: float, seed: int) -> mixtures.Mixture:
    clone = {"share": {"myeloid": share, "lymphoid": share}, "segments": [[*LOSS, 0.5]]}
    case = {"cells": [{"sample": sample, "take": take}], "clones": [clone], "seed": seed}
    mixture = mixtures.build(case, CELLS)
    barcodes = f"S{seed}" + mixture.sample.barcodes
    return mixtures.Mixture(
        replace(mixture.sample, barcodes=barcodes), mixture.cells.set_axis(barcodes)
    )


def write_alleles(parts: list[mixtures.Mixture], seed: int, folder: Path) -> None:
    """For all the parts at once, which makes them one person's."""
    cells = pd.concat(each.cells for each in parts)
    counts = sparse.vstack([each.sample.counts for each in parts], format="csr")
    sample = replace(parts[0].sample, counts=counts, barcodes=cells.index.to_numpy())
    case = {"copies": [[*LOSS, 1, 0]], "seed": seed}
    snps.write_cellsnp(alleles.simulated(case, mixtures.Mixture(sample, cells)), folder)


def trials(sample: str, replicate: int) -> list[dict]:
    later = [DIAGNOSIS_CELLS, DIAGNOSIS_CELLS + FOLLOW_UP_CELLS]
    parts = [part(sample, [0, DIAGNOSIS_CELLS], 0.6, 0)]
    parts += [
        part(sample, later, n / FOLLOW_UP_CELLS, 100 * replicate + n + 1) for n in (0, *CARRIERS)
    ]
    case, built = {"cells": [{"sample": sample}], "arguments": []}, []
    with TemporaryDirectory() as name:
        write_alleles(parts, replicate, folder := Path(name, "cellsnp"))
        for each in (built_from(case, mixture) for mixture in parts):
            own = cell_alleles(folder, read_pileup(folder), each.cells.index.to_numpy()).alleles
            built.append(with_side(each, alleles=own))
    diagnosis, rows = built[0].call(), []
    hypothesis = following(diagnosis, hypothesis_of([]))
    for carriers, each in zip((0, *CARRIERS), built[1:], strict=True):
        truth = (each.cells["truth"] == "carrier").to_numpy()
        for way, given in {
            "no alleles": with_side(each, alleles=None),
            "own alleles": each,
            "earlier haplotypes": with_side(each, haplotypes=diagnosis.fit.haplotypes),
        }.items():
            clone = given.call(hypothesis).fit.clones[0]
            rows.append(
                {
                    "way": way,
                    "expected": carriers,
                    "trials": 1,
                    "detected": clone.verdict == "detected",
                }
                | {"carriers": truth.sum(), "called": np.sum(truth & (clone.probability >= 0.5))}
                | {"wrong": np.sum(~truth & (clone.probability >= 0.5))}
            )
    return rows


def with_side(built: Built, **changes: object) -> Built:
    return replace(built, side=replace(built.side, **changes))


if __name__ == "__main__":
    with Pool(JOBS) as pool:
        results = pool.starmap(trials, product(SAMPLES, range(REPLICATES)), 1)
    table = pd.DataFrame(row for rows in results for row in rows)
    print(table.groupby(["way", "expected"], sort=True).sum())
