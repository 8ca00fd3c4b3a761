"""The conda recipe and the Apptainer definition say what pyproject.toml says."""

import re
import tomllib
from pathlib import Path

import yaml
from support import ROOT

from partcnv_cli import __version__

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
RECIPE = yaml.safe_load((ROOT / "packaging/recipe.yaml").read_text())
DEFINITION = (ROOT / "packaging/partcnv.def").read_text()
EXTRAS = ["h5ad", "report", "xlsx"]
PYTHON = f"python{PROJECT['requires-python']}"


def in_conda(requirements):
    """PyPI's requirements as conda-forge spells them."""
    return {re.sub(r"^zlib-ng", "python-zlib-ng", r).replace(">=", " >=") for r in requirements}


def test_the_recipe_has_the_version_and_the_command():
    assert RECIPE["package"] == {"name": PROJECT["name"], "version": __version__}
    assert RECIPE["build"]["python"]["entry_points"] == [
        f"{name} = {function}" for name, function in PROJECT["scripts"].items()
    ]


def test_the_recipe_has_the_requirements_and_their_bounds():
    build = PYPROJECT["build-system"]["requires"]
    extras = [r for extra in EXTRAS for r in PROJECT["optional-dependencies"][extra]]
    host, run = (set(RECIPE["requirements"][stage]) for stage in ("host", "run"))
    assert host == in_conda([PYTHON, "pip", *build])
    assert run == in_conda([PYTHON, *PROJECT["dependencies"], *extras])


def test_the_image_installs_the_same_extras():
    assert re.findall(r"pip install .*\[(.+)\]", DEFINITION) == [",".join(EXTRAS)]


def test_the_image_is_given_all_that_the_build_reads():
    setuptools = PYPROJECT["tool"]["setuptools"]
    folders = {Path(folder).parts[0] for folder in setuptools["package-dir"].values()}
    copied = re.findall(r"^ +(\S+) /opt/source/$", DEFINITION, flags=re.MULTILINE)
    assert set(copied) == {"pyproject.toml", PROJECT["readme"], *folders}
