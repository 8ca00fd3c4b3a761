"""Run the article's simulations, and write the tables and the plot of docs/simulations.md.

Scores are kept under build/reproduce, so a run resumes where it stopped. After changing a method,
give it with --methods and --again. The exit status is 1 if the default method is less accurate
than partCNVH.
"""

import argparse
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from designs import REAL_CELLS
from methods import METHODS
from scores import GRID, REAL, complete, read_scores, score_replicate
from write_up import compare_default, write_up

ROOT = Path(__file__).resolve().parents[2]
# As in the article.
REPLICATES = {GRID: 100, REAL: 20}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--replicates", type=int, default=100, help="Figure 6 stops at 20")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of one core each")
    parser.add_argument("--again", action="store_true", help="discard these methods' scores first")
    parser.add_argument("--no-docs", action="store_true", help="only score")
    parser.add_argument("--cache", type=Path, default=ROOT / "build" / "reproduce")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "simulations.md")
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("accuracy.tsv"))
    parser.add_argument(
        "--real-cells", type=Path, default=REAL_CELLS, help="2,100 normal cells, for Figure 6"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    parts = [GRID, REAL] if options.real_cells.exists() else [GRID]
    if REAL not in parts:
        print(f"Skipping Figure 6: there is no {options.real_cells}.", file=sys.stderr)
    if options.again:
        for part in parts:
            for method in options.methods:
                shutil.rmtree(options.cache / part / method, ignore_errors=True)
    tasks = [
        (part, replicate)
        for replicate in range(options.replicates)
        for part in parts
        if replicate < REPLICATES[part]
    ]
    score = partial(
        score_replicate, methods=options.methods, cache=options.cache, real_cells=options.real_cells
    )
    with ProcessPoolExecutor(options.jobs) as pool:
        finished = pool.map(score, *zip(*tasks, strict=True))
        for (part, replicate), methods in zip(tasks, finished, strict=True):
            if methods:
                print(f"{part} {replicate + 1}: {' '.join(methods)}", file=sys.stderr)

    scores = read_scores(options.cache)
    if scores.empty:
        sys.exit("Nothing has been scored. Give --replicates of 1 or more.")
    scores = complete(scores)
    if not options.no_docs:
        write_up(scores, options.page, options.table)
    sentence, holds = compare_default(scores)
    print(sentence)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
