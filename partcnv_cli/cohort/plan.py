"""What is known of a job before it runs: whether it has changed, and the memory it will need."""

import hashlib
import json
import math
from collections.abc import Callable
from pathlib import Path

from partcnv_cli import __version__
from partcnv_cli.cohort.sheet import Job

# What Snakemake's own two processes take inside a Slurm job.
ENGINE_MEMORY_MB = 500
# docs/pipelines.md sets these beside the measured peaks.
BASE_MEMORY_MB = 1_000
MEMORY_PER_INPUT_MB = 8


def fingerprint(job: Job) -> str:
    """Follows the files' contents, so that a copied or touched cohort is not run again."""

    def content(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return _digest(job, content)


def stamp(job: Job) -> str:
    """As `fingerprint`, from sizes and dates, for an engine that plans without reading files."""

    def state(path: Path) -> str:
        status = path.stat()
        return f"{status.st_size} {status.st_mtime_ns} {job.row.request}"

    return _digest(job, state)[:16]


def memory_mb(job: Job) -> int:
    size = sum(path.stat().st_size for paths in job.files.values() for path in paths)
    return ENGINE_MEMORY_MB + BASE_MEMORY_MB + math.ceil(MEMORY_PER_INPUT_MB * size / 1e6)


def _digest(job: Job, identify: Callable[[Path], str]) -> str:
    files = {name: list(map(identify, paths)) for name, paths in job.files.items()}
    text = json.dumps([__version__, vars(job.options) | files], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
