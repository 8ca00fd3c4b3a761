"""From the counts, and the files and columns that the options name, to what the models take."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from partcnv_cli.counts import one_person
from partcnv_cli.counts.alleles.file_names import allele_files
from partcnv_cli.counts.alleles.joining import joined_alleles
from partcnv_cli.counts.chosen import libraries_of, read_chosen
from partcnv_cli.counts.cohort_profiles import (
    is_cohort_file,
    of_other_patients,
    read_cohort_profiles,
)
from partcnv_cli.counts.fingerprints import fingerprint
from partcnv_cli.counts.labels import is_barcode_list
from partcnv_cli.counts.prepare import Prepared, QcLimits, prepare
from partcnv_cli.counts.profile_tables import read_profiles, shipped_profiles
from partcnv_cli.counts.read import checksum, open_counts, read_counts
from partcnv_cli.data.alleles import CellAlleles
from partcnv_cli.data.blocks import meanwhile, view
from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.data.on_disk import DiskCounts
from partcnv_cli.data.options import CallOptions, Method, Normalization
from partcnv_cli.data.profiles import Fingerprint, Profiles
from partcnv_cli.data.progress import Progress, silent
from partcnv_cli.data.sample import Sample
from partcnv_cli.data.side_information import SideInformation
from partcnv_cli.errors import InputError
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.karyotype.earlier import refuse_other_sex, with_earlier
from partcnv_cli.karyotype.meaning import Meaning
from partcnv_cli.karyotype.reading import read_karyotype
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.model import doublets
from partcnv_cli.model.lineages import LINEAGE_MARKERS
from partcnv_cli.model.normal.control import pool_control
from partcnv_cli.model.normal.model import MIN_CELLS
from partcnv_cli.model.sex import SEX_MARKERS, check_sex
from partcnv_cli.results.follow_up import read_earlier
from partcnv_cli.results.haplotype_file import HAPLOTYPES, read_haplotypes
from partcnv_cli.results.lineage_pools import POOLS_FILE, read_pools

if TYPE_CHECKING:
    from anndata import AnnData

UNCHECKED = (
    f"`earlier=` has no {HAPLOTYPES}, so the genotypes cannot confirm that both samples are one "
    "person's."
)
UNKNOWN_CELLS = (
    f"`earlier=` has no {POOLS_FILE}, so its cells cannot be left out of `profiles=`. Give the "
    "result that the profiles were made from."
)


@dataclass(frozen=True)
class Loaded:
    barcodes: np.ndarray  # of the matrix, or those alone that COLUMN=VALUE chose
    prepared: Prepared
    aids: SideInformation
    cell_types: np.ndarray | None  # (cells,) labels, None where there is none
    libraries: tuple[str, ...]  # the names of the numbers in `aids.library`
    umap: np.ndarray | None  # (cells, 2) the object's own
    checksums: tuple[str, ...]  # of each matrix's files, or of what was read from an object
    notes: tuple[str, ...]  # how the options and the file were understood
    fingerprints: tuple[Fingerprint, ...]  # of these cells, and then of the earlier samples'


def read_listed(options: CallOptions) -> Meaning:
    """What the laboratory reports of this sample."""
    if options.dna:
        from partcnv_cli.karyotype.dna.array_result import read_with_dna

        return read_with_dna(options.karyotype, options.dna, options.dna_sample)
    return Meaning() if options.karyotype is None else read_karyotype(options.karyotype)


def read_hypothesis(options: CallOptions, listed: Meaning | None = None) -> Hypothesis:
    listed = listed or read_listed(options)
    now = make_hypothesis(listed, options.region, options.change, options.fraction)
    return with_earlier(now, read_earlier(options.earlier)) if options.earlier else now


@contextmanager
def load(
    counts: Sequence["Path | AnnData"],
    options: CallOptions,
    hypothesis: Hypothesis,
    threads: int,
    progress: Progress = silent,
) -> Iterator[Loaded]:
    """`counts` are those of `options.libraries`. A large matrix stays in its file until the end."""
    progress("Reading the counts")
    for path in filter(None, (each.alleles for each in options.libraries)):
        allele_files(path)  # so that a slip in the path is refused at once
    with ExitStack() as files:
        # In a function of its own, so that all that the models do not need is freed.
        yield _load(counts, options, hypothesis, threads, progress, files)


def _load(
    counts: Sequence["Path | AnnData"],
    options: CallOptions,
    hypothesis: Hypothesis,
    threads: int,
    progress: Progress,
    files: ExitStack,
) -> Loaded:
    matrices = options.libraries
    alleles = files.enter_context(meanwhile(partial(_alleles, matrices, threads), threads))
    limits = QcLimits(options.min_genes, options.max_mito, options.min_gene_share)
    haplotypes = read_haplotypes(options.earlier) if options.earlier else None
    cohort, profiles = None, []
    if options.profiles and is_cohort_file(options.profiles):
        cohort = read_cohort_profiles(options.profiles)
    elif options.profiles:
        profiles.append(read_profiles(options.profiles))
    for normal_file in dict.fromkeys(each.normal for each in matrices):
        if isinstance(normal_file, Path) and not is_barcode_list(normal_file):
            # First, so that the two matrices are never in memory together.
            try:
                profiles.append(_control(normal_file, counts, limits, options.genes, threads))
            except InputError as error:
                raise InputError(f"`normal=`: {error}") from error
            matrices = tuple(
                replace(m, normal=None) if m.normal == normal_file else m for m in matrices
            )

    opened = files.enter_context(ExitStack())
    sources = map(open_counts, counts, (each.layer for each in matrices))

    def shipped() -> list[Profiles]:
        """Tables are parsed in Python, which the reading threads leave free. The genes are kept."""
        shipped_genes()
        wanted = options.method == Method.ADJUSTED and (cohort or not options.profiles)
        return [shipped_profiles()] if wanted else []

    with meanwhile(shipped, threads) as parsed:
        cells = read_chosen(list(map(opened.enter_context, sources)), matrices, threads)
        usual = parsed()

    def checksums() -> tuple[str, ...]:
        of_file = cache(checksum)
        return tuple(
            own or of_file(path) for own, path in zip(cells.checksums, counts, strict=True)
        )

    with meanwhile(checksums, threads) as digested:
        prepared = prepare(
            cells.matrix,
            limits=limits,
            listed=cells.listed,
            gtf=options.genes,
            markers=(*SEX_MARKERS, *LINEAGE_MARKERS),
            threads=threads,
            progress=progress,
        )
        sha256 = digested()
    if not isinstance(cells.matrix.counts, DiskCounts):
        opened.close()
    evident = {name: labels[prepared.sample.rows] for name, labels in cells.evident.items()}
    if options.further:
        parts = [part for part, _ in cells.by_matrix(prepared.sample.rows)]
        one_person.refuse_other_columns(evident, parts, hypothesis)
        one_person.refuse_other_sexes(prepared, parts, hypothesis)
    pooled = one_person.pooled_people(evident, hypothesis, followed=bool(options.earlier))
    if hypothesis.earlier_sex:
        refuse_other_sex(hypothesis, check_sex(prepared.sample, hypothesis).sex)
    if options.doublets:
        library = libraries_of(cells, prepared.sample.rows, matrices).number
        prepared = _without_doublets(prepared, library, options.seed, threads)
    rows = prepared.sample.rows
    libraries = libraries_of(cells, rows, matrices)
    by_matrix = cells.by_matrix(rows)
    snps = alleles()(by_matrix)
    warnings = [*prepared.warnings, *cells.warnings, *libraries.warnings, *pooled, *snps.warnings]
    notes = [*cells.notes, *libraries.notes, *snps.notes]
    pools = read_pools(options.earlier) if options.earlier else None
    earlier = pools.fingerprints if pools else ()
    if cohort:
        whole = fingerprint(prepared.sample, cells.matrix.barcodes, whole=True)
        others, remark = of_other_patients(cohort, (whole, *earlier))
        (notes if others else warnings).append(remark)
        warnings += [UNKNOWN_CELLS] * bool(options.earlier and not pools)
        profiles = [*others, *profiles]
    profiles = [*usual, *profiles]
    if snps.alleles and options.further:
        parts = [part for part, _ in by_matrix]
        warnings += one_person.refuse_other_genotypes(snps.alleles, parts, hypothesis)
    if snps.alleles and haplotypes:
        warnings += one_person.too_few_shared(snps.alleles, haplotypes)
    elif snps.alleles and options.earlier:
        notes.append(UNCHECKED)
    normal = None if cells.normal is None else cells.normal[rows].astype(float)
    if normal is not None and normal.all():
        raise InputError("`normal=` names every cell as normal. Name only those known to be.")
    if normal is not None and not normal.any():
        warnings.append("None of the cells of `normal=` passed QC, so it was not used.")
    sample = _normalized(prepared.sample, options)
    return Loaded(
        barcodes=cells.matrix.barcodes,
        prepared=replace(prepared, sample=sample, warnings=tuple(warnings)),
        aids=SideInformation(profiles, normal, libraries.number, snps.alleles, haplotypes),
        cell_types=None if cells.cell_types is None else cells.cell_types[rows],
        libraries=libraries.names,
        umap=None if cells.umap is None else cells.umap[rows],
        checksums=sha256,
        notes=tuple(notes),
        fingerprints=(fingerprint(prepared.sample, cells.matrix.barcodes), *earlier),
    )


def _alleles(
    matrices: Sequence[CallOptions], threads: int
) -> Callable[[Sequence[tuple[slice, np.ndarray]]], CellAlleles]:
    """Read the files. The result takes each matrix's cells, once QC has chosen them."""
    paths = {number: each.alleles for number, each in enumerate(matrices) if each.alleles}
    if not paths:
        return lambda cells: CellAlleles()
    # Only here, as it loads pandas.
    from partcnv_cli.counts.alleles.cell_alleles import cell_alleles, described, read_pileup

    pileups = {number: read_pileup(path, threads) for number, path in paths.items()}

    def of(cells: Sequence[tuple[slice, np.ndarray]]) -> CellAlleles:
        found = {n: cell_alleles(path, pileups.pop(n), cells[n][1]) for n, path in paths.items()}
        if len(cells) == 1:
            return found[0]
        own = [(each.alleles, cells[n][0].start) for n, each in found.items() if each.alleles]
        return described(joined_alleles(own), cells[-1][0].stop)

    return of


