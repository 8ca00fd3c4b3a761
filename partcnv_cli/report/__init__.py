"""`report.html`: one self-contained page, drawn from a result folder alone."""

from importlib.util import find_spec
from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.io.folder import added_files

REPORT = "report.html"


def require_extra() -> None:
    if find_spec("jinja2") is None:
        raise InputError(
            "the report needs Jinja2. Install partcnv with its `report` extra, or run "
            "`pip install jinja2`."
        )


def render_report(folder: Path) -> str:
    require_extra()
    from jinja2 import UndefinedError

    from partcnv_cli.report.page import render_page
    from partcnv_cli.results.result_folders import open_results

    results = open_results(folder)
    try:
        # The name of the folder, or of a file, may not be UTF-8.
        return render_page(results).encode(errors="replace").decode()
    except (LookupError, ValueError, TypeError, UndefinedError) as error:
        raise InputError(
            f"a file in {folder} is damaged or was edited ({error!r}). Run `partcnv call` again."
        ) from error


def add_report(folder: Path) -> Path:
    """Write the report in the result folder, in place of an earlier one."""
    with added_files(folder, force=True) as staging:
        (staging / REPORT).write_text(render_report(folder), encoding="utf-8")
    return folder / REPORT
