"""The time of `partcnv contrast` on 10,000 simulated cells, with 5,000 gene sets.

    python benchmarks/contrast_speed.py

Exits 1 when the target is missed.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from partcnv_cli.counts.read import read_counts

CELLS = 10_000
GENE_SETS = 5_000
MAX_SECONDS = 30
KARYOTYPE = "45,XY,-7[10]/46,XY[10]"


def partcnv(*arguments: object) -> float:
    """Run the command, and return its CPU time."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "partcnv_cli", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(home: Path) -> int:
    counts, calls = home / "counts", home / "calls"
    partcnv("simulate", "--karyotype", KARYOTYPE, "--cells", CELLS, "--out", counts)
    partcnv("call", counts, "--karyotype", KARYOTYPE, "--out", calls)
    rng, symbols = np.random.default_rng(0), read_counts(counts).symbols
    with (home / "sets.gmt").open("w") as file:
        for number in range(GENE_SETS):
            print(f"set_{number}", "", *rng.choice(symbols, 100), sep="\t", file=file)
    # One type holds every cell, which makes the largest regressions.
    barcodes = pd.read_csv(counts / "truth.tsv", sep="\t")[["barcode"]]
    barcodes.assign(cell_type="all").to_csv(home / "one.csv", index=False)

    seconds = {}
    for name, options in (("clusters", ()), ("one type", ("--cell-types", home / "one.csv"))):
        places = "--calls", calls, "--out", home / name, "--gene-sets", home / "sets.gmt"
        seconds[name] = partcnv("contrast", counts, *places, *options)
        compared = json.loads((home / name / "contrast.json").read_text())["comparisons"]
        print(pd.DataFrame(compared).to_string(index=False))
    print(f"{CELLS:,} cells: " + ", ".join(f"{name} {s:.1f} s" for name, s in seconds.items()))
    return int(max(seconds.values()) > MAX_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
