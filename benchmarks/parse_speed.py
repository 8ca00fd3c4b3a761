"""Time `partcnv parse` on a corpus of real karyotypes. Exits 1 when a target is missed."""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "data" / "karyotypes" / "corpus.tsv"
MOST_SECONDS_FOR_CORPUS = 30
MOST_SECONDS_TO_REFUSE = 1
BUILD = """
import time
from partcnv_cli.karyotype.grammar import parser
start = time.process_time()
parser()
print(time.process_time() - start)
"""


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_parse(karyotypes):
    """The answers, and the seconds of wall and CPU time, start-up included."""
    command = [sys.executable, "-m", "partcnv_cli", "parse", "--file", "-", "--json"]
    wall, cpu = time.perf_counter(), cpu_of_children()
    text = "\n".join(karyotypes)
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if len(answers) != len(karyotypes):
        sys.exit(f"{len(karyotypes)} karyotypes gave {len(answers)} answers: {done.stderr}")
    return answers, wall, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=CORPUS, help="TSV with a karyotype column")
    header, *rows = (
        line.split("\t") for line in parser.parse_args().corpus.read_text("utf-8").splitlines()
    )
    karyotypes = [row[header.index("karyotype")] for row in rows]

    build = min(float(subprocess.check_output([sys.executable, "-c", BUILD])) for _ in range(5))
    print(f"building the parser: {build:.3f} s CPU, best of 5")
    (refusal,), _, refusal_cpu = timed_parse(["46,XY" + ",+8" * 1_000_000])
    print(f"refusing 3 million characters: {refusal_cpu:.2f} s CPU")
    answers, wall, cpu = timed_parse(karyotypes)
    read = sum("error" not in answer for answer in answers)
    print(f"{len(answers):,} karyotypes, {read:,} read: {wall:.1f} s ({cpu:.1f} s CPU)")
    refused_at_once = "error" in refusal and refusal_cpu < MOST_SECONDS_TO_REFUSE
    return 0 if wall < MOST_SECONDS_FOR_CORPUS and refused_at_once else 1


if __name__ == "__main__":
    sys.exit(main())
