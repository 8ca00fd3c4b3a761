"""The main job: parse, load, locate genes, fit, write."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from partcnv_cli.counts.labels import read_labels
from partcnv_cli.counts.prepare import QcLimits, prepare
from partcnv_cli.counts.read import checksum, read_counts
from partcnv_cli.hypothesis import Hypothesis
from partcnv_cli.karyotype.aberrations import hypothesis_of
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.regions import hypothesis_of_regions
from partcnv_cli.model.fit import Fit
from partcnv_cli.model.methods import fit_sample
from partcnv_cli.options import CallOptions, Normalization
from partcnv_cli.results import summary, tables
from partcnv_cli.results.folder import result_folder
from partcnv_cli.results.report_data import write_report_data


def read_hypothesis(options: CallOptions) -> Hypothesis:
    if options.karyotype is None:
        return hypothesis_of_regions(options.region, options.change, options.fraction)
    return hypothesis_of(read_karyotype(options.karyotype))


def run_call(
    options: CallOptions,
    out: Path,
    *,
    force: bool = False,
    threads: int = 1,
    step: Callable[[str], None] = lambda name: None,
) -> dict[str, Any]:
    """Write the result folder, and return its summary. `step` is told how far the work is."""
    hypothesis = read_hypothesis(options)
    inputs = [value for value in vars(options).values() if isinstance(value, Path)]
    with result_folder(out, force=force, inputs=inputs) as staging, threadpool_limits(1):
        step("Reading the counts")
        matrix = read_counts(options.counts, layer=options.layer, threads=threads)
        limits = QcLimits(options.min_genes, options.max_mito, options.min_gene_share)
        prepared = prepare(matrix, limits=limits, cells=options.cells, gtf=options.genes)
        sample = prepared.sample
        cell_types = options.cell_types and read_labels(
            options.cell_types, matrix.barcodes, "cell type"
        )

        step("Fitting")
        if hypothesis.aberrations:
            fit = fit_sample(sample, hypothesis, options.method)
        else:
            fit = Fit((), np.ones((len(sample), 1)), ("There is nothing to look for.",))

        step("Writing the results")
        called = tables.calls(hypothesis, fit)
        cells = tables.cell_table(matrix.barcodes, prepared.qc, sample.rows, called)
        genes, counts_per_cell = tables.gene_table(sample, hypothesis, fit)
        tables.write_table(cells, staging / "cells.tsv")
        tables.write_table(genes, staging / "genes.tsv")
        if cell_types is not None:
            shares = tables.cell_type_table(cell_types[sample.rows], hypothesis, fit)
            tables.write_table(shares, staging / "cell_types.tsv")
        types = None if cell_types is None else cell_types[sample.rows]
        write_report_data(hypothesis, fit, called, types, staging)
        content = {
            **summary.describe_run(
                options, checksum(options.counts), prepared, Normalization.DEPTH
            ),
            **summary.describe_fit(hypothesis, fit, called, counts_per_cell),
            "warnings": [*prepared.warnings, *fit.warnings],
        }
        summary.write_json(content, staging / "summary.json")
    return content
