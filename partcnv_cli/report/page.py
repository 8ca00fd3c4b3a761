"""Gather a result folder's words and figures, and fill the page with them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from partcnv_cli import __version__
from partcnv_cli.report import clone_tree, evidence, share_figures, wording
from partcnv_cli.report.answer import Answer
from partcnv_cli.report.balance import allele_balance
from partcnv_cli.report.cell_map import cell_map, has_umap
from partcnv_cli.report.colours import CHANGE, group_colour
from partcnv_cli.report.contrast_section import contrast_tables
from partcnv_cli.report.disease_genes import covered_genes
from partcnv_cli.report.heat_map import heat_map
from partcnv_cli.report.ideogram import ideogram, karyogram
from partcnv_cli.report.svg import Drawing, page_style
from partcnv_cli.report.templates import templates_of
from partcnv_cli.report.wording import ReportedChange
from partcnv_cli.results import report_data
from partcnv_cli.results.limit_table import named_limits
from partcnv_cli.results.lineage_words import lineage_title, shares_in_words
from partcnv_cli.results.region_shares import genome_of
from partcnv_cli.results.result_folders import StoredResults

# Changes that get figures, which bounds the page's size. The table lists them all.
MAX_PANELS = 40
QC_REASONS = {
    "not_listed": "not in the list of cells",
    "other_species": "of another species",
    "empty_droplet": "empty droplets",
    "few_genes": "too few genes",
    "high_mito": "high mitochondrial share",
    "doublet": "likely doublets",
}
FILTERS = {
    "plain": wording.plain,
    "sentence_case": wording.sentence_case,
    "group_name": wording.group_name,
    "group_colour": group_colour,
    "change_colour": CHANGE.get,
    "lineage_title": lineage_title,
    "shares_in_words": shares_in_words,
    "has_share": wording.has_share,
    "metaphase_count": wording.metaphase_count,
    "share_bar": share_figures.share_bar,
    "css_string": lambda text: "".join(f"\\{ord(character):06x}" for character in text),
}


@dataclass(frozen=True)
class Panel:
    found: ReportedChange
    chromosome: Drawing
    ratios: Drawing | None
    score: Drawing | None
    probabilities: Drawing | None
    genes: Drawing | None


def render_page(results: StoredResults) -> str:
    summary = results.summary
    genome = genome_of(results)

    def finding(facts: dict[str, Any], *, listed: bool) -> ReportedChange:
        carriers = (clone for clone in summary["clones"] if facts["id"] in clone["aberrations"])
        largest = max(carriers, key=lambda clone: clone["fraction"] or 0, default={"ploidy": 2})
        return ReportedChange(facts, listed, covered_genes(genome, facts), largest["ploidy"] or 2)

    listed = [finding(facts, listed=True) for facts in summary["aberrations"]]
    found = [finding(facts, listed=False) for facts in summary["found"]]
    changes = listed + found
    cells = results.table("cells.tsv", ("clone", "p_clone", "p_found"))
    nodes = clone_tree.in_tree_order(summary["clones"], changes)
    environment = templates_of(__package__)
    environment.filters |= FILTERS
    environment.tests["about_an_option"] = wording.FLAG.match
    return environment.get_template("page.html").render(
        name=results.folder.resolve().name,
        style=page_style(),
        summary=summary,
        findings=changes,
        answer=Answer(summary, listed, found, searched=bool(cells["p_found"].notna().any())),
        verdicts=wording.VERDICTS,
        share_axis=share_figures.share_axis(),
        limits=named_limits(summary),
        nodes=nodes,
        tree=clone_tree.clone_tree(nodes) if nodes else None,
        sure=clone_tree.sure_labels(cells),
        karyogram=karyogram(changes),
        panels=_panels(results, changes),
        contrast=contrast_tables(results),
        qc_reasons=QC_REASONS,
        options=_options(summary["parameters"]),
        version=__version__,
        max_bars=share_figures.MAX_BARS,
        **_whole_sample(results, changes),
    )


def _panels(results: StoredResults, found: list[ReportedChange]) -> list[Panel]:
    shown = sorted(found, key=lambda each: not each.has_carriers)[:MAX_PANELS]
    genes = results.table("genes.tsv")
    steps = results.optional_table(report_data.EVIDENCE)
    undecided = [f"p_{f['id']}" for f in shown if f.has_carriers and f["verdict"] == "untested"]
    cells = results.table("cells.tsv", undecided) if undecided else pd.DataFrame()
    panels = []
    for each in (each for each in found if each in shown):
        ratios = score = probabilities = gene_ratios = None
        if steps is not None and (own := steps["aberration"] == each["id"]).any():
            ratios = evidence.ratio_histogram(each, steps[own])
        if each["test"] and None not in (each["test"]["evidence"], each["test"]["threshold"]):
            score = evidence.score_strip(each)
        if (column := f"p_{each['id']}") in cells:
            probabilities = evidence.probability_histogram(each, cells[column])
        if each.has_carriers:
            rows = genes[genes["aberration"] == each["id"]]
            gene_ratios = evidence.gene_ratios(each, rows, results.summary["qc"]["passed"])
        panels.append(Panel(each, ideogram(each), ratios, score, probabilities, gene_ratios))
    return panels


def _whole_sample(results: StoredResults, found: list[ReportedChange]) -> dict[str, Any]:
    """The figures of all the cells, each None where the folder lacks its table."""
    pools = results.optional_table(report_data.HEAT_MAP)
    state = results.optional_table(report_data.CELL_STATE)
    types = results.optional_table("cell_types.tsv")
    names = ("heat_map", "balance", "cell_map", "cell_types", "libraries")
    figures: dict[str, Any] = dict.fromkeys(names)
    if pools is not None and len(pools.columns) > 2:
        figures["heat_map"] = heat_map(
            pools, results.optional_table(report_data.POOL_LABELS), found
        )
    shares_by_window = results.optional_table(report_data.ALLELE_BALANCE)
    if shares_by_window is not None:
        figures["balance"] = allele_balance(shares_by_window, results.summary["clones"], found)
    if state is not None:
        figures |= {"cell_map": cell_map(state), "mapped": len(state), "umap": has_umap(state)}
    if types is not None:
        named = types.rename(columns={"cell_type": "name"})
        figures["cell_types"] = share_figures.clone_bars(named, "cell type")
        figures["types"] = types["cell_type"].nunique()
    if rows := [
        (library["name"] or "unlabelled", library["cells"], clone, share)
        for library in results.summary["libraries"]
        for clone, share in library["fractions"].items()
    ]:
        table = pd.DataFrame(rows, columns=["name", "cells", "clone", "fraction"])
        figures["libraries"] = share_figures.clone_bars(
            table.assign(confident_cells=None), "library"
        )
    return figures


def _options(parameters: dict[str, Any]) -> list[str]:
    """The parameters that were in force, as they are typed."""
    typed = []
    for name, given in parameters.items():
        option = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                typed.append(option if value is True else f"{option} {value}")
    return typed
