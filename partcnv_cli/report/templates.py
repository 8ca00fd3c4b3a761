"""The templates' settings, so that every page escapes users' text and writes numbers alike."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from partcnv_cli.report.wording import percent


def templates_of(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": "{:,.0f}".format}
    return environment
