"""Notes on a clone's ploidy, where another reading fits the counts as well."""

from collections.abc import Iterator

from partcnv_cli.model.calls.classes import Classes
from partcnv_cli.model.verdicts.findings import Findings
from partcnv_cli.model.verdicts.ploidy import may_be_haploid, other_ploidies

WORDS = {2: "diploid", 3: "triploid", 4: "tetraploid"}


def ploidy_notes(findings: Findings, classes: Classes) -> Iterator[str]:
    """For each founding clone whose ploidy no karyotype gives."""
    search = findings.search
    dosage = search.clones.genotypes.dosage
    tree, haploid = search.prior.tree(dosage), may_be_haploid(search)
    counted = {clone.id for clone in search.hypothesis.clones if clone.iscn[:1].isdigit()}
    for number, parent in tree.parents.items():
        name = classes.clone_ids[number]
        if parent != 0 or name in counted:
            continue
        if search.bins.baseline(dosage)[number] < 1:
            yield f"{name} is reported as near-haploid, but its doubled form fits as well."
        elif haploid[number]:
            yield (
                f"{name} may be near-haploid: it would then have two copies of the chromosomes "
                "that are reported as gained, and one of the others. Expression cannot tell which."
            )
        elif others := other_ploidies(search, number):
            yield (
                f"{name} is reported as {WORDS.get(classes.ploidy[number], 'polyploid')}, but a "
                f"{' or '.join(WORDS[each] for each in others)} genome with the same gains and "
                "losses fits as well. Expression shows only relative dosage."
            )
