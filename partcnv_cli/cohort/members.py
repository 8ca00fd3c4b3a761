"""A cohort's samples as they stand: each with its results, or the reason why it has none."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from partcnv_cli.cohort.patients import lost_earlier
from partcnv_cli.cohort.records import (
    CohortMember,
    RunRecord,
    read_members,
    read_run,
    refuse_single_result,
    without_paths,
)
from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import SET_ASIDE, SUMMARY
from partcnv_cli.results.plain_answer import PlainAnswer
from partcnv_cli.results.region_shares import Genome, genome_of
from partcnv_cli.results.result_folders import StoredResults, open_results
from partcnv_cli.results.wording import ReportedChange

FINISHED, FAILED, NOT_RUN = "finished", "failed", "not_run"


@dataclass(frozen=True)
class CohortSample:
    member: CohortMember
    state: str = FINISHED
    reason: str = ""
    results: StoredResults | None = None

    @property
    def name(self) -> str:
        """With no sheet it is a folder's, which need not be UTF-8."""
        return self.member.sample.encode(errors="replace").decode()

    @property
    def patient(self) -> str:
        return self.member.patient

    @property
    def timepoint(self) -> str:
        return self.member.timepoint

    @property
    def summary(self) -> dict[str, Any]:
        return self.results.summary if self.results else {}

    @property
    def changes(self) -> list[ReportedChange]:
        return self.told.changes if self.results else []

    @cached_property
    def told(self) -> PlainAnswer:
        return PlainAnswer(self.summary)

    @cached_property
    def genome(self) -> Genome:
        assert self.results
        return genome_of(self.results)


def open_samples(results: Path) -> list[CohortSample]:
    """One sample's folder, or a cohort's with at least one result."""
    if (results / SUMMARY).exists():
        return [CohortSample(CohortMember(results.resolve().name), results=open_results(results))]
    samples = open_cohort(results)
    if not any(each.results for each in samples):
        raise InputError(f"no sample of {results} has a result. See the reasons in its cohort.tsv.")
    return samples


def result_folders(out: Path) -> list[str]:
    names = (path.parent.name for path in out.glob(f"[!.]*/{SUMMARY}"))
    return sorted(name for name in names if not name.startswith(SET_ASIDE))


def open_cohort(out: Path) -> list[CohortSample]:
    """The sheet's samples or, where `batch` never ran, every result folder."""
    refuse_single_result(out)
    members = read_members(out) or [CohortMember(name) for name in result_folders(out)]
    if not members:
        raise InputError(f"{out} holds no sample's results. Give the --out of `call` or `batch`.")
    by_name = {member.sample: member for member in members}
    runs = {name: read_run(out, name) for name in by_name}
    samples: dict[str, CohortSample] = {}

    def sample_of(member: CohortMember) -> CohortSample:
        if member.sample not in samples:
            earlier = sample_of(by_name[member.earlier]) if member.earlier else None
            lack = member.request and _lack(member, runs, earlier)
            samples[member.sample] = CohortSample(member, *lack) if lack else _opened(out, member)
        return samples[member.sample]

    return list(map(sample_of, members))


def _lack(
    member: CohortMember, runs: dict[str, RunRecord | None], earlier: CohortSample | None
) -> tuple[str, str] | None:
    """Why the folder does not answer the sheet's row, whatever another run left in it."""
    run, followed = runs[member.sample], runs.get(member.earlier)
    if earlier and earlier.state != FINISHED:
        return earlier.state, lost_earlier(earlier.name)
    if run is None:
        return NOT_RUN, "No run of this row is recorded. See its job's log."
    if run.request != member.request:
        return NOT_RUN, "The sheet's row has changed since the last run."
    if run.state == "started":
        return FAILED, "The run has not finished: it was stopped, or it is still going."
    if run.state == "failed":
        return FAILED, run.reason or "See its job's log, or run it again."
    if run.earlier != (followed.fingerprint if followed else ""):
        return NOT_RUN, "The patient's earlier sample has changed since the last run."
    return None


def _opened(out: Path, member: CohortMember) -> CohortSample:
    try:
        return CohortSample(member, results=open_results(out / member.sample))
    except (InputError, OSError) as error:
        reason = without_paths(str(error), {"sample": [out / member.sample]})
        return CohortSample(member, FAILED, reason)
