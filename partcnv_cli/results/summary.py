"""`summary.json`, and what `power` gives in its place."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from partcnv_cli import __version__
from partcnv_cli.analysis import CALLS, DECIMALS, DONOR, Analysis
from partcnv_cli.counts.alleles.file_names import allele_files
from partcnv_cli.counts.find import file_name
from partcnv_cli.counts.prepare import PASS, Prepared, totals_checksum
from partcnv_cli.data.fit import AberrationFit, CloneFit, Share
from partcnv_cli.data.hypothesis import Hypothesis, Sex
from partcnv_cli.data.options import OF_A_LIBRARY, CallOptions, Normalization
from partcnv_cli.errors import with_flags
from partcnv_cli.karyotype.assays.probes import usual_probe
from partcnv_cli.model.lineages import main_lineage
from partcnv_cli.results import CALL_SCHEMA_VERSION, SCHEMA_VERSION
from partcnv_cli.results.answer import answer_of
from partcnv_cli.results.copy_numbers import usual_copies
from partcnv_cli.results.limit_table import common_limits
from partcnv_cli.results.lineage_words import leading, type_shares
from partcnv_cli.results.tables import shown_labels

if TYPE_CHECKING:
    from partcnv_cli.model.verdicts.forecast import Forecast


def describe_run(
    options: CallOptions,
    checksums: Sequence[str],
    prepared: Prepared,
    command: str,
    normalization: Normalization | None = None,
) -> dict[str, Any]:
    """What was asked, and of which cells."""
    sample = prepared.sample
    # A file's name serves provenance, and its folder would leak a path into what is shared.
    named = [
        {name: _input_name(name, v) if isinstance(v, Path) else v for name, v in each.given.items()}
        for each in options.libraries
    ]
    parameters, sha256, several = named[0].copy(), checksums[0], {}
    if options.further:
        for name in OF_A_LIBRARY:
            values = [each[name] for each in named if each[name]]
            parameters[name] = (
                "; ".join(values if name == "counts" else dict.fromkeys(values)) or None
            )
        sha256 = hashlib.sha256("".join(checksums).encode()).hexdigest()
        several["matrices"] = [
            {"name": each["counts"], "sha256": own, "layer": each["layer"], "cells": each["cells"]}
            for each, own in zip(named, checksums, strict=True)
        ]
    counts, karyotype = parameters.pop("counts"), parameters.pop("karyotype")
    return {
        "schema_version": CALL_SCHEMA_VERSION if command == "call" else SCHEMA_VERSION,
        "version": __version__,
        "command": command,
        "karyotype": karyotype,
        "parameters": parameters | asdict(prepared.limits),
        "input": {
            "name": counts,
            "sha256": sha256,
            "totals_sha256": totals_checksum(sample.totals),
            "kind": "reads" if sample.reads else "umis",
            "normalization": normalization or sample.normalization,
            **several,
        },
        "qc": {
            "barcodes": len(prepared.qc),
            "passed": len(sample),
            "failed": dict(sorted(Counter(prepared.qc[prepared.qc != PASS].tolist()).items())),
            "median_counts": float(np.median(sample.totals)),
            "median_genes": float(np.median(prepared.detected)),
            "genes": len(sample.genes),
        },
        "gene_match_rate": number(prepared.gene_match_rate),
    }


def describe_fit(
    analysis: Analysis,
    counts_per_cell: Mapping[str, float],
    cell_types: np.ndarray | None = None,
) -> dict[str, Any]:
    """What the cells show. What they show unasked is new if the earlier samples rule it out."""
    hypothesis, fit = analysis.hypothesis, analysis.fit
    calls, labelled = (Counter(analysis.cells[name].tolist()) for name in ("call", "clone"))

    new = {
        each.aberration.id
        for each in fit.found
        if (each.verdict, each.in_earlier) == ("detected", "not_detected")
    }

    def change(each: AberrationFit) -> dict[str, Any]:
        name, facts = each.aberration.id, _change(each, hypothesis.sex or fit.sex)
        return facts | {"counts_per_cell": counts_per_cell[name], "new": name in new}

    def is_new(each: CloneFit) -> bool:
        """It has a new change that its parent lacks."""
        parents = (other.clone.steps for other in fit.clones if other.clone.id == each.parent)
        own = each.clone.steps.keys() - next(parents, {})
        return each.found and each.verdict == "detected" and bool(new & own)

    types: list[dict[str, float]] = [{} for _ in fit.clones]
    if cell_types is not None:
        types = type_shares(cell_types, [each.probability for each in fit.clones])
    donor, expected = fit.donor, {"metaphase_fraction": number(hypothesis.donor_fraction)}
    facts = {
        "metaphases": hypothesis.metaphases,
        "sex": fit.sex,
        "calls": {name: calls[name] for name in CALLS},
        "normal_limit": analysis.normal_limit,
        "clones": [
            _clone(each, own) | {"cells": labelled[each.clone.id], "new": is_new(each)}
            for each, own in zip(fit.clones, types, strict=True)
        ],
        "silent_clones": list(hypothesis.silent_clones),
        "donor": donor and expected | _share(donor) | {"cells": labelled[DONOR]},
        "aberrations": list(map(change, fit.aberrations)),
        "found": list(map(change, fit.found)),
        "detection_limits": {k: number(v) for k, v in common_limits(fit.limits).items()},
    }
    return {"answer": answer_of(facts, fit.burden), **facts}


def describe_libraries(
    analysis: Analysis, library: np.ndarray | None, names: Sequence[str | None]
) -> list[dict[str, Any]]:
    """`library` has each cell's position in `names`."""
    if library is None:
        return []
    sizes = np.bincount(library, minlength=len(names))
    shares = {
        label: np.bincount(library, probability, len(names)) / sizes.clip(1)
        for label, probability in shown_labels(analysis).items()
    }
    return [
        {"name": name, "cells": size, "fractions": {k: number(v[n]) for k, v in shares.items()}}
        for n, (name, size) in enumerate(zip(names, sizes.tolist(), strict=True))
    ]


