"""Count matrices: readers, quality control and normalisation."""
