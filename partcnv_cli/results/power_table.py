"""What `power` prints."""

from collections.abc import Sequence
from typing import Any

from partcnv_cli.data.hypothesis import Hypothesis
from partcnv_cli.model.verdicts.forecast import Forecast
from partcnv_cli.results.overview import percent, print_preamble
from partcnv_cli.results.summary import number
from partcnv_cli.terminal import print_table, say

# Key -> its heading in the table.
SHARES = {
    "assumed_fraction": "if carried by",
    "accuracy": "accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "smallest_detectable_fraction": "smallest clone",
}


def describe_power(hypothesis: Hypothesis, forecasts: Sequence[Forecast]) -> dict[str, Any]:
    aberrations = [
        {
            "id": sought.id,
            "iscn": sought.iscn,
            "genes": each.genes,
            "assumed_fraction": number(each.fraction),
            "accuracy": number(each.accuracy),
            "sensitivity": number(each.sensitivity),
            "specificity": number(each.specificity),
            "smallest_detectable_fraction": number(each.smallest_clone),
            "reason": each.reason,
        }
        for sought, each in zip(hypothesis.aberrations, forecasts, strict=True)
    ]
    return {"aberrations": aberrations}


def print_power(content: dict[str, Any]) -> None:
    print_preamble(content)
    print_table(
        ("aberration", "genes", *SHARES.values()),
        [
            (each["id"], str(each["genes"] or "NA"), *(percent(each[key]) for key in SHARES))
            for each in content["aberrations"]
        ],
    )
    for each in content["aberrations"]:
        if each["reason"]:
            say(f"{each['id']}: {each['reason']}")
