"""`follow_up.json`: what a later sample of the patient should be searched for.

It holds all that the samples so far have shown, so that a remission does not end the search.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from partcnv_cli.data.fit import AberrationFit, Fit
from partcnv_cli.data.hypothesis import AberrantClone, Aberration, GeneEffects, Hypothesis
from partcnv_cli.data.record import Record, Seen
from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.sought import make_hypothesis
from partcnv_cli.results.result_folders import FOLLOW_UP, open_results, reading

PERSON = ("sex", "donor_sex", "earlier_sex")
NO_RECORD = (
    "An earlier sample's folder cannot be tested for what this sample shows, so nothing is marked "
    "new. To know, call that sample again with this version and the default method."
)
# Clones in this share of the cells are the sample's disease, and no small clone beside it.
FILLS_SAMPLE = 0.3


def unrelated_clone(fit: Fit) -> tuple[str, ...]:
    """A warning where nothing that was seen earlier is left, and other clones fill the sample."""
    earlier = [each.verdict for each in fit.aberrations if each.aberration.earlier]
    others = [each for each in fit.clones if each.verdict == "detected" and not each.clone.earlier]
    share = np.nansum([each.fraction for each in others])
    if not earlier or "detected" in earlier or share < FILLS_SAMPLE:
        return ()
    return (
        f"No change of the earlier sample is detected, and {share:.0%} of the cells carry "
        "unrelated ones. This may be another patient's sample: check for a swap before you take "
        "the earlier clones for gone.",
    )


def describe_follow_up(
    hypothesis: Hypothesis, fit: Fit, karyotypes: Sequence[str] = ()
) -> dict[str, Any]:
    changes = {each.aberration.id: _change(each) for each in fit.aberrations}
    # Nobody wrote a found change, and that is how a later karyotype tells it from a listed one.
    changes |= {each.aberration.id: replace(_change(each), iscn="") for each in fit.found}
    sought = {clone.id: clone for clone in hypothesis.clones}
    clones, sure = [], [each.clone for each in fit.clones if each.verdict == "detected"]
    # A clone of the donor's is not the patient's disease, and will be found again unasked.
    for each in (each for each in fit.clones if not each.donor):
        clone = sought.get(each.clone.id, each.clone)
        if each.verdict == "detected":
            # A listed change that the cells showed in other clones only is no longer this one's.
            kept = {n: s for n, s in clone.steps.items() if clone.earlier or not changes[n].earlier}
            clone = replace(each.clone, steps=kept | dict(each.clone.steps), earlier=True)
        elif each.found and any(clone.steps.keys() <= other.steps.keys() for other in sure):
            continue  # Listed, it would count as seen wherever its subclone is.
        clones.append(replace(clone, fraction=None, nuclei=None))
    # After a transplant the cells may look like the donor's.
    seen = hypothesis.earlier_sex or (None if hypothesis.donor_sex else fit.sex)
    return {
        "aberrations": [
            vars(each) | {"region": asdict(each.region), "effects": _rounded(each.effects)}
            for name, each in changes.items()
            if any(name in clone.steps for clone in clones)
        ],
        "clones": [vars(clone) for clone in sorted(clones, key=lambda clone: not clone.earlier)],
        "constitutional": [asdict(region) for region in hypothesis.constitutional],
        "karyotypes": list(dict.fromkeys(filter(None, karyotypes))),
        "records": [each and _stored(each) for each in (*hypothesis.records, fit.record)],
        "searched": fit.p_found is not None,
        **dict(zip(PERSON, (hypothesis.sex, hypothesis.donor_sex, seen), strict=True)),
    }


def read_earlier(folder: Path) -> Hypothesis:
    """What the result folder of an earlier sample says to look for."""
    summary = open_results(folder).summary
    if summary["schema_version"] == 1:
        return _of_version_1(summary)
    with reading(folder / FOLLOW_UP) as path:
        return hypothesis_from(json.loads(path.read_bytes()))


def earlier_karyotypes(folder: Path) -> list[str]:
    """Those of the samples so far, the latest first. An older folder has only its own."""
    summary, stored = open_results(folder).summary, {}
    with reading(folder / FOLLOW_UP) as path:
        if summary["schema_version"] > 1:
            stored = json.loads(path.read_bytes())
        return list(map(str, filter(None, dict(stored).get("karyotypes", [summary["karyotype"]]))))


def _change(fit: AberrationFit) -> Aberration:
    """With the ends of its first detection, and the effects of the sample that showed them best."""
    change = replace(fit.aberration, metaphase_fraction=None)
    if fit.verdict != "detected":
        return change
    return replace(
        change,
        region=change.region if change.earlier else fit.refined_region,
        certain=True,
        earlier=True,
        effects=max(change.effects, fit.effects, key=_information),
    )


def _information(effects: GeneEffects | None) -> float:
    return float(np.nansum(np.power(effects.error, -2.0))) if effects else -1


def _rounded(effects: GeneEffects | None) -> dict[str, list[Any]] | None:
    if effects is None:
        return None
    values = np.array([effects.log_ratio, effects.error], dtype=float)
    known = np.isfinite(values).all(axis=0)
    log_ratio, error = values[:, known].round(4).tolist()
    gene_ids = np.array(effects.gene_ids, dtype=str)[known].tolist()
    return {"gene_ids": gene_ids, "log_ratio": log_ratio, "error": error}


def _stored(record: Record) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        rounded = isinstance(value, np.ndarray) and value.dtype.kind == "f"
        return np.asarray(value.round(3) if rounded else value).tolist()

    arrays = {name: plain(value) for name, value in vars(record).items() if name != "seen"}
    return arrays | {"seen": list(map(vars, record.seen))}


def _record(stored: Mapping[str, Any]) -> Record:
    parts: dict = {
        n: np.array(v) if isinstance(v, list) else v for n, v in stored.items() if n != "seen"
    }
    return Record(**parts, seen=tuple(Seen(**each) for each in stored["seen"]))


def hypothesis_from(content: Mapping[str, Any]) -> Hypothesis:
    def change(stored: dict[str, Any]) -> Aberration:
        effects = stored["effects"]
        effects = effects and GeneEffects(**{key: tuple(row) for key, row in effects.items()})
        return replace(Aberration(**stored), region=Region(**stored["region"]), effects=effects)

    records = tuple(each and _record(each) for each in dict(content).get("records", [None]))
    return Hypothesis(
        aberrations=tuple(map(change, content["aberrations"])),
        clones=tuple(
            # Format 2 tells it by the ID alone.
            AberrantClone(**{"unrelated": clone["id"].startswith("found_")} | clone)
            for clone in content["clones"]
        ),
        metaphases=None,
        constitutional=tuple(Region(**region) for region in content["constitutional"]),
        records=records,
        notes=() if all(records) else (NO_RECORD,),
        **{key: content[key] for key in PERSON},
    )


def _of_version_1(summary: Mapping[str, Any]) -> Hypothesis:
    """It has verdicts and ends. The copy numbers and the sex are read from its karyotype again."""
    regions = (summary["parameters"][name] for name in ("region", "change", "fraction"))
    written = make_hypothesis(summary["karyotype"], *regions)
    stored = {each["id"]: each for each in summary["aberrations"]}
    steps = {clone.id: clone.steps for clone in written.clones}

    def change(each: Mapping[str, Any]) -> Aberration:
        seen = each["verdict"] == "detected"
        region = Region(**each["refined_region" if seen else "region"])
        certain = seen or each["certain"]
        return Aberration(each["id"], each["iscn"], region, each["change"], certain, None, seen)

    def clone(each: Mapping[str, Any]) -> AberrantClone:
        one_copy = {n: 0.5 if stored[n]["change"] == "gain" else -0.5 for n in each["aberrations"]}
        own = {n: steps.get(each["id"], {}).get(n, step) for n, step in one_copy.items()}
        seen = each["verdict"] == "detected"
        return AberrantClone(each["id"], each["iscn"], None, own, each["composite"], seen)

    return Hypothesis(
        aberrations=tuple(map(change, stored.values())),
        clones=tuple(sorted(map(clone, summary["clones"]), key=lambda each: not each.earlier)),
        metaphases=None,
        sex=written.sex,
        donor_sex=written.donor_sex,
        constitutional=written.constitutional,
        records=(None,),
        notes=(NO_RECORD,),
    )
