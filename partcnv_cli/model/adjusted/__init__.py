"""The default method: each cell is compared with what a normal cell in its state would show."""

from partcnv_cli.model.adjusted.method import fit_adjusted

__all__ = ["fit_adjusted"]
