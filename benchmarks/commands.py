"""Time every command, `call` on every format, and the Python functions, on simulated samples.

python benchmarks/commands.py [--cells 1000 10000 100000] [--threads 2]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

KARYOTYPE = "46,XY,del(5)(q13q33)[6]/45,idem,-7[8]/46,XY[6]"
LISTED = ("--karyotype", KARYOTYPE)
# A table with a column for each cell takes 50 kB a cell, and reads without UMIs come in plates.
MOST_DENSE_CELLS = 10_000
PARTCNV = (sys.executable, "-m", "partcnv_cli")
# The karyotype's two losses, as bulk DNA would show them.
LOSSES = {"chr5": (67_400_000, 160_500_000), "chr7": (1, 159_000_000)}


def measure(*command: object) -> str:
    """Wall seconds and peak MiB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{time.perf_counter() - start:.1f} s, {peak:,.0f} MiB"


def write_formats(home: Path) -> None:
    import anndata
    import pandas as pd
    from scipy import io, sparse
    from zlib_ng import gzip_ng

    from partcnv_cli.counts.read import read_counts

    matrix = read_counts(home / "sample")
    names = (pd.DataFrame(index=each) for each in (matrix.barcodes, matrix.gene_ids))
    anndata.AnnData(sparse.csr_matrix(matrix.counts, dtype="f"), *names).write_h5ad(home / "a.h5ad")
    (mtx := home / "mtx").mkdir()
    with gzip_ng.open(mtx / "matrix.mtx.gz", "wb", compresslevel=2) as file:
        io.mmwrite(file, matrix.counts.T.astype("i"))
    (mtx / "barcodes.tsv").write_text("\n".join(matrix.barcodes))
    (mtx / "features.tsv").write_text("\n".join(matrix.gene_ids + "\t" + matrix.symbols))
    if len(matrix.barcodes) <= MOST_DENSE_CELLS:
        with (home / "a.csv").open("w") as table:
            print("gene", *matrix.barcodes, sep=",", file=table)
            for gene, row in zip(matrix.gene_ids, matrix.counts.T.toarray(), strict=True):
                print(gene, ",".join(map(str, row.tolist())), sep=",", file=table)


def commands(home: Path, cells: int, threads: int) -> Iterator[tuple[str, tuple]]:
    sample, calls, cohort, sheet = (home / each for each in ("sample", "calls", "all", "sheet.tsv"))
    threaded, out = ("--threads", threads), ("--out", home / "out", "--force")
    call = (*LISTED, *threaded, *out)
    yield "`simulate`", ("simulate", *LISTED, "--cells", cells, "--out", sample)
    # In a process of its own, since a child's peak memory begins with its parent's.
    (writer := get_context("spawn").Process(target=write_formats, args=(home,))).start()
    writer.join()
    yield "`call`, Cell Ranger HDF5", ("call", sample, *LISTED, *threaded, "--out", calls)
    yield "`call`, `.h5ad`", ("call", home / "a.h5ad", *call)
    yield "`call`, gzipped MTX", ("call", home / "mtx", *call)
    if cells <= MOST_DENSE_CELLS:
        yield "`call`, CSV", ("call", home / "a.csv", *call)
        yield "`normalize`", ("normalize", sample, "--allow-umi", *threaded, *out)
    yield "`call --doublets`", ("call", sample, "--doublets", *call)
    yield "`call --method partcnvh`", ("call", sample, "--method", "partcnvh", *call)
    yield "`power`", ("power", sample, *LISTED, *threaded)
    yield "`contrast`", ("contrast", sample, "--calls", calls, *threaded, "--out", home / "genes")
    yield "`report`", ("report", calls)
    yield "`query`", ("query", calls, "--region", "5q31", "--region", "TP53")
    yield "`annotate`", ("annotate", home / "a.h5ad", calls, "--out", home / "b.h5ad")
    sheet.write_text(f"sample\tcounts\tkaryotype\nS1\t{sample}\t{KARYOTYPE}\n")
    yield "`batch`, one sample", ("batch", sheet, *threaded, "--out", cohort)
    yield "`collect`", ("collect", cohort)


def patients_files(home: Path, cells: int, threads: int) -> Iterator[tuple[str, tuple, str]]:
    """Each with its command and its Python. It needs the folders of `commands`."""
    halves, later, dna = [home / "lane1", home / "lane2"], home / "later", home / "dna.tsv"
    for seed, (path, size) in enumerate(zip([*halves, later], [2, 2, 1], strict=True), start=1):
        design = "--cells", cells // size, "--seed", seed
        measure(*PARTCNV, "simulate", *LISTED, *design, "--out", path)
    rows = [f"{name}\t{start}\t{end}\t1" for name, (start, end) in LOSSES.items()]
    rows += [f"chr{number}\t1\t130000000\t2" for number in (1, 2, 3, 4, 6, 8)]
    dna.write_text("\n".join(["# GRCh38", "chromosome\tstart\tend\tcn", *rows]))
    for name, counts, option, value in [
        ("one library", [home / "sample"], "karyotype", KARYOTYPE),
        ("two libraries", halves, "karyotype", KARYOTYPE),
        ("`--dna`", [home / "sample"], "dna", dna),
        ("`--earlier`", [later], "earlier", home / "calls"),
    ]:
        out = "--threads", threads, "--out", home / "out", "--force"
        keywords = f"{option}={str(value)!r}, threads={threads}"
        python = f"call({list(map(str, counts))}, {keywords})"
        yield f"`call`, {name}", ("call", *counts, f"--{option}", value, *out), python
    python = f"profiles({str(home / 'all')!r}, {str(home / 'two.tsv.gz')!r})"
    yield "`profiles`", ("profiles", home / "all", "--out", home / "one.tsv.gz"), python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--threads", type=int, default=2)
    options, table = parser.parse_args(), {}
    for cells in options.cells:
        with tempfile.TemporaryDirectory() as folder:
            for name, arguments in commands(Path(folder), cells, options.threads):
                table.setdefault(name, {})[cells] = measure(*PARTCNV, *arguments)
            for name, arguments, python in patients_files(Path(folder), cells, options.threads):
                table.setdefault(name, {})[cells] = measure(*PARTCNV, *arguments)
                script = sys.executable, "-c", f"import partcnv; partcnv.{python}"
                table.setdefault(f"{name}, in Python", {})[cells] = measure(*script)
    print("| Command |", *(f"{cells:,} cells |" for cells in options.cells))
    print("|---" * (len(options.cells) + 1) + "|")
    for name, costs in table.items():
        print(f"| {name} |", *(f"{costs.get(cells, '')} |" for cells in options.cells))
    print("parse:", measure(*PARTCNV, "parse", KARYOTYPE))
    print("--help:", measure(*PARTCNV, "--help"))
    print("import partcnv:", measure(sys.executable, "-c", "import partcnv"))


if __name__ == "__main__":
    main()
