"""Reference tables, shipped as `partcnv_cli.cytobands`."""
