import json
import shutil
import subprocess
import sys

from support import ROOT
from threadpoolctl import threadpool_limits


def test_one_replicate_is_scored_written_up_and_resumed(tmp_path):
    page = shutil.copy(ROOT / "docs" / "simulations.md", tmp_path)
    command = [sys.executable, ROOT / "benchmarks" / "reproduce" / "run.py", "--replicates", "1"]
    command += ["--methods", "ceiling", "partcnvh", "--cache", tmp_path, "--page", page]
    command += ["--real-cells", tmp_path / "none.h5", "--table", tmp_path / "accuracy.tsv"]

    first = subprocess.run([*command, "--no-docs"], capture_output=True, text=True, check=True)
    # A replicate that only one method has must not enter the table.
    shutil.copy(tmp_path / "grid" / "ceiling" / "0.json", tmp_path / "grid" / "ceiling" / "1.json")
    again = subprocess.run(command, capture_output=True, text=True, check=True)

    assert json.loads((tmp_path / "grid" / "partcnvh" / "0.json").read_text())
    assert "grid 1" in first.stderr
    assert "grid 1" not in again.stderr
    text = (tmp_path / "simulations.md").read_text("utf-8")
    assert "Replicates in every column: 1;" in text
    assert "## Where the figures differ" in text
    header, *designs = (tmp_path / "accuracy.tsv").read_text().splitlines()
    assert header.split() == ["cells", "ratio", "noise", "ceiling", "partcnvh", "article"]
    assert len(designs) == 24
    assert (tmp_path / "simulations.png").read_bytes().startswith(b"\x89PNG")


def test_the_default_method_comes_near_the_ceiling(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "reproduce")
    from designs import grid_data
    from methods import Caller

    data = next(grid_data(0))
    caller = Caller(data)
    with threadpool_limits(1):
        default, ceiling = caller.ours("adjusted", data.setting.prior), caller.ceiling()
    assert (default == data.carriers).mean() > (ceiling == data.carriers).mean() - 0.02
