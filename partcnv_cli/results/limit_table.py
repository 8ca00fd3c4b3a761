"""What could have been missed: `detection_limits.tsv`, and the summary's `detection_limits`."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from partcnv_cli.data.fit import DetectionLimit
from partcnv_cli.data.region import Region
from partcnv_cli.genome.bands import name_region
from partcnv_cli.genome.common import COMMON_CHANGES, common_region
from partcnv_cli.results.tables import Table

if TYPE_CHECKING:
    import pandas as pd

LIMITS = "detection_limits.tsv"


def limit_table(limits: Sequence[DetectionLimit]) -> Table:
    def column(change: str) -> np.ndarray:
        return np.array([getattr(each, change) for each in limits], dtype=float)

    return {
        "region": np.array([name_region(each.region) for each in limits]),
        "chromosome": np.array([each.region.chromosome for each in limits]),
        "start": np.array([each.region.start for each in limits]),
        "end": np.array([each.region.end for each in limits]),
        "loss": column("loss"),
        "gain": column("gain"),
    }


def common_limits(limits: Sequence[DetectionLimit]) -> dict[str, float | None]:
    by_region = {each.region: each for each in limits}
    return {
        name: getattr(by_region.get(common_region(name)), name.partition("_")[0], None)
        for name in COMMON_CHANGES
    }


def named_limits(summary: Mapping[str, Any]) -> dict[str, float | None]:
    """By their names in the clinic, and without Y in a woman. Empty if none was worked out."""
    limits = summary["detection_limits"]
    return {
        label: limits.get(name)
        for name, (label, chromosome, *_) in COMMON_CHANGES.items()
        if any(limits.values()) and (chromosome, summary["sex"]) != ("chrY", "female")
    }


def limits_from(table: "pd.DataFrame") -> list[DetectionLimit]:
    def share(value: float) -> float | None:
        return None if math.isnan(value) else value

    return [
        DetectionLimit(
            Region(row["chromosome"], int(row["start"]), int(row["end"])),
            *(share(float(row[kind])) for kind in ("loss", "gain")),
        )
        for row in table.to_dict("records")
    ]
