"""How `partcnv batch` grows with the number of samples, or with --sizes with a sample's cells.

    python benchmarks/cohort_scale.py [--sizes]

Exits 1 when time is not linear in the samples or memory is not flat. With --sizes, when a sample
needs more memory than the workflow asks for, or its report is too large.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from partcnv_cli.cohort.plan import ENGINE_MEMORY_MB

KARYOTYPE = "46,XY,del(5)(q13q33)[6]/45,idem,-7[8]/46,XY[6]"
MATRIX = "filtered_feature_bc_matrix.h5"
COHORTS = (5, 25, 100)
# The rows take turns among a few small matrices. Each is read and fitted anew in its own process.
SEEDS, SMALL_CELLS = 5, 200
SIZES = (1_000, 10_000, 100_000)
MAX_TIME_GROWTH, MAX_MEMORY_GROWTH = 1.25, 1.1
MAX_REPORT_BYTES = 5_000_000


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_mb: float  # of the largest process; a sample's process begins with all that its parent has
    output: str


def partcnv(*arguments: object) -> Cost:
    command = [sys.executable, "-m", "partcnv_cli", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        assert run.stdout
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak / 1e6, output)


def simulate(home: Path, cells: int, seed: int = 0) -> Path:
    out = home / f"counts_{cells}_{seed}"
    partcnv("simulate", "--karyotype", KARYOTYPE, "--cells", cells, "--seed", seed, "--out", out)
    return out / MATRIX


def write_sheet(path: Path, matrices: Sequence[Path]) -> Path:
    rows = (f"s{number}\t{matrix}\t{KARYOTYPE}\n" for number, matrix in enumerate(matrices))
    path.write_text("sample\tcounts\tkaryotype\n" + "".join(rows))
    return path


def by_samples(home: Path) -> bool:
    matrices = [simulate(home, SMALL_CELLS, seed) for seed in range(SEEDS)]
    print("samples\tcpu_s\twall_s\tpeak_mb\trerun_cpu_s")
    costs = []
    for samples in COHORTS:
        sheet = write_sheet(home / f"{samples}.tsv", (matrices * samples)[:samples])
        cost, rerun = (partcnv("batch", sheet, "--out", home / str(samples)) for _ in range(2))
        print(f"{samples}\t{cost.cpu:.1f}\t{cost.wall:.1f}\t{cost.peak_mb:.0f}\t{rerun.cpu:.1f}")
        costs.append(cost)
    early, late = (
        (costs[step + 1].cpu - costs[step].cpu) / (COHORTS[step + 1] - COHORTS[step])
        for step in range(2)
    )
    memory = costs[-1].peak_mb / costs[0].peak_mb
    print(f"A further sample takes {early:.2f} s, then {late:.2f} s; memory grows {memory:.2f}x.")
    return late / early <= MAX_TIME_GROWTH and memory <= MAX_MEMORY_GROWTH


def by_cells(home: Path) -> bool:
    print("cells\tinput_mb\tcpu_s\tpeak_mb\trequest_mb\treport_kb")
    met = True
    for cells in SIZES:
        matrix, out = simulate(home, cells), home / str(cells)
        sheet = write_sheet(home / f"{cells}.tsv", [matrix])
        listing = partcnv("batch", sheet, "--check").output.splitlines()
        request = int(next(csv.DictReader(listing, delimiter="\t"))["memory_mb"])
        cost = partcnv("batch", sheet, "--out", out, "--report")
        report = (out / "s0" / "report.html").stat().st_size
        figures = matrix.stat().st_size / 1e6, cost.cpu, cost.peak_mb, request, report / 1e3
        print(cells, *(f"{figure:.0f}" for figure in figures), sep="\t")
        met &= cost.peak_mb + ENGINE_MEMORY_MB < request and report < MAX_REPORT_BYTES
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", action="store_true", help="one sample of up to 100,000 cells")
    measure = by_cells if parser.parse_args().sizes else by_samples
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not measure(Path(folder)))
