"""The templates' settings, so that every page escapes users' text and writes numbers alike."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from partcnv_cli import __version__
from partcnv_cli.report.cell_groups import cell_group
from partcnv_cli.report.svg import page_style
from partcnv_cli.results import wording
from partcnv_cli.results.clone_rows import standing

FILTERS = (
    *(wording.percent, wording.interval, wording.metaphases, wording.clone_name),
    *(wording.plain, wording.sentence_case, standing),
)


def templates_of(package: str) -> Environment:
    """Those of the package, and the report's, which has what all pages share."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each, ".") for each in (package, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {function.__name__: function for function in FILTERS}
    environment.filters |= {"thousands": "{:,.0f}".format, "css_string": _css_string}
    environment.globals |= {"cell_group": cell_group, "verdicts": wording.VERDICTS}
    environment.globals |= {"style": page_style(), "version": __version__}
    return environment


def _css_string(text: str) -> str:
    return "".join(f"\\{ord(character):06x}" for character in text)
