"""The trees beside the best one, each with its probability against that tree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from partcnv_cli.data.dosage import PARTS
from partcnv_cli.model.genomes.changes import Change
from partcnv_cli.model.mixture.classes import Classes
from partcnv_cli.model.search.moves import Editor, Move
from partcnv_cli.model.search.presence import SURE, TEMPERING, Support
from partcnv_cli.model.search.score import Scored

# A less probable tree is outside every 95% interval, and is not kept.
NEGLIGIBLE = 0.025


@dataclass(frozen=True)
class Rival:
    classes: Classes  # whose `origin` is in the best tree
    support: Support  # for this tree
    changes: tuple[Change, ...] = ()  # that set its further class apart, which is then the last
    doublets: bool = False  # the class that it lacks may be those


def pooled_rivals(editor: Editor, classes: Classes, tempering: float) -> list[Rival]:
    """Other genomes for the same cells: one edit away, or read at another ploidy or level."""
    score, now = editor.score, editor.score(classes.genomes)
    moves = [*editor.edits(now, score.bins.chromosomes), *_additions(editor, now)]
    edited = {tuple((each := move.applied(now.genomes)).keys): each for move in moves}

    def rival(then: Scored, more: int) -> Rival:
        """What is reported must be sure, so a tree with `more` in it starts from worse odds."""
        same_clones = then.tree.clones == now.tree.clones
        own = tempering if same_clones else max(tempering, TEMPERING)
        threshold = then.tree.cost - now.tree.cost + (1 - more) * SURE * own
        support = Support(then.log_likelihood - now.log_likelihood, threshold, own)
        return Rival(replace(classes, genomes=then.genomes), support)

    near = score.edited(now, list(edited.values())).values()
    found = [rival(each, _more(now, each)) for each in near]
    found += [rival(each, 0) for each in editor.other_readings(now)]
    return [each for each in found if each.support.presence >= NEGLIGIBLE]


def _more(now: Scored, then: Scored) -> int:
    """1 if a tree adds a clone or a change, and -1 if it takes one away. 0 if it does both."""
    before, after = (
        np.array([each.parts.min(axis=0) < PARTS, each.parts.max(axis=0) > PARTS])
        for each in (now.genomes, then.genomes)
    )
    if (before > after).any() and (after > before).any():
        return 0
    return int(np.sign(then.tree.clones - now.tree.clones or then.tree.changes - now.tree.changes))


def _additions(editor: Editor, now: Scored) -> Iterator[Move]:
    """The likeliest further gain and loss of each chromosome, and all that a flat class reads."""
    for number in editor.edited:
        alone, ploidy = np.arange(len(editor.free)) == number, int(now.genomes.ploidy[number])
        for classes in {
            m.tobytes(): m for m in (alone, now.tree.lineage(number) & editor.free)
        }.values():
            reader = editor.score.reader(now, now.genomes, classes)
            yield from (Move(classes, [each]) for each in reader.suspects(1 / ploidy))
            if now.genomes.flat[number]:
                yield Move(classes, reader.changes(ploidy))
