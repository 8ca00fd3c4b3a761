"""Which files `alleles=` stands for. Every call imports this, so it must not load pandas."""

from pathlib import Path

from partcnv_cli.errors import InputError
from partcnv_cli.io.streams import refuse_pipe

FILES = ("cellSNP.tag.DP.mtx", "cellSNP.tag.AD.mtx", "cellSNP.base.vcf", "cellSNP.samples.tsv")


def allele_files(path: Path) -> list[Path]:
    """The files that are read for `path`. One of cellsnp-lite's stands for its folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path of `alleles=`.")
    if path.is_dir() or path.name.startswith("cellSNP."):
        return [_plain_or_gzipped(path if path.is_dir() else path.parent, name) for name in FILES]
    refuse_pipe(path, "alleles")
    return [path]


def _plain_or_gzipped(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    raise InputError(
        f"{folder} has no {name}, gzipped or not. As `alleles=`, give the whole folder that "
        "a finished run of cellsnp-lite wrote, or the file of Numbat's allele counts."
    )
