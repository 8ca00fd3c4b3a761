"""The files of `partcnv contrast`, in a folder of their own or beside the calls."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from partcnv_cli import __version__
from partcnv_cli.contrast.compared_genes import ComparedGenes
from partcnv_cli.contrast.contrast_options import ContrastOptions
from partcnv_cli.contrast.differential import up_and_down
from partcnv_cli.contrast.enrichment import ENRICHMENT_COLUMNS, enrich, read_gene_sets
from partcnv_cli.counts.find import file_name
from partcnv_cli.errors import InputError, with_flags
from partcnv_cli.io.folder import SUMMARY, added_files, result_folder
from partcnv_cli.io.spreadsheet import safe_text
from partcnv_cli.results import SCHEMA_VERSION
from partcnv_cli.results.contrast_names import CONTRAST, DIFFERENTIAL, ENRICHMENT
from partcnv_cli.results.tables import table_text
from partcnv_cli.results.text import write_json

# Columns that came after version 0.1.0 stand last.
BASELINE = ("against", "confounded_with")
TEST = ("gene", "cell_type", "clone", "log2_fold_change", "p_value", "p_adjusted", "in_aberration")
UNSAID = ("counts", "calls", "matrices")  # among the parameters
CONFOUNDED = {
    "donor": "The comparisons with `reference=` are confounded with the donor: a gene may differ "
    "because the cells are of other people, or were prepared in another way.",
    "cell_type": "No cell type has enough of both clone and normal cells, so they were compared "
    "across types. Most of the genes mark those types, and are no effect of the clone.",
}

# A comparison as `contrast.json` describes it, and its table of genes.
Tested = tuple[dict[str, Any], pd.DataFrame]


@contextmanager
def contrast_folder(out: Path, options: ContrastOptions, *, force: bool) -> Iterator[Path]:
    """Yield a folder to write in, whose files replace an earlier contrast's and nothing else."""
    if out.resolve() != options.calls.resolve():
        if (out / SUMMARY).exists():
            raise InputError(
                f"{out} holds another run's results. Give `out=` a new folder, or the calls'."
            )
        given = [*vars(options).values(), *options.gene_sets, *options.reference]
        given += [each.counts for each in options.matrices.libraries]
        inputs = [path for path in given if isinstance(path, Path)]
        with result_folder(out, force=force, inputs=inputs) as staging:
            yield staging
        return
    with added_files(out, force=force) as staging:
        if (out / CONTRAST).exists() and not force:
            raise InputError(f"{out} already holds a contrast. Add `force=` to replace it.")
        yield staging
        # An earlier enrichment would not match the new genes. It is replaced before it is removed,
        # so that a file which partcnv did not write is protected as usual.
        stale = (out / ENRICHMENT).exists() and not options.gene_sets
        if stale:
            (staging / ENRICHMENT).touch()
    if stale:
        (out / ENRICHMENT).unlink()


def write_tests(
    tests: Iterable[Tested],
    measures: Sequence[str],
    features: ComparedGenes,
    options: ContrastOptions,
    folder: Path,
    labels: Sequence[str] = (),
) -> list[dict[str, Any]]:
    """Write the tables, whose rows are numbers in `features`. Return the comparisons' tallies.

    `measures` are the columns that only this kind of test has, and `labels` those that name one.
    """
    # Before the tests are made, so that a wrong file is refused at once.
    sets = read_gene_sets(options.gene_sets, features) if options.gene_sets else None
    tests = list(tests)
    tested = list(set().union(*(table.index.tolist() for _, table in tests)))
    names = pd.DataFrame({"gene": features.symbol, "gene_id": features.id}).iloc[tested]
    names = names.map(safe_text).assign(chromosome=features.chromosome[tested])
    columns = (*TEST, *measures, "gene_id", "chromosome", *BASELINE, *labels)
    _write_stacked(((pair, t.join(names)) for pair, t in tests), columns, folder / DIFFERENTIAL)
    if sets is not None:
        enriched = ((pair, enrich(table, sets, features.symbol)) for pair, table in tests)
        columns = ("cell_type", "clone", *ENRICHMENT_COLUMNS, *BASELINE, *labels)
        _write_stacked(enriched, columns, folder / ENRICHMENT)
    return [
        pair | {"genes": len(table)} | {way: len(g) for way, g in up_and_down(table).items()}
        for pair, table in tests
    ]


def describe(
    compared: Sequence[dict[str, Any]],
    skipped: Sequence[dict[str, Any]],
    lack: str,
    warnings: Sequence[str],
    options: ContrastOptions,
) -> dict[str, Any]:
    """What was compared, and in one line what was not, for lack of what, and the way forward."""
    advice = None
    if skipped:
        ways = [
            "add healthy samples with `reference=`" * (not options.reference),
            "give broader `cell_types=`" * bool(options.cell_types),
            "lower `min_cells=`" * (options.min_cells > 10),
        ]
        how_many = f"{len(skipped):,} of" if compared else "all"
        advice = (
            f"Skipped {how_many} {len(compared) + len(skipped):,} comparisons, for lack of {lack}. "
            f"For more, {', or '.join(filter(None, ways)) or 'add cells'}."
        )
    elif not compared:
        advice = "Nothing was compared: no cell is confidently in a clone of the kind asked for."
    confounders = dict.fromkeys(pair["confounded_with"] for pair in compared)
    warnings = [*warnings, *(CONFOUNDED[name] for name in confounders if name)]
    return {
        "comparisons": compared,
        "skipped": skipped,
        "advice": advice and with_flags(advice),
        "warnings": list(map(with_flags, warnings)),
    }


def write_summary(options: ContrastOptions, content: dict[str, Any], folder: Path) -> None:
    def named(value: Any) -> Any:
        """A file's folder would leak a path into what is shared."""
        if isinstance(value, tuple):
            return list(map(named, value))
        return file_name(value) if isinstance(value, Path) else value

    parameters = {k: named(v) for k, v in vars(options).items() if k not in UNSAID}
    start = {"schema_version": SCHEMA_VERSION, "version": __version__, "command": "contrast"}
    write_json(start | {"parameters": parameters} | content, folder / CONTRAST)


def _write_stacked(tests: Iterable[Tested], columns: Sequence[str], path: Path) -> None:
    """Each comparison's table under one header, which stands even without a comparison."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(columns) + "\n")
        for pair, table in tests:
            labels = {name: pair[name] for name in ("clone", *BASELINE, "lineage") if name in pair}
            labelled = table.assign(cell_type=safe_text(pair["cell_type"]), **labels)
            rows = {name: labelled[name].to_numpy() for name in columns}
            file.writelines(islice(table_text(rows, significant=True), 1, None))
