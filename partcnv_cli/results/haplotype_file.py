"""`haplotypes.h5`: the patient's genotypes, for a later sample. No other result holds any.

Each SNP has `chromosome`, `position`, `ref` and `alt`, and five probabilities: `homozygous_ref`,
`homozygous_alt`, `ref_on_major` and `alt_on_major` (heterozygous, with that allele on the haplotype
that a clone kept or gained), and `false` (it shows both alleles in everyone, as edited bases do).
"""

from pathlib import Path

import h5py
import numpy as np

from partcnv_cli.counts.hdf5 import writing_hdf5
from partcnv_cli.data.alleles import SITE_KINDS, Haplotypes, Sites
from partcnv_cli.errors import InputError
from partcnv_cli.results.result_folders import damaged_result

HAPLOTYPES = "haplotypes.h5"
OWNER_ONLY = 0o600
IDENTIFIES = (
    f"`earlier=` will read the genotypes in {HAPLOTYPES}. That file identifies the patient, so "
    "leave it out of whatever you share."
)


def write_haplotypes(haplotypes: Haplotypes, folder: Path) -> None:
    sites = haplotypes.sites
    # It is private from its first byte, which a later chmod would not give.
    (folder / HAPLOTYPES).touch(OWNER_ONLY, exist_ok=False)
    with writing_hdf5(folder / HAPLOTYPES) as file:
        file["chromosome"] = sites.chromosome.astype(np.uint8)
        file["position"] = sites.position
        file["ref"], file["alt"] = sites.ref.astype("S1"), sites.alt.astype("S1")
        file.update(zip(SITE_KINDS, haplotypes.chances.astype(np.float32).T, strict=True))


def read_haplotypes(folder: Path) -> Haplotypes | None:
    """None where no sample so far had alleles, or the file was taken out."""
    path = folder / HAPLOTYPES
    try:
        with path.open("rb") as stream, h5py.File(stream) as file:
            places = np.array([file[name][:] for name in ("chromosome", "position")], np.int64)
            bases = np.array([file[name][:] for name in ("ref", "alt")], "U1")
            chances = np.column_stack([file[kind][:] for kind in SITE_KINDS])
    except FileNotFoundError:
        return None
    except PermissionError:
        raise InputError(
            f"{path} identifies the patient, so only its owner may read it. Ask the owner for "
            "access, or give a copy of the folder without it as `earlier=`."
        ) from None
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise damaged_result(path) from error
    whole = places.shape == bases.shape == (2, len(chances))
    if not (whole and np.allclose(chances.sum(axis=1), 1, atol=0.01)):
        raise damaged_result(path)
    return Haplotypes(Sites(*places, *bases), chances)
