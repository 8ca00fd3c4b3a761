"""From a karyotype's text to its clones as written."""

import re
from dataclasses import dataclass, field, replace

from lark import Token, Tree

from partcnv_cli.karyotype.event_reader import EventReader
from partcnv_cli.karyotype.free_text import set_remark_aside
from partcnv_cli.karyotype.grammar import (
    EXAMPLE,
    LOOKALIKES,
    branches,
    end_of,
    parse_tree,
    repairs,
    start_of,
)
from partcnv_cli.karyotype.messages import Notes, Unreadable, quoted
from partcnv_cli.karyotype.written import (
    CloneReference,
    Event,
    Range,
    SexChromosomes,
    WrittenClone,
    range_in,
)

# Real karyotypes have up to about twenty.
MOST_CLONES = 100
# Fewer is below near-haploidy, and so a slip.
FEWEST_CHROMOSOMES = 20
# How far ~44 or ?44 may be from the count that the events give.
ROUGH_COUNT = 2
# These do not lengthen a clone's text, and may follow its count.
NOT_SPELLED = {"COUNT", "SLIP_ROUND_COUNT", "SUFFIX", "COMMA", "SLIP_COMMA", "SLIP_STRAY"}


@dataclass(frozen=True)
class Written:
    clones: list[WrittenClone]
    other_metaphases: int
    # The results of other assays, each with whether it is the donor's.
    suffixes: list[tuple[Token, bool]]


def read_written(given: str, notes: Notes) -> Written:
    text = given.translate(LOOKALIKES)
    tree = parse_tree(text)
    notes.extend(repairs(given, text, tree))
    clones: list[WrittenClone] = []
    suffixes: list[tuple[Token, bool]] = []
    other_metaphases, out_of, donor = 0, 0, False
    for node in tree.children:
        if isinstance(node, Token):
            if node.type == "DONOR" and donor:
                notes.append("All clones after the first // are taken to be of one donor.")
            donor |= node.type == "DONOR"
            if node.type.endswith("REMARK"):
                set_remark_aside(node, notes)
            elif node.type == "SUFFIX":
                suffixes.append((node, donor and not clones))
            continue
        cells = branches(node)[0] if node.data == "slip_slash" else node
        draft = _Draft(text, notes, start_of(cells))
        for child in cells.children:
            draft.take(child)
        out_of = max(out_of, draft.out_of)
        suffixes += [(suffix, False) for suffix in draft.suffixes]
        if not (draft.modal_number or draft.described):
            other_metaphases += draft.metaphases or 0
            notes.append(f"{quoted(draft.spelled)} is a count of cells, not a clone.")
        elif len(clones) == MOST_CLONES:
            raise Unreadable(
                start_of(node), f"it has over {MOST_CLONES} clones. Give one sample's karyotype."
            )
        else:
            clones.append(draft.finish(donor, first=not clones))
    if not (clones or suffixes):
        raise Unreadable(0, f"it has no clone. A karyotype looks like {EXAMPLE}.")
    unlisted = out_of - sum(clone.metaphases or 0 for clone in clones)
    return Written(clones, max(other_metaphases, unlisted), suffixes)