def describe_power(hypothesis: Hypothesis, forecasts: Sequence["Forecast"]) -> list[dict[str, Any]]:
    return [
        {
            "id": sought.id,
            "iscn": sought.iscn,
            "change": sought.change,
            "region": asdict(sought.region),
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


def describe_remarks(notes: Sequence[str], warnings: Sequence[str]) -> dict[str, list[str]]:
    """They name options as flags, so that a folder is the same whichever interface wrote it."""
    return {"notes": [*map(with_flags, notes)], "warnings": [*map(with_flags, warnings)]}


def _input_name(option: str, path: Path) -> str:
    if option == "earlier":
        return path.resolve().name
    return allele_files(path)[0].name if option == "alleles" else file_name(path)


def _share(share: Share) -> dict[str, Any]:
    return {
        "fraction": number(share.fraction),
        "fraction_interval": [number(bound) for bound in share.fraction_interval],
        "verdict": share.verdict,
        "reason": share.reason,
        "smallest_detectable_fraction": number(share.smallest_clone),
    }


def _clone(fit: CloneFit, cell_types: Mapping[str, float]) -> dict[str, Any]:
    clone = fit.clone
    return {
        "id": clone.id,
        "iscn": clone.iscn,
        "aberrations": list(clone.steps),
        "parent": fit.parent,
        "ploidy": clone.ploidy,
        "lineage": main_lineage(fit.lineages),
        "lineage_fractions": leading(fit.lineages),
        "cell_types": leading(cell_types) if fit.lineages else {},
        "composite": clone.composite,
        "metaphase_fraction": number(clone.fraction),
        **_share(fit),
        "found": fit.found,
        "donor": fit.donor,
        "earlier": clone.earlier,
        "lost": list(fit.lost),
    }


def _change(fit: AberrationFit, sex: Sex | None) -> dict[str, Any]:
    sought, chromosome = fit.aberration, fit.aberration.region.chromosome
    usual = usual_copies(chromosome, fit.ploidy, sex)
    test = fit.test and {
        "evidence": number(fit.test.log_bayes_factor, 1),
        "threshold": number(fit.test.threshold, 1),
    }
    return {
        "id": sought.id,
        "iscn": sought.iscn,
        "change": sought.change,
        "copies": None if fit.step is None else number(usual * (1 + fit.step), 1),
        "minor_copies": fit.minor_copies,
        "allele_evidence": number(fit.allele_evidence, 1),
        "allele_support": fit.allele_support,
        "certain": sought.certain,
        "region": asdict(sought.region),
        "refined_region": asdict(fit.refined_region),
        "probe": None if sought.change == "loh" else usual_probe(fit.refined_region),
        "genes": len(fit.genes),
        "changed_genes": int(fit.changed.sum()),
        "metaphase_fraction": number(sought.metaphase_fraction),
        "prior": number(fit.prior),
        **_share(fit),
        "fraction_without_prior": number(fit.fraction_without_prior),
        "p_present": number(fit.presence),
        "test": test,
        "earlier": sought.earlier,
        "in_earlier": fit.in_earlier,
    }


def number(value: float | None, decimals: int = DECIMALS) -> float | None:
    return None if value is None or math.isnan(value) else round(float(value), decimals) + 0.0
