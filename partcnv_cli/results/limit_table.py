"""What could have been missed: `detection_limits.tsv`, and the summary's `detection_limits`."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from partcnv_cli.data.fit import DetectionLimit
from partcnv_cli.genome.bands import name_region
from partcnv_cli.genome.common import COMMON_CHANGES, common_region
from partcnv_cli.results.tables import PLACE, Table, from_rows

LIMITS = "detection_limits.tsv"


def limit_table(limits: Sequence[DetectionLimit]) -> Table:
    rows = [
        (name_region(e.region), *astuple(e.region), *np.array([e.loss, e.gain, e.loh], float))
        for e in limits
    ]
    return from_rows(("region", *PLACE, "loss", "gain", "loh"), rows)


def common_limits(limits: Sequence[DetectionLimit]) -> dict[str, float | None]:
    by_region = {each.region: each for each in limits}
    return {
        name: getattr(by_region.get(common_region(name)), name.partition("_")[0], None)
        for name in COMMON_CHANGES
    }
