"""Gather a result folder's words and figures, and fill the page with them."""

from typing import Any

from partcnv_cli import __version__
from partcnv_cli.report import answer, clone_tree, evidence, share_figures, wording
from partcnv_cli.report.balance import allele_balance
from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.cell_map import cell_map, has_umap
from partcnv_cli.report.colours import CHANGE
from partcnv_cli.report.contrast_section import contrast_hits
from partcnv_cli.report.disease_genes import covered_genes
from partcnv_cli.report.heat_map import heat_map
from partcnv_cli.report.ideogram import ideogram, karyogram
from partcnv_cli.report.svg import page_style
from partcnv_cli.report.templates import templates_of
from partcnv_cli.report.wording import ReportedChange
from partcnv_cli.results import report_data
from partcnv_cli.results.contrast_names import FALSE_DISCOVERY_RATE
from partcnv_cli.results.limit_table import named_limits
from partcnv_cli.results.lineage_words import lineage_title, shares_in_words
from partcnv_cli.results.region_shares import genome_of
from partcnv_cli.results.result_folders import StoredResults

# Changes that get figures, which bounds the page's size. The table lists them all.
MAX_PANELS = 40
FILTERS = (
    *(wording.plain, wording.sentence_case, wording.has_share, wording.metaphase_count),
    *(wording.fold, wording.p_value, wording.css_string, lineage_title, shares_in_words),
    *(answer.having, answer.named, answer.all_of, share_figures.share_bar),
)


def render_page(results: StoredResults) -> str:
    summary, genome, table = results.summary, genome_of(results), results.optional_table

    def finding(facts: dict[str, Any], *, listed: bool) -> ReportedChange:
        carriers = (clone for clone in summary["clones"] if facts["id"] in clone["aberrations"])
        largest = max(carriers, key=lambda clone: clone["fraction"] or 0, default={"ploidy": 2})
        return ReportedChange(facts, listed, covered_genes(genome, facts), largest["ploidy"] or 2)

    listed = [finding(facts, listed=True) for facts in summary["aberrations"]]
    found = [finding(facts, listed=False) for facts in summary["found"]]
    changes = listed + found
    drawn = sorted(changes, key=lambda each: not each.has_carriers)[:MAX_PANELS]
    undecided = [f"p_{f['id']}" for f in drawn if f.has_carriers and f["verdict"] == "untested"]
    cells = results.table("cells.tsv", ("clone", "p_clone", "p_found", *undecided))
    nodes = clone_tree.in_tree_order(summary["clones"], changes)
    state, types = table(report_data.CELL_STATE), table("cell_types.tsv")

    environment = templates_of(__package__)
    environment.filters |= {function.__name__: function for function in FILTERS}
    environment.tests["about_an_option"] = wording.FLAG.match
    environment.globals |= {"cell_group": cell_group, "ideogram": ideogram, "draw": evidence}
    return environment.get_template("page.html").render(
        name=results.folder.resolve().name,
        style=page_style(),
        version=__version__,
        summary=summary,
        findings=changes,
        answer=answer.Answer(summary, listed, found, bool(cells["p_found"].notna().any())),
        verdicts=wording.VERDICTS,
        colours=CHANGE,
        share_axis=share_figures.share_axis(),
        limits=named_limits(summary),
        nodes=nodes,
        tree=nodes and clone_tree.clone_tree(nodes),
        sure=clone_tree.sure_labels(cells),
        karyogram=karyogram(changes),
        heat_map=heat_map(table(report_data.HEAT_MAP), table(report_data.POOL_LABELS), changes),
        balance=allele_balance(table(report_data.ALLELE_BALANCE), summary["clones"], changes),
        cell_map=state is not None and cell_map(state),
        mapped=state is not None and len(state),
        umap=state is not None and has_umap(state),
        cell_types=types is not None and share_figures.clone_bars(types, "cell_type"),
        types=types is not None and types["cell_type"].nunique(),
        libraries=share_figures.library_bars(summary["libraries"]),
        max_bars=share_figures.MAX_BARS,
        contrast=contrast_hits(results),
        rate=f"{FALSE_DISCOVERY_RATE:.0%}",
        drawn=[each for each in changes if each in drawn],
        cell_table=cells,
        gene_table=results.table("genes.tsv"),
        ratio_table=table(report_data.EVIDENCE),
    )
