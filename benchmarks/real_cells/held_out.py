"""Score the shared benchmark's suites, with each sample's own data set left out of the profiles.

python benchmarks/real_cells/held_out.py [SUITE ...]
"""

import json
import sys
from functools import partial

from suite import BENCH, accuracy, run_cases


def main() -> int:
    cases = [json.loads(line) for line in (BENCH / "cases.jsonl").read_text().splitlines()]
    judges = {"absent": accuracy.judge_absent, "reads": accuracy.judge_reads}
    judges |= {name: partial(accuracy.judge_expectations, name) for name in ("edges", "patients")}
    findings = []
    for name in sys.argv[1:] or accuracy.SUITES:
        outcomes = run_cases([case for case in cases if case["suite"] == name])
        findings += judges.get(name, partial(accuracy.judge_planted, name))(outcomes)
    print("; ".join(text if holds else f"SHORT {text}" for holds, text in findings))
    return int(not all(holds for holds, _ in findings))


if __name__ == "__main__":
    sys.exit(main())
