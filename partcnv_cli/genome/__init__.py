"""Bands and genes. Coordinates are GRCh38, 0-based and half-open throughout."""
