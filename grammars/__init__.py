"""The ISCN grammar, shipped as `partcnv_cli.grammars`."""
