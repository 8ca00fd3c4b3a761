"""FISH, array, optical-mapping and sequencing results, alone or beside a banded karyotype.

`items` cuts a result up. `fish` (with `probes`), `arrays` and `assay_events` read one item each.
`assay_findings` holds what they show against `normal_cells`, and `joining` adds the findings to the
karyotype. `markers` runs before the banded clones are added up, since it rewrites their events.
"""
