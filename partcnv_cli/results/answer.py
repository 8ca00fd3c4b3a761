"""The sample in one line: whether any clone is there, and in how many of the cells."""

from partcnv_cli.data.fit import Burden
from partcnv_cli.data.shares import as_percent
from partcnv_cli.results.wording import Facts

# Seeing nothing is no negative if it would take a clone in more of the cells than this.
LARGEST_LIMIT = 0.25


def answer_of(summary: Facts, burden: Burden | None) -> Facts:
    """From the rest of the summary. Without a `burden`, the clones' shares are added up."""
    clones = summary["clones"]
    shown = (e["fraction"] or 0 for e in clones if e["verdict"] in ("detected", "untested"))
    fraction = round(min(burden.fraction if burden else sum(shown), 1.0), 4)
    interval: list = [round(each, 4) for each in burden.interval] if burden else [None, None]
    founders = [each for each in clones if not each["found"] and each["parent"] is None]
    # The first is the main one, and any other has its own verdict.
    limit = summary["detection_limits"].get("loss_7")
    limit = founders[0]["smallest_detectable_fraction"] if founders else limit
    verdicts = {each["verdict"] for each in (*clones, *summary["found"])}
    if "detected" in verdicts:
        verdict, reason = "detected", "The cells show a clone."
    elif "untested" in verdicts:
        verdict, reason = "untested", "This method takes the listed clones for granted."
    elif "inconclusive" in verdicts:
        verdict, reason = "inconclusive", "No clone is detected, but one cannot be ruled out."
    elif limit is None or limit > LARGEST_LIMIT:
        verdict, reason = "inconclusive", "No clone is detected, but too little could have been."
    else:
        what = "The clone that was looked for" if founders else "A loss of 7"
        verdict = "not_detected"
        reason = (
            f"No clone is detected. {what} would have shown in {as_percent(limit)} of the cells."
        )
    if verdict in ("inconclusive", "not_detected"):
        # What was looked for has bounds of its own.
        bounds = [each["fraction_interval"][1] for each in (*clones, *summary["found"])]
        interval = [0.0, max(max(filter(None, bounds), default=limit or 1.0), interval[1] or 0)]
    return {
        "verdict": verdict,
        "reason": reason,
        "fraction": None if verdict == "inconclusive" else fraction,
        "fraction_interval": interval,
        "smallest_detectable_fraction": limit,
    }
