"""Run a sheet's samples, each in a process of its own.

A sample that is killed for its memory then takes no other with it, and a long sheet needs no more
memory than its largest sample.
"""

import multiprocessing
import signal
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from partcnv_cli.cohort.columns import with_columns
from partcnv_cli.cohort.patients import lost_earlier
from partcnv_cli.cohort.plan import Job, content_digest, job_digest
from partcnv_cli.cohort.records import RunRecord, read_run, shareable, summary_digest, write_run
from partcnv_cli.errors import InputError
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.io.claim import BusyError
from partcnv_cli.io.folder import USUAL_NAMES
from partcnv_cli.pipeline import run_call
from partcnv_cli.report import REPORT, add_report
from partcnv_cli.results.overview import in_ascii
from partcnv_cli.results.plain_answer import PlainAnswer
from partcnv_cli.results.result_folders import FOLLOW_UP, open_results
from partcnv_cli.terminal import say, say_each

# How often a task looks whether another has finished the earlier sample that both need.
WAIT_SECONDS = 1.0
STOPS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Settings:
    """What holds for every sample, and leaves the results as they are."""

    out: Path
    threads: int
    report: bool
    forced: frozenset[str]  # the samples that --force is for


def run_jobs(jobs: Sequence[Job], settings: Settings, *, at_once: int) -> set[str]:
    """Start each once the one that it follows has ended. Returns the samples that failed."""
    # A forked process starts with the modules, the gene table and the shared files' digests.
    # Only Linux forks safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    shipped_genes()
    if settings.report:
        import_module("partcnv_cli.report.page")
    uses = Counter(path for job in jobs for paths in job.files.values() for path in paths)
    for shared in (path for path, count in uses.items() if count > 1):
        with suppress(OSError):  # Each of its samples will report it.
            content_digest(shared)
    # A scheduler's SIGTERM then makes this process exit, which ends its daemons and awaits them.
    signal.signal(signal.SIGTERM, _leave)
    followers = defaultdict(list)
    for job in jobs:
        followers[job.earlier].append(job)
    ready = deque(followers[""])
    running: dict[Any, tuple[BaseProcess, Job]] = {}  # by the pipe of its answer
    failed: set[str] = set()

    def next_to_end() -> tuple[Job, str, str]:
        """The job, whether it is done, unchanged or failed, and the error."""
        while ready and len(running) < at_once:
            job = ready.popleft()
            if job.earlier in failed:
                return job, "failed", lost_earlier(job.earlier)
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=_work, args=(job, settings, sender), daemon=True)  # type: ignore[attr-defined]
            # Python would ignore an exit that is raised while it forks, and run on.
            signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
            process.start()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
            sender.close()
            running[receiver] = process, job
        answered: Any = wait(running)[0]
        process, job = running.pop(answered)
        return job, *_answer(answered, process)

    for number in range(1, len(jobs) + 1):
        job, state, error = next_to_end()
        heading = f"[{number}/{len(jobs)}] {job.row.sample} {state}"
        if state == "failed":
            failed.add(job.row.sample)
            _record_failure(job, error, settings.out)
            say(f"{heading}: {error}")
        else:
            heading += f", following {job.earlier}" if job.earlier else ""
            _say_findings(heading, settings.out / job.row.sample)
        ready.extendleft(reversed(followers[job.row.sample]))
    return failed


def _leave(number: int, frame: object) -> None:
    sys.exit(128 + number)


def _work(job: Job, settings: Settings, parent: Connection) -> None:
    # Ctrl-C reaches every process. The parent answers it, and this one then tidies up and leaves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _leave)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    try:
        parent.send(("done" if _call_in_turn(job, settings) else "unchanged", ""))
    except (InputError, OSError) as error:
        parent.send(("failed", with_columns(str(error))))
    except MemoryError:
        parent.send(("failed", "out of memory. Ask for more, or lower --jobs."))


def _call_in_turn(job: Job, settings: Settings) -> bool:
    """Wait while another run has the sample's folder, as the tasks of one patient do."""
    folder = settings.out / job.row.sample
    called = waited = False
    while True:
        try:
            called = called or _call(job, settings)
            if settings.report and not (folder / REPORT).exists():
                add_report(folder)
            return called
        except BusyError:
            if not waited:
                say(f"{job.row.sample}: waiting for another run that is writing its folder.")
            waited = True
            time.sleep(WAIT_SECONDS)


def _call(job: Job, settings: Settings) -> bool:
    """Bring the sample's folder up to date, and say whether that took a run."""
    out, sample = settings.out, job.row.sample
    folder, force = out / sample, sample in settings.forced
    if folder.resolve().parent != out.resolve():
        raise InputError(f"{folder} is a link that leads out of {out}. Remove the link.")
    followed = read_run(out, job.earlier) if job.earlier else None
    earlier = followed.fingerprint if followed else ""
    wanted = job_digest(job, earlier)
    # In this order: another task records its start before it replaces the summary.
    present, last = summary_digest(folder), read_run(out, sample)
    if (
        not force
        and last
        and (last.state, last.fingerprint, last.summary) == ("done", wanted, present)
        and all((folder / name).is_file() for name in (*USUAL_NAMES, FOLLOW_UP))
    ):
        if last.request != job.row.request:
            write_run(out, sample, replace(last, request=job.row.request))
        return False
    # A run that was cut short may have published its results without recording them.
    ours = last is not None and (
        last.state == "started" or summary_digest(folder) in (None, last.summary)
    )
    if present and not ours and not force:
        raise InputError(
            f"{folder} holds results that `partcnv batch` did not write, or an edited summary. "
            "Move them, or replace them with --force."
        )
    run = RunRecord("started", job.row.request, wanted, present, earlier)
    write_run(out, sample, run)
    options = replace(job.options, earlier=out / job.earlier) if job.earlier else job.options
    remade = [REPORT] * settings.report
    run_call(options, folder, force=ours or force, remade=remade, threads=settings.threads)
    write_run(out, sample, replace(run, state="done", summary=summary_digest(folder)))
    return True


def _answer(receiver: Connection, process: BaseProcess) -> tuple[str, str]:
    """What `_work` sent, or else why it could not."""
    answer = None
    with receiver, suppress(EOFError):
        answer = receiver.recv()
    process.join()
    error = f"its process ended with status {process.exitcode}. See the messages of the run."
    if process.exitcode == -signal.SIGKILL:
        error = "its process was killed, most likely for its memory. Ask for more, or lower --jobs."
    process.close()
    return answer or ("failed", error)


def _record_failure(job: Job, error: str, out: Path) -> None:
    sample = job.row.sample
    last = read_run(out, sample)
    summary = last.summary if last else None
    if last and last.state == "started":
        summary = summary_digest(out / sample)
    paths = {name: list(files) for name, files in job.files.items()}
    for name, given in job.options.paths:
        paths[name].append(given)
    reason = shareable(error, paths | {"out": [out]})
    write_run(out, sample, RunRecord("failed", job.row.request, summary=summary, reason=reason))


def _say_findings(heading: str, folder: Path) -> None:
    try:
        results = open_results(folder)
    except (InputError, OSError):  # Another task is replacing it.
        say(heading)
        return
    summary = results.summary
    say(f"{heading}: {in_ascii(PlainAnswer(summary).one_line)}")
    say_each("  note", summary["notes"])
    say_each("  warning", summary["warnings"])
