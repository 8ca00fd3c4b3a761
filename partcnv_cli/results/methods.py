"""The paragraph of methods to paste into a paper, made from a run's own summary."""

from collections.abc import Iterator

from partcnv_cli.results.wording import Facts, joined

PUBLISHED = {"partcnv": "partCNV", "partcnvh": "partCNVH"}
SCALING = {"depth": "sequencing depth", "sc2p": "SC2P (Wu, Su and Wu, 2021)"}
# The options that a sentence names, if they were given.
PRIORS = {
    "region": "the regions that were asked for",
    "dna": "copy-number segments from DNA",
    "earlier": "the clones of the patient's earlier sample",
}
REFERENCES = {
    "normal": "Cells that were declared normal served as a further reference.",
    "alleles": "Allele counts at heterozygous SNPs were modelled with the expression, which also "
    "shows copy-neutral loss of heterozygosity.",
}


def methods_paragraph(summary: Facts) -> str:
    """Plain text, for a summary of any format version. It names no file and no patient."""
    published = summary["parameters"]["method"] in PUBLISHED
    method = _published(summary) if published else _adjusted(summary)
    # The kind is told from the counts, and shallow reads pass for UMIs.
    kind = "reads" if summary["input"]["kind"] == "reads" else "UMIs"
    start = (
        "Chromosomal gains and losses were called from single-cell RNA-seq counts, treated as "
        f"{kind}, with partcnv {summary['version']}, on GRCh38."
    )
    end = (
        "A cell was called aberrant from a posterior probability of 0.9, and normal up to "
        f"{summary['normal_limit']:g}. A clone's share is the cells' mean probability of it."
    )
    return " ".join([start, *_quality_control(summary), *method, end])


def _quality_control(summary: Facts) -> Iterator[str]:
    options, qc = summary["parameters"], summary["qc"]
    rules = [f"showed at least {options['min_genes']:,} genes"] * (options["min_genes"] > 0)
    rules += [f"had at most {options['max_mito'] * 100:g}% mitochondrial counts"] * (
        options["max_mito"] < 1
    )
    rules += ["were among those chosen beforehand"] * bool(options["cells"])
    rules += ["were not taken for empty droplets"] * bool(qc["failed"].get("empty_droplet"))
    rules += ["were not taken for doublets"] * bool(options.get("doublets"))
    if rules:
        yield f"Barcodes were kept if they {joined(rules)}."
    yield (
        f"Of {qc['barcodes']:,} barcodes, {qc['passed']:,} were analysed, with a median of "
        f"{qc['median_counts']:,.0f} counts."
    )


def _published(summary: Facts) -> Iterator[str]:
    name = PUBLISHED[summary["parameters"]["method"]]
    ends = ", and a hidden Markov model chose the changed genes" * (name == "partCNVH")
    yield f"Counts were normalized by {SCALING[summary['input']['normalization']]}."
    yield (
        f"Each change listed by {joined(_priors(summary))} was fitted with the {name} method "
        f"(PMC11480446), a Poisson mixture of carriers and other cells{ends}."
    )
    yield "This method assumes that a listed change is present, and searches for no other."


def _adjusted(summary: Facts) -> Iterator[str]:
    options = summary["parameters"]
    libraries = len(summary["libraries"])
    within = f" and the same one of {libraries} libraries" * (libraries > 1)
    scaling = SCALING[summary["input"]["normalization"]]
    yield (
        f"After normalization by {scaling}, each cell's counts were compared with those expected "
        f"of a normal cell in the same expression state{within}, and clones were fitted as a "
        f"mixture over the cells (method adjusted, seed {options['seed']})."
    )
    if priors := _priors(summary):
        yield f"Prior information came from {joined(priors)}."
    # The first format's method tested only what was listed.
    if summary["schema_version"] > 1:
        yield f"The whole genome was searched for {'further ' * bool(priors)}changes."
    if options.get("profiles"):
        yield "User-supplied expression profiles served as a normal reference."
    yield from (text for name, text in REFERENCES.items() if options.get(name))
    if summary["donor"]:
        yield "The donor's cells were estimated apart from the patient's."


def _priors(summary: Facts) -> list[str]:
    given = [text for name, text in PRIORS.items() if summary["parameters"].get(name)]
    return ["the cytogenetic report"] * bool(summary["karyotype"]) + given
