"""The main job: parse, load, locate genes, fit, write."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from partcnv_cli.analysis import analyse, analyse_power
from partcnv_cli.counts.alleles.file_names import allele_files
from partcnv_cli.counts.read import input_files
from partcnv_cli.data.options import IN_MEMORY, CallOptions
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.io.folder import result_folder
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.loading import load, read_hypothesis, read_listed
from partcnv_cli.results import summary
from partcnv_cli.results.contents import ResultFiles
from partcnv_cli.results.copy_numbers import BinnedCells, segment_tables
from partcnv_cli.results.follow_up import describe_follow_up, earlier_karyotypes, unrelated_clone
from partcnv_cli.results.gene_means import gene_table
from partcnv_cli.results.haplotype_file import IDENTIFIES
from partcnv_cli.results.laboratory import describe_laboratory
from partcnv_cli.results.limit_table import LIMITS, limit_table
from partcnv_cli.results.lineage_pools import pool_lineages
from partcnv_cli.results.report_data import report_tables
from partcnv_cli.results.suggestion import suggestion
from partcnv_cli.results.tables import cell_table, cell_type_table

if TYPE_CHECKING:
    from anndata import AnnData

# What `power` forecasts when nothing is listed.
COMMON_KARYOTYPE = "45,U,-5/46,U,del(5)(q13q33)/45,U,-7/47,U,+8/46,U,del(20)(q11.2q13.3)"


def run_call(
    options: CallOptions,
    out: Path,
    *,
    force: bool = False,
    remade: Sequence[str] = (),
    threads: int = 1,
    step: Progress = silent,
) -> dict[str, Any]:
    """Write the result folder, and return its summary. The caller adds the files `remade` again."""
    counts = [each.counts for each in options.libraries]
    with result_folder(out, force=force, inputs=files_read(options), remade=remade) as staging:
        files = call_sample(counts, options, threads=threads, step=step)
        files.write(staging, out)
    return files.summary


def files_read(options: CallOptions) -> list[Path]:
    files = []
    for name, path in options.paths:
        if name == "counts":
            files += [] if path is IN_MEMORY else input_files(path)
        else:
            files += allele_files(path) if name == "alleles" else [path]
    return files


def call_sample(
    counts: Sequence["Path | AnnData"], options: CallOptions, *, threads: int, step: Progress
) -> ResultFiles:
    """`counts` are those of `options.libraries`, which have only a name for an object."""
    listed = read_listed(options)
    hypothesis = read_hypothesis(options, listed)
    earlier = earlier_karyotypes(options.earlier) if options.earlier else []
    with threadpool_limits(1), load(counts, options, hypothesis, threads, step) as loaded:
        prepared, cell_types = loaded.prepared, loaded.cell_types

        step("Fitting")
        analysis = analyse(
            prepared.sample,
            hypothesis,
            loaded.aids,
            method=options.method,
            seed=options.seed,
            threads=threads,
            progress=step,
        )

        step("Making the tables")
        genes, counts_per_cell = gene_table(analysis)
        pools = pool_lineages(analysis, loaded.fingerprints)
    number = loaded.aids.library
    libraries = None if number is None else np.array(loaded.libraries, dtype=object)[number]
    tables = {
        "cells.tsv": cell_table(loaded.barcodes, prepared, analysis),
        "genes.tsv": genes,
        **segment_tables(analysis),
        LIMITS: limit_table(analysis.fit.limits),
        **report_tables(analysis, cell_types, libraries, loaded.umap),
    }
    if cell_types is not None:
        tables["cell_types.tsv"] = cell_type_table(cell_types, analysis)
    warnings = (*prepared.warnings, *analysis.fit.warnings, *unrelated_clone(analysis.fit))
    # A sample without alleles hands on what the earlier ones taught.
    haplotypes = analysis.fit.haplotypes or loaded.aids.haplotypes
    notes = (
        *hypothesis.notes,
        *loaded.notes,
        *analysis.fit.notes,
        *[IDENTIFIES] * bool(haplotypes),
    )
    content = {
        **summary.describe_run(
            options, loaded.checksums, prepared, "call", analysis.fit.normalization
        ),
        **summary.describe_fit(analysis, counts_per_cell, cell_types),
        "suggested_karyotype": suggestion(analysis, listed, earlier),
        **describe_laboratory(analysis, listed),
        "libraries": summary.describe_libraries(analysis, loaded.aids.library, loaded.libraries),
        **summary.describe_remarks(notes, warnings),
    }
    bins = analysis.fit.cell_bins
    binned = BinnedCells(loaded.barcodes[prepared.sample.rows], bins) if bins else None
    follow_up = describe_follow_up(hypothesis, analysis.fit, [listed.text, *earlier])
    return ResultFiles(content, tables, follow_up, warnings, binned, haplotypes, pools)


def run_power(options: CallOptions, *, threads: int, step: Progress) -> dict[str, Any]:
    hypothesis = given = read_hypothesis(options)
    if not hypothesis.aberrations:
        common = make_hypothesis(COMMON_KARYOTYPE)
        notes = (
            *hypothesis.notes,
            "No gain or loss is listed, so these are common ones of MDS and AML.",
        )
        hypothesis = replace(
            hypothesis, aberrations=common.aberrations, clones=common.clones, notes=notes
        )
    counts = [each.counts for each in options.libraries]
    with threadpool_limits(1), load(counts, options, given, threads, step) as loaded:
        prepared, sample = loaded.prepared, loaded.prepared.sample
        step("Fitting")
        forecasts, warnings = analyse_power(
            sample, hypothesis, loaded.aids, seed=options.seed, threads=threads, progress=step
        )
    return {
        **summary.describe_run(options, loaded.checksums, prepared, "power"),
        "aberrations": summary.describe_power(hypothesis, forecasts),
        **summary.describe_remarks(
            (*hypothesis.notes, *loaded.notes), (*prepared.warnings, *warnings)
        ),
    }
