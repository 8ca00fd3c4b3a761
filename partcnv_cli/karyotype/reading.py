"""From a karyotype's text to its clones: whole chromosomes, del, dup, i, t, inv and idem."""

from importlib import resources
from itertools import pairwise
from pathlib import Path

from lark import Lark, Tree, UnexpectedInput

from partcnv_cli.errors import InputError
from partcnv_cli.genome.bands import band_region, whole_chromosome
from partcnv_cli.genome.region import CHROMOSOMES, Region
from partcnv_cli.karyotype.clones import Cause, Change, Clone, Karyotype


def karyotype_in_file(path: Path) -> str:
    return Path(path).read_text("utf-8-sig").strip()


def read_karyotype(text: str) -> Karyotype:
    grammar = resources.files("partcnv_cli.grammars").joinpath("iscn.lark").read_text("utf-8")
    try:
        tree = Lark(grammar, parser="lalr", propagate_positions=True).parse(text)
    except UnexpectedInput as error:
        raise InputError(f"cannot read the karyotype:\n{error.get_context(text)}") from None
    male = "Y" in text
    clones: list[Clone] = []
    for node in tree.children:
        _, sex, *events, count = node.children
        names = [text[event.meta.start_pos : event.meta.end_pos] for event in events]
        causes = [
            c for event, name in zip(events, names, strict=True) for c in _causes(event, name)
        ]
        if sex == "idem":
            causes, names = [*clones[0].causes, *causes], [*clones[0].events, *names]
        changes = []
        for chromosome in CHROMOSOMES:
            here = [cause for cause in causes if cause.region.chromosome == chromosome]
            for edges in pairwise(
                sorted({e for c in here for e in (c.region.start, c.region.end)})
            ):
                region = Region(chromosome, *edges)
                if delta := sum(2 * c.gain - 1 for c in here if c.region.overlaps(region)):
                    baseline = 1 if male and chromosome in ("chrX", "chrY") else 2
                    changes.append(Change(region, baseline, delta, True))
        number = 1 + sum(bool(clone.changes) for clone in clones)
        clones.append(
            Clone(
                f"clone_{number}" if changes else "normal",
                text[node.meta.start_pos : node.meta.end_pos].partition("[")[0],
                count and int(count),
                2,
                False,
                False,
                tuple(changes),
                tuple(causes),
                tuple(names),
                0 if sex == "idem" else None,
            )
        )
    return Karyotype(text, tuple(clones), (), "male" if male else "female", None, (), 0)


def _causes(event: Tree, name: str) -> list[Cause]:
    kind, number, *bands = event.children
    chromosome = f"chr{number}"
    if event.data == "whole":
        return [Cause(name, whole_chromosome(chromosome), kind == "+", True)]
    if kind in ("t", "inv"):
        return []
    if kind == "i":
        return [Cause(name, band_region(chromosome, a), a == bands[0][0], True) for a in "pq"]
    spans = [band_region(chromosome, band) for band in bands]
    if None in spans:
        raise InputError(f"{name} has a band that {chromosome} lacks.")
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    if len(bands) == 1 and kind == "del":
        start, end = (0, end) if bands[0][0] == "p" else (start, whole_chromosome(chromosome).end)
    return [Cause(name, Region(chromosome, start, end), kind == "dup", True, tuple(bands))]