def _without_doublets(
    prepared: Prepared, library: np.ndarray | None, seed: int, threads: int
) -> Prepared:
    sample = prepared.sample
    doublet = doublets.find_doublets(sample, library, seed=seed, threads=threads)
    if doublet is None:
        return replace(prepared, warnings=(*prepared.warnings, doublets.TOO_SMALL))
    qc = prepared.qc.copy()
    qc[sample.rows[doublet]] = "doublet"
    single = replace(sample, rows=sample.rows[~doublet], totals=sample.totals[~doublet])
    return replace(prepared, sample=single, qc=qc, detected=prepared.detected[~doublet])


def _control(
    path: Path, counts: Sequence["Path | AnnData"], limits: QcLimits, gtf: Path | None, threads: int
) -> Profiles:
    itself = InputError(
        f"{path} is the sample itself, and would hide its clone. "
        "Give another person's cells, or a list of this sample's normal barcodes."
    )
    if any(isinstance(each, Path) and checksum(path) == checksum(each) for each in counts):
        raise itself
    matrix = read_counts(path, threads=threads)
    objects = (each for each in counts if not isinstance(each, Path))
    if any(matrix.barcodes.tolist() == list(each.obs_names) for each in objects):
        raise itself
    control = prepare(matrix, limits=limits, gtf=gtf).sample
    if len(control) < MIN_CELLS:
        raise InputError(
            f"a control needs {MIN_CELLS} cells, and {len(control)} of {path} passed QC. "
            "Give a larger one, or none."
        )
    return pool_control(control)


def _normalized(sample: Sample, options: CallOptions) -> Sample:
    if options.normalization == Normalization.SC2P and not sample.reads:
        raise InputError(
            "the matrix looks like UMI counts. SC2P is not meant for them, and would take most "
            "for background. Leave out `normalization=`."
        )
    # On read counts the default method tries SC2P too. The published ones call better without.
    automatic = options.normalization == Normalization.AUTO and options.method == Method.ADJUSTED
    if not (options.normalization == Normalization.SC2P or (automatic and sample.reads)):
        return sample
    # Only here, as it loads parts of SciPy that UMI data would wait for and never use.
    from partcnv_cli.counts.sc2p.phases import fit_sc2p

    counts = view(sample.counts, slice(0, sample.counts.shape[0]))  # in memory, that is
    return replace(
        sample, counts=counts, sc2p=fit_sc2p(counts, sample.rows), sc2p_optional=automatic
    )
