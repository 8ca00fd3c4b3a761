"""Gather a result folder's words and figures, and fill the page with them."""

from partcnv_cli.analysis import is_sure
from partcnv_cli.report import evidence, share_figures
from partcnv_cli.report.balance import allele_balance
from partcnv_cli.report.cell_map import cell_map, has_umap
from partcnv_cli.report.contrast_section import contrast_hits, fold, p_value
from partcnv_cli.report.disease_genes import covered_genes
from partcnv_cli.report.heat_map import heat_map
from partcnv_cli.report.ideogram import ideogram, karyogram
from partcnv_cli.report.templates import templates_of
from partcnv_cli.results import report_data
from partcnv_cli.results.contrast_names import FALSE_DISCOVERY_RATE
from partcnv_cli.results.lineage_words import shares_in_words
from partcnv_cli.results.methods import methods_paragraph
from partcnv_cli.results.plain_answer import PlainAnswer
from partcnv_cli.results.region_shares import genome_of, unseen_limits
from partcnv_cli.results.result_folders import StoredResults
from partcnv_cli.results.wording import FLAG

# Changes that get figures, which bounds the page's size.
MAX_PANELS = 40


def render_page(results: StoredResults) -> str:
    summary, genome, table = results.summary, genome_of(results), results.optional_table
    told = PlainAnswer(summary)
    changes = told.changes
    shown = [each for each in changes if each.ever_shown]
    drawn = sorted(shown, key=lambda each: not each.has_carriers)[:MAX_PANELS]
    undecided = [f"p_{f['id']}" for f in drawn if f.has_carriers and f["verdict"] == "untested"]
    cells = results.table("cells.tsv", ("call", "clone", "p_clone", "p_found", *undecided))
    sure = cells["clone"][is_sure(cells["clone"], cells["p_clone"], cells["call"])].value_counts()
    state, types = table(report_data.CELL_STATE), table("cell_types.tsv")

    environment = templates_of(__package__)
    environment.filters |= {"fold": fold, "p_value": p_value, "shares_in_words": shares_in_words}
    environment.filters["covered_genes"] = lambda change: covered_genes(genome, change.facts)
    environment.tests["about_an_option"] = FLAG.match
    environment.globals |= {"ideogram": ideogram, "draw": evidence}
    return environment.get_template("page.html").render(
        name=results.folder.resolve().name,
        summary=summary,
        told=told,
        findings=shown,
        searched=cells["p_found"].notna().any(),
        limits=unseen_limits(summary),
        sure={label: (sure.get(label, 0), n) for label, n in cells["clone"].value_counts().items()},
        methods=methods_paragraph(summary),
        karyogram=karyogram([each for each in changes if each.ever_shown or each.suspected]),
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