@dataclass
class _Draft:
    """A clone, as its parts come in."""

    text: str
    notes: Notes
    start: int
    end: int = 0
    modal_number: Range | None = None
    uncounted: bool = False  # "?" stands for the number of chromosomes
    ploidy: int | None = None
    sex: SexChromosomes | None = None
    reference: CloneReference | None = None
    events: list[Event] = field(default_factory=list)
    incomplete: bool = False
    metaphases: int | None = None
    out_of: int = 0  # the 20 of [5/20]
    composite: bool = False
    count: Token | None = None
    # A count that has events after it, which is right only in a composite karyotype.
    early_count: Token | None = None
    suffixes: list[Token] = field(default_factory=list)
    doubling: Token | None = None  # the bracket of 52(26,X,...)x2, while it is open

    @property
    def spelled(self) -> str:
        return " ".join(self.text[self.start : self.end].split())

    @property
    def described(self) -> bool:
        return bool(self.sex or self.reference or self.events or self.incomplete)

    def take(self, node: Tree | Token) -> None:
        kind = node.data if isinstance(node, Tree) else node.type
        if kind not in NOT_SPELLED:
            self.end = end_of(node)
            if self.count:
                self.early_count, self.count, self.metaphases = self.count, None, None
        if isinstance(node, Token):
            self._token(node)
        elif kind == "sex":
            self._sex(node)
        elif kind == "reference":
            self._reference(node)
        else:
            choice = node if kind == "choice" else branches(node)[0]
            self.events += EventReader(self.text, self.notes).choice(choice)

    def _token(self, token: Token) -> None:
        match token.type:
            case "COUNT" | "SLIP_ROUND_COUNT":
                self._count(token)
            case "SUFFIX":
                self.suffixes.append(token)
            case "DOUBLED":
                self.doubling = token
            case "DOUBLED_END":
                self._double(token)
            case "MODAL" | "PLOIDY" if self.doubling:
                pass
            case "SPREAD":
                self.modal_number = range_in(token)
            case "MODAL" if not token.strip("?"):
                self.uncounted = True
            case "MODAL" | "NEXT_MODAL":
                least, most = range_in(token)
                if least < FEWEST_CHROMOSOMES:
                    raise Unreadable(
                        start_of(token),
                        f"{least} is too few for the number of chromosomes, with which a clone"
                        " begins. Check the number, and the / before it.",
                    )
                slack = ROUGH_COUNT if token[0] in "?~" or token[-1] == "?" else 0
                self.modal_number = least - slack, most + slack
            case "PLOIDY" | "SLIP_PLOIDY" | "LEVEL":
                self.ploidy = range_in(token)[0]
            case "INCOMPLETE":
                self.incomplete = True

    def _double(self, token: Token) -> None:
        if not self.doubling or self.reference:
            raise Unreadable(start_of(token), "this bracket closes nothing. Take it out.")
        self.doubling = None
        self.events = [replace(e, copies=(2 * e.copies[0], 2 * e.copies[1])) for e in self.events]
        if sex := self.sex:
            self.sex = replace(sex, x=2 * sex.x, y=2 * sex.y, telling=False)

    def _count(self, token: Token) -> None:
        if self.count and self.suffixes:
            return
        if self.count and "cp" in token.lower() and not self.composite:
            self.early_count = self.count
        elif self.count:
            raise Unreadable(start_of(token), "the clone has two counts. Keep one.")
        last = self.events[-1].operations[-1] if self.events else None
        if token[0] == "(" and last and last.bare and last.chromosomes and last.kind != "whole":
            raise Unreadable(
                start_of(token),
                f"{token} could be a band or a count. Give a band its arm, or a count [ ].",
            )
        number = re.search(r"\d+", token)
        self.count, self.metaphases = token, int(number[0]) if number else None
        if share := re.search(r"(\d+)\s*/\s*(\d+)\W*$", token):
            self.out_of = int(share[2])
        self.composite = bool(re.match(r"[\W\d]*cp", token, re.IGNORECASE))
        if token[0] != "(" and not re.fullmatch(r"\[\s*(cp)?\s*\d+\s*\]", token, re.IGNORECASE):
            reading = f"[{'cp' * self.composite}{self.metaphases}]" if number else "no count"
            total = f" of {self.out_of} metaphases" if self.out_of else ""
            self.notes.append(f"{quoted(token)} is read as {reading}{total}.")

    def _sex(self, node: Tree) -> None:
        letters, *marks = map(str, node.children)
        before = None if self.events else self.sex
        if before and "?" in letters and not marks:
            # X,?X: the second is there, but in doubt.
            x, y = (letters.lower().count(letter) for letter in "xy")
            text = self.text[before.position : end_of(node)]
            self.sex = replace(before, text=text, x=before.x + x, y=before.y + y)
            return
        if before and before.text.lower() == letters.lower():
            self.notes.append(f"The second {quoted(letters)} is left out.")
            return
        # Some write an abnormal X before the normal Y: 46,t(X;4)(q24;q21),Y.
        if self.sex or not all({"chrX", "chrY"} & {*e.head.chromosomes} for e in self.events):
            raise Unreadable(
                start_of(node),
                f"{quoted(letters)} stands among the events. Give it a sign, or put the sex"
                " chromosomes right after the number of chromosomes.",
            )
        letters, either, _ = letters.lower().partition("or")
        complete = not either and "?" not in letters and letters != "u"
        self.sex = SexChromosomes(
            text=self.text[start_of(node) : end_of(node)],
            position=start_of(node),
            x=0 if either else letters.count("x"),
            y=0 if either else letters.count("y"),
            complete=complete,
            telling=complete,
            constitutional=bool(marks) and "?" not in marks[0],
        )
        if marks and "?" in marks[0]:
            self.notes.caution(f"{self.sex.text} may be constitutional; it is read as acquired.")

    def _reference(self, node: Tree) -> None:
        word, *times = map(str, node.children)
        least, most = range_in(times[0]) if times else (1, 1)
        if self.reference or least != most or not least:
            raise Unreadable(
                start_of(node), "a clone has one parent. Write one idem, sl or sdl, or idemx2."
            )
        kind, number = re.split(r"\s*(\d*)$", word.lower(), maxsplit=1)[:2]
        self.reference = CloneReference(
            word.strip(), start_of(node), kind, int(number) if number else None, most
        )

    def finish(self, donor: bool, first: bool) -> WrittenClone:
        if self.doubling:
            raise Unreadable(
                start_of(self.doubling), "this bracket is still open. End it with )x2."
            )
        if self.early_count and not self.composite:
            raise Unreadable(
                start_of(self.early_count),
                "events follow this count. Move it to the end of the clone, or begin the next"
                " clone with / and its number of chromosomes.",
            )
        if self.early_count:
            self.notes.append("The counts of single events in a composite clone are set aside.")
        if not self.described and (first or not self.count):
            raise Unreadable(self.start, f"a number alone is no clone. One looks like {EXAMPLE}.")
        if not (self.modal_number or self.uncounted or self.ploidy):
            if not (first or self.reference or self.sex):
                raise Unreadable(
                    self.start,
                    "this could be a clone of its own or a subclone. Begin it with the number of"
                    " chromosomes, and then the sex chromosomes or idem.",
                )
            if not (self.events or self.reference or self.count):
                raise Unreadable(self.start, f"this is not a karyotype. One looks like {EXAMPLE}.")
            self.notes.append(f"{quoted(self.spelled)} has no number of chromosomes.")
        elif not (self.sex or self.reference):
            self.notes.append(f"{quoted(self.spelled)} has no sex chromosomes or idem.")
        if self.modal_number and re.match(r"[-~?\d\s]+(<.{2,6}>)?\s*[a-z]", self.spelled, re.I):
            self.notes.append("A comma is taken to be missing after the number of chromosomes.")
        return WrittenClone(
            text=self.spelled,
            position=self.start,
            modal_number=self.modal_number,
            ploidy=self.ploidy,
            sex=self.sex,
            reference=self.reference,
            events=tuple(self.events),
            incomplete=self.incomplete,
            metaphases=self.metaphases,
            composite=self.composite,
            donor=donor,
        )
