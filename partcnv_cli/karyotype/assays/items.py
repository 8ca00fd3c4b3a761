"""Cut a FISH, array, mapping or sequencing result into items, and tell those from prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lark import Token, Tree, UnexpectedInput

from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.assays.probes import locus_of
from partcnv_cli.karyotype.grammar import parser, start_of
from partcnv_cli.karyotype.messages import Quotable, Unreadable, quoted
from partcnv_cli.karyotype.written import Range, range_in

TECHNIQUE = re.compile(
    r"""(?<![a-z])(?:cryp\s*)?
    (?: (?P<fish>(?:(?:nuc|rev|fib)[\s_.-]*)?ish|fish) (?![a-bd-w])
      | (?:arr(?:\s*cgh)?|ogm|s?seq|rsa) (?![a-wz]) [\s_]*
        (?: (?: [\[(]\s*(?P<build>(?:grch|hg|ncbi)[^\])]*)[\])]
              | (?P<ploidy><\s*[1-9]?\s*n\s*>) ) [\s_,]* ){0,2} )
    (?:[\s_]*mos(?![a-z]))?""",
    re.IGNORECASE | re.VERBOSE,
)
ITEM = re.compile(
    r"""(?P<gap>[\s_,;:./"]*)
    (?P<body>(?: \((?:[^()]|\([^()]*\))*\) | [^,;/(\[]
               | ,(?=\d{3}(?!\d))  # in a position
               | (?<=\d)/(?=\d(?![\w(])) | (?<=\b1[34])/(?=\s*2[12])  # x3/4, and 13/21cen
             )*)
    (?:\[(?P<count>[^\[\]]*)\] (?P<after>(?:\s*(?:hmz|mos|d?mat|d?pat|dn|c)\b)*))?""",
    re.IGNORECASE | re.VERBOSE,
)
# Spaces that an export dropped, and older forms.
RESPELLINGS = (
    (r"(?<=\w\w)(con|sep)(?=[\w']{2})", r" \1 "),
    (r"^amp\s*(\([a-z].*\))$", r"\1amp"),
    (r"^\(xy\)", "(X,Y)"),
)
ROUND_COUNT = re.compile(r"\(\s*([\d.,]+\s*%|\d+\s*/\s*\d+)\s*\)$")
REMARK_AFTER_ITEM = re.compile(r"(?<=[\d)])_[a-z]{2}.*", re.IGNORECASE | re.DOTALL)
# The top of a range that has none, as in x>2.
COUNTLESS = 1000
# Copies that amp is taken to add: five signals are the usual threshold for the word.
AMPLIFIED = 3
WRITTEN_SHARE = r"\d{0,3}\.?\d{1,4}"
# Real results have up to about a hundred.
MOST_ITEMS = 500

BRACKET = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
HGVS = re.compile(r"\b(?:nc_\d|chr\w{1,2}:|g\.).*", re.IGNORECASE | re.DOTALL)
LETTERS = re.compile(r"[^\W\d_]+|%")
# Symbols run together once the digits and brackets between them are gone.
RUN_OF_SYMBOLS = re.compile(
    r"(?:[cipqrtxy]|add|amp|cen|cth|cha|cpx|del|der|dic|dim|dir|dmin|dn|dup|enh|fis|fus|hsr|inh"
    r"|ins|inv|iso|[du]?[mp]at|mar|neo|or|psu|qdp|rea|rec|rob|tas|ter|upd|con|sep|hmz|htz|chr)+",
    re.IGNORECASE,
)
IN_A_COUNT = re.compile(r"cp|vaf|cells|nuclei|metaphases|%", re.IGNORECASE)
PROBE_WITH_RESULT = re.compile(r"[\w'](?:\s*[+-]+\s*[,;)x]|\s*x\s*[\d<>]|\s*amp\b|::)", re.I)


@dataclass(frozen=True)
class Item(Quotable):
    """What stands between two commas: (D7Z1,D7S486)x1[150/200]."""

    text: str  # without the count
    position: int
    count: str | None
    apart: bool  # after a /, so in other cells than the item before
    donor: bool
    tree: Tree | None  # None for an event, and for what cannot be read
    prose: bool = False  # it is words, or may be denied by words beside it


@dataclass(frozen=True)
class Assay(Quotable):
    text: str
    fish: bool
    interphase: bool
    build: str  # as written, or ""
    items: tuple[Item, ...]
    ploidy: int | None = None  # where it is stated, as in arr <4n>(7)x3

    @property
    def technique(self) -> str:
        """What stands before the items: nuc ish, or arr[GRCh38]."""
        return next(TECHNIQUE.finditer(self.text))[0].strip(" _,")


@dataclass(frozen=True)
class Copies(Quotable):
    """How many copies of a place an item shows."""

    text: str
    place: Region
    copies: Range | None = None
    change: int = 0  # from the usual, where a word stands in for the number
    doubtful: bool = False
    split: bool = False  # by a rearrangement, which makes two signals of one copy
    constitutional: bool = False
    homozygous: bool = False


def copies_in(count: str) -> Range:
    """The least and the most copies of x3, x3~4, x>2, x<2 or x12~>20."""
    least, most = range_in(count)
    if re.match(r"[x*]\s*[<≤]", count, re.IGNORECASE):
        return 0, max(most - (not re.search("[=≤]", count)), 0)
    above = bool(re.match(r"[x*]\s*>(?!=)", count, re.IGNORECASE))
    return least + above, COUNTLESS if re.search("[>≥]", count) else most


def assays_in(suffix: Token, donor: bool) -> Iterator[Assay]:
    """`donor` says that // stands right before it."""
    marks = list(TECHNIQUE.finditer(suffix))
    for mark, end in zip(marks, [*(m.start() for m in marks[1:]), len(suffix)], strict=False):
        fish, offset = bool(mark["fish"]), start_of(suffix) + mark.end()
        items = tuple(_items(suffix[mark.end() : end], offset, fish, donor))
        interphase = fish and not mark["fish"].lower().startswith(("ish", "rev", "fib"))
        text = " ".join(suffix[mark.start() : end].split()).strip(" .,;")
        if items:
            ploidy = int(re.sub(r"\D", "", mark["ploidy"]) or 1) if mark["ploidy"] else None
            yield _prose_marked(Assay(text, fish, interphase, mark["build"] or "", items, ploidy))


def _items(text: str, offset: int, fish: bool, donor: bool) -> Iterator[Item]:
    at = 0
    for _ in range(MOST_ITEMS):
        match = ITEM.match(text, at)
        assert match  # every part of it is optional
        at, donor = match.end(), donor or "//" in match["gap"]
        if match["count"] is None and text[at : at + 1] in ("(", "["):
            raise Unreadable(offset + at, "this bracket is never closed. Check for cut-off text.")
        if body := (match["body"] + (match["after"] or "")).strip(' \t\r\n._"'):
            position, apart = offset + match.start("body"), "/" in match["gap"]
            count = match["count"]
            if count is None and (share := ROUND_COUNT.search(body)) and share.start():
                body, count = body[: share.start()].rstrip(), share[1]
            yield from _with_remark(Item(body, position, count, apart, donor, None), fish)
        if at == len(text):
            return
    raise Unreadable(offset + at, f"the result has over {MOST_ITEMS} items. Give one sample's.")


def _with_remark(item: Item, fish: bool) -> list[Item]:
    """The item with its tree, and then any words that are joined on: (8)x3_see_comment."""
    tree, remark = tree_of(item.text, fish), REMARK_AFTER_ITEM.search(item.text)
    if not tree and remark and (head := tree_of(item.text[: remark.start()], fish)):
        words = Item(remark[0], item.position + remark.start(), None, False, item.donor, None)
        return [replace(item, text=item.text[: remark.start()], tree=head), words]
    return [replace(item, tree=tree)]


def tree_of(body: str, fish: bool) -> Tree | None:
    for written, proper in RESPELLINGS:
        body = re.sub(written, proper, body, flags=re.IGNORECASE)
    try:
        grammar = parser("assays", "signals", "segments", keep_all_tokens=False)
        return grammar.parse(body, start="signals" if fish else "segments")
    except UnexpectedInput:
        return None


def item_groups(assay: Assay) -> list[list[Item]]:
    """The items that were seen in the same cells. In FISH, a count covers those before it."""
    patterns: list[list[Item]] = []
    for item in assay.items:
        last = patterns[-1][-1] if patterns else None
        # In an array every item has its own count, but two derivatives may be one exchange.
        exchange = last and not (last.tree or item.tree) and last.count == item.count
        if last and not item.apart and (last.count is None if assay.fish else exchange):
            patterns[-1].append(item)
        else:
            patterns.append([item])
    return patterns


def share_of(item: Item, assay: Assay, counted: int) -> tuple[float | None, int | None]:
    """The share of cells, and the nuclei that it is of. [60] is 60 of those `counted`."""
    count = re.sub(r"\s|^cp|cells|nuclei", "", (item.count or "").lower()).replace(",", ".")
    share, total = None, None
    if match := re.fullmatch(r"(\d{1,6})/(\d{1,6})", count):
        total = int(match[2])
        share = int(match[1]) / total if total else None
    elif assay.fish and re.fullmatch(r"\d{1,6}", count):
        # One count of metaphases says how many show it, and not how many were looked at.
        if counted > int(count) or (assay.interphase and counted):
            share, total = int(count) / counted, counted
    elif match := re.fullmatch(rf"~?({WRITTEN_SHARE})(?:%?[-~]({WRITTEN_SHARE}))?(%?)", count):
        share = (float(match[1]) + float(match[2] or match[1])) / 2 / (100 if match[3] else 1)
    if share is not None and share > 1:
        raise Unreadable(
            item.position + len(item.text),
            f"[{quoted(count)}] is more than all the cells. Write it like [150/200] or [0.75].",
        )
    return share, total if assay.interphase else None


def _prose_marked(assay: Assay) -> Assay:
    """No list of words can tell "negative for del(5q), -7" from "positive for", in every language.

    So beside words, only a measurement is read: before them, counted signals or cells, and after
    them, signals with their count of cells.
    """
    worded = [item for item in assay.items if _has_words(item)]
    if not worded:
        return assay
    items = []
    for pattern in item_groups(assay):
        for item in pattern:
            cells = pattern[-1].count is not None and pattern[-1] not in worded
            signals = "COPIES" in _kinds(item)
            before = item.position < worded[0].position
            measured = (signals or cells) if before else (item.tree is not None and cells)
            read = measured and item not in worded
            items.append(item if read else replace(item, tree=None, prose=True))
    return replace(assay, items=tuple(items))


def _kinds(item: Item) -> set[str]:
    tokens = item.tree.scan_values(lambda value: isinstance(value, Token)) if item.tree else ()
    return {token.type for token in tokens}


def _has_words(item: Item) -> bool:
    if LETTERS.search(IN_A_COUNT.sub("", item.count or "")):
        return True
    if item.tree:
        # A word alone has the form of a probe's name.
        return _kinds(item) <= {"NAME"} and not re.search(r"(amp|dim|enh)\b", item.text, re.I)
    text = HGVS.sub("", item.text)
    if re.search(r"\(\s*-\s*\)", text):
        return True
    text = BRACKET.sub(lambda found: " " if _of_probes(found[0]) else found[0], text)
    return not all(RUN_OF_SYMBOLS.fullmatch(word) for word in LETTERS.findall(text))


def _of_probes(bracket: str) -> bool:
    names = re.split("[,;]", bracket[1:-1])
    return bool(PROBE_WITH_RESULT.search(bracket)) or all(map(locus_of, names))
