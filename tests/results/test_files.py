"""The files that `call` writes: true to the schema, to each other, and to their documentation."""

import re

import jsonschema
import numpy as np
import pytest
from simulated import CASES, called, read_tsv, run, simulated
from support import ROOT

from partcnv_cli.results import report_data
from partcnv_cli.results.result_folders import open_results, summary_schema


def closed(schema):
    """The schema with no room for keys that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | ({"additionalProperties": False} if "required" in schema else {})


def undescribed_keys(schema):
    parts = schema.get("properties", {})
    inner = [
        *parts.values(),
        *schema.get("$defs", {}).values(),
        *filter(None, [schema.get("items")]),
    ]
    own = {key for key, part in parts.items() if not part.keys() & {"description", "$ref"}}
    return own.union(*map(undescribed_keys, inner))


@pytest.mark.parametrize("case", CASES)
def test_the_summary_follows_its_schema_and_counts_the_cells(case):
    results = open_results(called(*CASES[case]))
    jsonschema.validate(results.summary, closed(summary_schema()))
    cells = results.table("cells.tsv")
    assert results.summary["qc"]["passed"] == (cells["qc"] == "pass").sum()
    for call, count in results.summary["calls"].items():
        assert count == (cells["call"] == call).sum()
    for clone in results.summary["clones"]:
        assert clone["cells"] == (cells["clone"] == clone["id"]).sum()


def test_the_schema_allows_a_composites_variants():
    variants = "45~47,XX,+7,-7[cp10]/46,XX[10]"
    summary = open_results(called(CASES["detected"][0], "--karyotype", variants)).summary
    assert "clone_1b" in [clone["id"] for clone in summary["clones"]]
    jsonschema.validate(summary, closed(summary_schema()))


def test_the_schema_refuses_a_wrong_summary():
    summary = open_results(called(*CASES["detected"])).summary
    summary["aberrations"][0]["fraction"] = 1.5
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(summary, summary_schema())


def test_every_file_column_and_key_is_documented():
    page = (ROOT / "docs/results.md").read_text() + report_data.__doc__
    folder = called(*CASES["detected"])
    options = summary_schema()["properties"]["parameters"]["properties"]
    usage = run("call", "--help").stdout
    assert {name for name in options if f"--{name.replace('_', '-')}" not in usage} == set()
    names = undescribed_keys(summary_schema())
    for path in folder.rglob("*.tsv"):
        names.add(path.name)
        names |= {name for name in read_tsv(path)[0] if not re.match(r"chr\w+:|pc\d|p_loss", name)}
    assert {name for name in names if f"`{name}`" not in page} == set()


def test_the_report_data_show_the_planted_loss():
    results = open_results(called(*CASES["detected"]))
    pools = results.table("report_data/heat_map.tsv")
    assert pools["cells"].sum() == results.summary["qc"]["passed"]
    means = pools.groupby("group").mean()
    assert 0.45 < means.filter(like="chr7:").loc["clone_1"].mean() < 0.75
    assert 0.85 < means.filter(like="chr7:").loc["normal"].mean() < 1.15
    assert 0.85 < means.filter(like="chr2:").loc["clone_1"].mean() < 1.15

    steps = results.table("report_data/evidence.tsv")
    truth = read_tsv(simulated(CASES["detected"][0]) / "truth.tsv")
    planted = np.mean([row["loss_7"] == "1" for row in truth])
    assert steps[["cells", "control_mean"]].sum().tolist() == pytest.approx([1, 1], abs=0.005)
    assert steps["carriers"].sum() == pytest.approx(planted, abs=0.05)
    assert np.average(steps["ratio"], weights=steps["carriers"]) < 0.7
    assert 0.9 < np.average(steps["ratio"], weights=steps["control_mean"]) < 1.1
