"""From the parse tree of an event to its operations and breakpoints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from lark import Token, Tree

from partcnv_cli.data.region import CHROMOSOMES
from partcnv_cli.karyotype import breakpoints
from partcnv_cli.karyotype.grammar import branches, end_of, leaves, start_of
from partcnv_cli.karyotype.messages import Notes, Unreadable, quoted
from partcnv_cli.karyotype.written import (
    UNKNOWN_PIECE,
    UNNAMED,
    Break,
    Event,
    Operation,
    Piece,
    range_in,
)

SYNONYMS = {"iso": "i", "rcp": "t", "trc": "dic", "dicr": "r", "trcr": "r"}
SYNONYMS |= dict.fromkeys(("rob", "neo"), "der")
# Prefixes that do not change what a chromosome holds: psu dic, der dic, inv dup, cryp ins.
SYMBOL_PREFIX = re.compile(r"^(cryp(tic|t(?!rp|rc|as|$))?)?(der(?=.))?(psu)?((dir|inv)(?=.))?")
OF_ONE_CHROMOSOME = {"add", "del", "dup", "trp", "qdp"}
AT_MOST_TWO_BREAKS = OF_ONE_CHROMOSOME | {"i", "ider", "idic"}
# These name a chromosome that the operations after them go on to describe.
HEADS = {"der", "ider", "dic", "idic", "r", "i", "rec"}
# Real derivatives have up to about ten.
MOST_OPERATIONS = 40


@dataclass(frozen=True)
class EventReader:
    text: str
    notes: Notes

    def choice(self, node: Tree) -> list[Event]:
        """The events between two commas: one, unless a comma is missing."""
        options: list[list[Event]] = []
        for option in branches(node):
            options.append(self._event(option, options[0][-1].sign if options else 0))
        if len(options) == 1:
            return options[0]
        if any(len(option) > 1 for option in options):
            raise Unreadable(
                start_of(node), "it is unclear how far 'or' reaches. Put commas between events."
            )
        (first,), *others = options
        alternatives = tuple(other for (other,) in others)
        return [replace(first, text=self._text_of(node), doubtful=True, alternatives=alternatives)]

    def _text_of(self, node: Tree) -> str:
        return " ".join(self.text[start_of(node) : end_of(node)].split())

    def _event(self, node: Tree, sign_before_or: int) -> list[Event]:
        event = Event(self._text_of(node), start_of(node), 0, ())
        for token in leaves(node):
            event = self._with_token(event, token, sign_before_or)
        chain = branches(node)
        if swapped := re.search(r"^\W*([234])\s*x\s*([5-9]|\d\d)\b", event.text, re.IGNORECASE):
            copies, number = swapped.groups()
            raise Unreadable(
                event.position,
                f"{event} could be {copies} of chromosome {number}, or the reverse."
                " Write each gain or loss by itself.",
            )
        if len(chain) > MOST_OPERATIONS:
            raise Unreadable(
                event.position,
                f"over {MOST_OPERATIONS} rearrangements run together. Put commas between events.",
            )
        return list(self._split(event, chain)) if chain else [event]

    def _with_token(self, event: Event, token: Token, sign_before_or: int) -> Event:
        word = re.sub(r"\s", "", token.lower())
        match token.type:
            case "SIGN":
                return replace(event, sign=1 if word == "+" else -1)
            case "TIMES" | "SLIP_TIMES_FIRST":
                least, most = range_in(word)
                if not most:
                    raise Unreadable(start_of(token), "x0 is no copy. Take the event out.")
                return replace(event, copies=(event.copies[0] * least, event.copies[1] * most))
            case "INHERITED" if "?" not in word:
                return replace(event, constitutional=True)
            case "INHERITED" | "INHERITED_PART":
                verb = "may be" if token.type == "INHERITED" else "is partly"
                self.notes.caution(f"{event.text} {verb} constitutional; it is read as acquired.")
                return replace(event, doubtful=True)
            case "DOUBT":
                return replace(event, doubtful=True)
            case "CHROMOSOME":
                whole = Operation("whole", (self._chromosome(token),), doubtful="?" in word)
                if not (sign := event.sign or sign_before_or):
                    raise Unreadable(
                        start_of(token), f"{token} has no sign. Write +{token} or -{token}."
                    )
                return replace(event, sign=sign, operations=(whole,))
            case "ARM":
                return replace(event, operations=(self._arm(token, word, event.sign),))
            case "VARIANT" | "HSR":
                kind = "variant" if token.type == "VARIANT" else "dmin"
                return replace(event, operations=(Operation(kind),))
            case "MARKER":
                number, name, label = re.split("([a-wyz]+)", word, maxsplit=1)
                copies = range_in(number) if re.search(r"\d", number) else (1, 1)
                if re.search("[-~]", label) or name.endswith("s"):
                    copies = (copies[0], max(copies[1], range_in(label or "9")[1]))
                kind = "dmin" if name.startswith(("dm", "min", "ace")) else "mar"
                return replace(event, operations=(Operation(kind),), copies=copies)
        return event

    def _arm(self, token: Token, word: str, sign: int) -> Operation:
        """5q- and 7q+ are a shortened and a lengthened arm; +1q and -5q an arm gained or lost."""
        number, arm, after = re.split("([pq])", word)
        if not sign and not after:
            raise Unreadable(start_of(token), f"{token} has no sign. Write {token}- or +{token}.")
        chromosome = self._chromosome(token.update(value=number))
        kind = {"-": "del", "+": "add", "": "arm"}[after]
        meaning = f"{kind}({number.upper()})({arm}?)" if after else "a change of that arm alone"
        self.notes.append(f"{token} is read as {meaning}.")
        place = breakpoints.read_break(chromosome, arm, start_of(token), self.notes)
        return Operation(kind, (chromosome,), ((place,),), doubtful=True)

    def _split(self, event: Event, chain: list[Tree]) -> Iterator[Event]:
        """One event for each chromosome that a chain of operations describes."""
        runs: list[list[Operation]] = []
        starts: list[int] = []
        for node in chain:
            operation = self._operation(node, runs[-1][0] if runs else None)
            if runs and _continues(runs[-1][0], operation):
                runs[-1].append(operation)
            else:
                runs.append([operation])
                starts.append(start_of(node))
        if len(runs) == 1:
            yield replace(event, operations=tuple(runs[0]))
            return
        if event.copies != (1, 1) or event.constitutional:
            raise Unreadable(starts[1], "a comma is missing before this event. Add it.")
        edges = [event.position, *starts[1:], end_of(chain[-1])]
        for run, (start, end) in zip(runs, pairwise(edges), strict=True):
            text, first = self.text[start:end].strip(), start == event.position
            if not first:
                self.notes.append(f"A comma is taken to be missing before {quoted(text)}.")
            yield Event(
                text, start, event.sign if first else 0, tuple(run), doubtful=event.doubtful
            )

    def _operation(self, node: Tree, head: Operation | None) -> Operation:
        text = self._text_of(node)
        symbol = SYMBOL_PREFIX.sub("", re.sub(r"[\s?]", "", str(node.children[0]).lower()))
        kind = SYNONYMS.get(symbol, symbol)
        parts = {child.data: child for child in branches(node)}
        if named := parts.pop("chromosomes", None) or parts.pop("slip_bare_chromosome", None):
            tokens = leaves(named)[::2]
            chromosomes = tuple(map(self._chromosome, tokens))
        elif head and len(head.chromosomes) == 1:
            chromosomes = head.chromosomes
        else:
            raise Unreadable(
                start_of(node), f"{quoted(text)} names no chromosome. Put it after {symbol}."
            )
        if kind in OF_ONE_CHROMOSOME and len(chromosomes) > 1:
            raise Unreadable(
                start_of(node), f"{symbol} takes one chromosome. Write one {symbol} for each."
            )
        if kind in ("dic", "idic"):
            kind = "idic" if len(chromosomes) == 1 else "dic"
        operation = Operation(kind, chromosomes, doubtful="?" in text)
        if not parts:
            return operation
        (places,) = parts.values()
        if places.data == "long_form":
            return replace(operation, pieces=tuple(self._pieces(places, chromosomes)))
        try:
            breaks = self._breaks(places, operation, text)
        except breakpoints.SlippedBand as slip:
            if head or kind not in ("t", "inv", "ins"):
                raise
            self.notes.append(f"{quoted(text)} is balanced whatever its bands, but {slip.reason}")
            breaks = ((None,),) * len(chromosomes)
        vague = any(not b or b.arm_only or "~" in b.name for group in breaks for b in group)
        return replace(operation, breaks=breaks, doubtful=operation.doubtful or vague)

    def _chromosome(self, token: Token) -> str:
        name = re.sub(r"[\s?*]|CHR", "", token.upper())
        if not name:
            return UNNAMED
        if f"chr{name}" not in CHROMOSOMES:
            raise Unreadable(
                start_of(token), f"there is no chromosome {quoted(name)}. Write 1 to 22, X or Y."
            )
        return f"chr{name}"

    def _breaks(
        self, places: Tree, operation: Operation, text: str
    ) -> tuple[tuple[Break | None, ...], ...]:
        """Share the breakpoints out among the chromosomes."""
        found = (node for node in places.iter_subtrees_topdown() if node.data == "group")
        groups = [node.children for node in found]
        kind, chromosomes = operation.name
        if len(groups) != len(chromosomes):
            flat = [child for group in groups for child in group]
            plain = not any(map(_is_or, flat))
            if len(chromosomes) == 1:
                groups = [flat]
            elif len(flat) == len(chromosomes) and plain:
                groups = [[child] for child in flat]
            elif kind == "ins" and (len(chromosomes), len(flat)) == (2, 3) and plain:
                groups = [flat[:1], flat[1:]]
            else:
                if flat != ["?"]:
                    self.notes.caution(
                        f"The breakpoints of {quoted(text)} do not pair with its chromosomes,"
                        " and are left out."
                    )
                return ((None,),) * len(chromosomes)
            self.notes.append(f"The semicolons of {quoted(text)} are put right.")
        breaks = tuple(map(self._group, groups, chromosomes))
        if kind in AT_MOST_TWO_BREAKS and len(breaks[0]) > 2:
            raise Unreadable(
                start_of(places), f"{kind} takes at most two breakpoints. Check the bands."
            )
        if kind == "del" and len(breaks[0]) == 1 and re.search(r"[-~]\s*[pq]", text, re.IGNORECASE):
            self.notes.caution(
                f"{quoted(text)} is read as a terminal loss from somewhere in that range."
                " For a loss between the two bands, write them with nothing in between."
            )
        return breaks

    def _group(self, children: list[Tree | Token], chromosome: str) -> tuple[Break | None, ...]:
        options = (option for is_or, option in groupby(children, _is_or) if not is_or)
        breaks, *others = ([self._break(node, chromosome) for node in each] for each in options)
        for other in others:
            # q13q31 or q33 offers another end; q13 or q13q33 another kind of event.
            shared = min(len(breaks), len(other))
            breaks[-shared:] = map(breakpoints.anywhere_in, breaks[-shared:], other)
        return tuple(breaks)

    def _break(self, node: Tree | Token, chromosome: str) -> Break | None:
        if isinstance(node, Token):
            return None
        band, position = re.sub("(?i)hsr", "", str(node.children[0])), start_of(node)
        if node.data == "slip_no_arm":
            return breakpoints.locate_without_arm(chromosome, band, position, self.notes)
        place = breakpoints.read_break(chromosome, band, position, self.notes)
        if node.data == "band" or place is None:
            return place
        last = breakpoints.range_end(place.name, str(node.children[-1]))
        other = breakpoints.read_break(chromosome, last, start_of(node.children[-1]), self.notes)
        return breakpoints.anywhere_in(place, other)

    def _pieces(self, long_form: Tree, chromosomes: tuple[str, ...]) -> Iterator[Piece]:
        for run in branches(long_form):
            chromosome = chromosomes[0] if len(set(chromosomes)) == 1 else None
            points: list[tuple[str, Break]] = []
            written = [point for point in leaves(run)[::2] if point.lower() != "neo"]
            for point in (point for point in written if point.lower() not in ("?", "hsr")):
                number, band = re.split("(?=[pqc])", point.lower().removesuffix("hsr"), maxsplit=1)
                if number.strip("? "):
                    chromosome = self._chromosome(point.update(value=number))
                if chromosome is None or (points and points[0][0] != chromosome):
                    raise Unreadable(
                        start_of(point),
                        "the chromosome of this band is unclear. Write each segment like"
                        " 5pter->5q13, with :: between segments.",
                    )
                if place := breakpoints.read_break(chromosome, band, start_of(point), self.notes):
                    points.append((chromosome, place))
            if len(points) < len(written):
                yield UNKNOWN_PIECE
            if len({place for _, place in points}) == 1:
                chromosome, place = points[0]
                yield Piece(chromosome, *breakpoints.between(place, place))
            else:
                yield from (Piece(name, a, b) for (name, a), (_, b) in pairwise(points))


def _is_or(node: Tree | Token) -> bool:
    return isinstance(node, Token) and node.type == "OR"


def _continues(head: Operation, operation: Operation) -> bool:
    """Whether an operation goes on describing the head's chromosome, or begins another event."""
    if operation.kind in ("der", "ider"):
        return False
    same = len(head.chromosomes) == 1 and operation.chromosomes == head.chromosomes
    return head.kind in HEADS or same
