"""The job of `partcnv query`: a row for each sample and region."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from partcnv_cli.cohort.cohort_tables import Line, as_table
from partcnv_cli.cohort.members import open_samples
from partcnv_cli.data.region import CHROMOSOMES, Region
from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import name_region
from partcnv_cli.genome.gene_table import shipped_genes
from partcnv_cli.karyotype.regions import REGION, REGION_FORMS, read_region
from partcnv_cli.results.region_shares import CHANGES, NONE_READ, Genome
from partcnv_cli.results.tables import Table

QUERY_SHARES = (*CHANGES, "detection_limit", "gain_detection_limit", "loh_detection_limit")
QUERY_COLUMNS = ("region", *QUERY_SHARES, "limit_for", "changes", "note")


def query_table(results: Path | Genome, texts: Sequence[str]) -> tuple[Table, list[str]]:
    """With a note on each region that is not read as typed. A `Genome` has no column `sample`."""
    if not texts:
        raise InputError("give a `region=`, such as 5q31 or TP53.")
    notes: list[str] = []
    try:
        regions = {text: _locate(text, notes) for text in texts}
    except InputError as error:
        raise InputError(f"`region=`: {error}") from None
    if isinstance(results, Genome):
        return as_table(_region_lines(results, regions), QUERY_COLUMNS, QUERY_SHARES), notes
    lines = []
    for sample in open_samples(results):
        if sample.results:
            own = _region_lines(sample.genome, regions)
        else:
            own = [{"region": text, "note": f"No result. {sample.reason}"} for text in regions]
        lines += [{"sample": sample.name} | line for line in own]
    return as_table(lines, ("sample", *QUERY_COLUMNS), QUERY_SHARES), notes


def _region_lines(genome: Genome, regions: Mapping[str, Region]) -> list[Line]:
    lines = []
    for text, region in regions.items():
        readings = {kind: genome.read(region, kind) for kind in CHANGES}
        loss, gain = readings["loss"], readings["gain"]
        changes = (change for each in readings.values() for change in each.changes)
        notes = (note for each in readings.values() for note in each.notes if note != NONE_READ)
        lines.append(
            {
                "region": text,
                **{kind: each.share for kind, each in readings.items()},
                "detection_limit": loss.limit,
                "gain_detection_limit": gain.limit,
                "loh_detection_limit": readings["loh"].limit,
                "limit_for": loss.limit_for and name_region(loss.limit_for),
                "changes": ";".join(c["id"] for c in changes),
                "note": " ".join(dict.fromkeys(notes)),
            }
        )
    return lines


def _locate(text: str, notes: list[str]) -> Region:
    """Bands or positions as `region=` of a call takes them, or a gene's symbol or Ensembl ID."""
    genes, name = shipped_genes(), text.strip()
    spellings = name, name.upper(), name.upper().replace("ORF", "orf")
    row = next((genes.row_of[each] for each in spellings if each in genes.row_of), None)
    if REGION.fullmatch(name.lower()) or (row is None and not name[:1].isalpha()) or ":" in name:
        return read_region(name, notes)
    if row is None or genes.chromosome[row] not in CHROMOSOMES:
        near = get_close_matches(name.upper(), genes.symbol, cutoff=0.8) if row is None else []
        raise InputError(
            f"{text} is neither a region nor a gene of chromosomes 1 to 22, X and Y. "
            + (f"The nearest symbols are {', '.join(near)}. " if near else "")
            + f"Give a gene's symbol or Ensembl ID, or a region. {REGION_FORMS}"
        )
    region = Region(str(genes.chromosome[row]), int(genes.start[row]), int(genes.end[row]))
    if name.upper() not in (genes.symbol[row].upper(), genes.id[row]):
        notes.append(f"{name} is read as {genes.symbol[row]}, in {name_region(region)}.")
    return region
