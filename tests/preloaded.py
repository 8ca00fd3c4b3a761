"""What every run of the command would otherwise import and read anew. See `support.partcnv`."""

import contextlib
import importlib
import io

from partcnv_cli.cli import app
from partcnv_cli.counts.profile_tables import shipped_profiles
from partcnv_cli.genome.gene_table import shipped_genes

METHODS = ("model.adjusted", "model.published.method")
for name in ("pipeline", "cohort.collect", "contrast.one_sample", "report.page", *METHODS):
    importlib.import_module(f"partcnv_cli.{name}")
shipped_genes()
shipped_profiles()
with contextlib.redirect_stdout(io.StringIO()):
    app(["parse", "45,XX,-7[10]"], standalone_mode=False)
