from typing import Annotated

import typer

from partcnv_cli.commands import arguments


def normalize(
    counts: arguments.Counts,
    *,
    out: arguments.Out,
    layer: arguments.Layer = None,
    allow_umi: Annotated[
        bool, typer.Option("--allow-umi", help="Go on even if the counts look like UMIs.")
    ] = False,
    force: arguments.Force = False,
) -> None:
    """Normalise read counts without UMIs, such as Smart-seq2, by SC2P."""
    from partcnv_cli.counts.find import file_name
    from partcnv_cli.counts.kind import has_read_counts
    from partcnv_cli.counts.read import checksum, input_files, read_counts
    from partcnv_cli.counts.sc2p.phases import fit_sc2p
    from partcnv_cli.errors import InputError
    from partcnv_cli.io.folder import result_folder
    from partcnv_cli.results.normalized import write_normalized
    from partcnv_cli.terminal import progress, say

    with result_folder(out, force=force, inputs=input_files(counts)) as folder, progress() as step:
        step("Reading the counts")
        matrix = read_counts(counts, layer=layer)
        reads = has_read_counts(matrix.counts)
        if matrix.counts.nnz and not (reads or allow_umi):
            raise InputError(
                f"{counts} looks like UMI counts. SC2P is not meant for them, and would take most "
                "for background. Scale them by each cell's total, or add --allow-umi if they are "
                "shallow read counts."
            )
        step("Fitting the phases and bias curves")
        fit = fit_sc2p(matrix.counts)
        step("Writing the tables")
        provenance = {
            "parameters": {"layer": layer, "allow_umi": allow_umi},
            "input": {
                "name": file_name(counts),
                "sha256": checksum(counts),
                "kind": "reads" if reads else "umis",
            },
        }
        summary = write_normalized(folder, matrix, fit, provenance, reads=reads)
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
    say(
        f"Normalised {summary['cells']:,} cells, with a median of "
        f"{summary['median_active_genes']:,.0f} active genes."
    )
