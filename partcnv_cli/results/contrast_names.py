"""The names in the files of `partcnv contrast`, which the report reads too."""

# No name is shared with the calls, so the two can share a folder.
DIFFERENTIAL, ENRICHMENT = "differential.tsv", "enrichment.tsv"
CONTRAST_CELLS, CONTRAST = "contrast_cells.tsv", "contrast.json"
# The adjusted p-value under which a gene counts as changed.
FALSE_DISCOVERY_RATE = 0.05

# In `clone`: every cell that is called aberrant.
ALL_CLONES = "all_clones"
# In `against`, beside `normal` and a parent clone's ID.
REFERENCE = "reference"
# In `cell_type`: the types together, with the same make-up in both groups or regardless of it.
MATCHED, UNMATCHED = "all_matched", "all_unmatched"
