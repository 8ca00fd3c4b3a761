"""The shared accuracy benchmark, with each sample's own data set left out of the profiles.

The shipped profiles are pooled from the benchmark's cells, so a sample would meet itself there.
"""

import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT.parent / "shared" / "bench"
if not BENCH.is_dir():
    sys.exit(f"This benchmark needs {BENCH} and the data beside it.")
sys.path.insert(0, str(BENCH))
import accuracy  # noqa: E402
import samples  # noqa: E402

CELLS = samples.DATA / "cells"
PARTCNV = [sys.executable, "-m", "partcnv_cli"]
HEALTHY = ("pbmc_v2", "pbmc_v3", "sorted_blood", "marrow")
JOBS = 2
# Samples that come from one study, each under the name of the first.
STUDIES = {"frozen_blood": "sorted_blood", "skin2": "skin1", "plasma": "marrow"}


def own_study(sample: str) -> str:
    return STUDIES.get(sample, "marrow" if "aml" in sample else sample)


def of_other_studies(lineages: Iterable[str], names: Iterable[str]) -> list[bool]:
    """Which columns of the profiles come from no study of the named samples."""
    own = set(map(own_study, names))
    return [own_study(each.partition(":")[0]) not in own for each in lineages]


def held_out_call(names: list[str], folder: Path, command: str = "call") -> list[str]:
    """The command for cells of these samples. Its profiles are written into the folder."""
    table = pd.read_csv(ROOT / "cytobands" / "profiles.tsv.gz", sep="\t", index_col=0)
    path = folder / f"{names[0]}.tsv"
    table.loc[:, of_other_studies(table.columns, names)].to_csv(path, sep="\t", na_rep="NA")
    return [*PARTCNV, command, "--profiles", str(path)]


def run_cases(cases: list[dict]) -> list[accuracy.Outcome]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(JOBS) as pool:
        calls = {name: held_out_call([name], Path(folder)) for name in {c["sample"] for c in cases}}
        return list(pool.map(lambda c: accuracy.run_case(c, calls[c["sample"]], CELLS), cases))


def planted_case(sample: str, event: str, myeloid: float, lymphoid: float, seed: int) -> dict:
    """A clone with one autosomal change, in these shares of the two lineages."""
    from partcnv_cli.karyotype.reading import read_karyotype
    from partcnv_cli.karyotype.sought import hypothesis_of

    karyotype = karyotype_with([event])
    segments = [
        [each.region.chromosome, each.region.start, each.region.end, 0.5 + (each.change == "gain")]
        for each in hypothesis_of(read_karyotype(karyotype)).aberrations
    ]
    clone = {"share": {"myeloid": myeloid, "lymphoid": lymphoid}, "segments": segments}
    name = f"{sample}/{event}/{myeloid:.3g}/{lymphoid:.3g}"
    return {"id": name, "sample": sample, "karyotype": karyotype, "clones": [clone], "seed": seed}


def karyotype_with(events: list[str]) -> str:
    """A clone for each event, in 5 metaphases, beside 15 normal ones."""
    counts = [46 + event.startswith("+") - event.startswith("-") for event in events]
    clones = [f"{count},XY,{event}[5]" for count, event in zip(counts, events, strict=True)]
    return "/".join([*clones, "46,XY[15]"])
