"""Cut FISH, array, optical-mapping and sequencing results into items, and read their counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

from lark import Lark, Token, Tree, UnexpectedInput

from partcnv_cli.data.region import Region
from partcnv_cli.karyotype.events import range_in
from partcnv_cli.karyotype.grammar import start_of
from partcnv_cli.karyotype.misread import Unreadable
from partcnv_cli.karyotype.repairs import quoted
from partcnv_cli.karyotype.written import Range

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
SPELLINGS = (
    (r"(?<=\w\w)(con|sep)(?=[\w']{2})", r" \1 "),
    (r"^amp\s*(\([a-z].*\))$", r"\1amp"),
    (r"^\(xy\)", "(X,Y)"),
)
ROUND_COUNT = re.compile(r"\(\s*([\d.,]+\s*%|\d+\s*/\s*\d+)\s*\)$")
JOINED_REMARK = re.compile(r"(?<=[\d)])_[a-z]{2}.*", re.IGNORECASE | re.DOTALL)
# The top of a range that has none, as in x>2.
COUNTLESS = 1000
SHARE = r"\d{0,3}\.?\d{1,4}"
# Real results have up to about a hundred.
MOST_ITEMS = 500


@dataclass(frozen=True)
class Item:
    """What stands between two commas: (D7Z1,D7S486)x1[150/200]."""

    text: str  # without the count
    position: int
    count: str | None
    apart: bool  # after a /, so in other cells than the item before
    donor: bool
    tree: Tree | None  # None for an event, and for what cannot be read
    prose: bool = False  # it is words, or may be denied by words beside it


@dataclass(frozen=True)
class Assay:
    text: str
    fish: bool
    interphase: bool
    build: str  # as written, or ""
    items: tuple[Item, ...]
    ploidy: int | None = None  # where it is stated, as in arr <4n>(7)x3


@dataclass(frozen=True)
class Copies:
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


@cache
def _parser() -> Lark:
    grammar = resources.files("partcnv_cli.grammars").joinpath("assays.lark").read_text("utf-8")
    flags = re.IGNORECASE | re.ASCII
    return Lark(grammar, parser="lalr", start=["signals", "segments"], g_regex_flags=flags)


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
            yield Assay(text, fish, interphase, mark["build"] or "", items, ploidy)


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
    tree, remark = tree_of(item.text, fish), JOINED_REMARK.search(item.text)
    if not tree and remark and (head := tree_of(item.text[: remark.start()], fish)):
        words = Item(remark[0], item.position + remark.start(), None, False, item.donor, None)
        return [replace(item, text=item.text[: remark.start()], tree=head), words]
    return [replace(item, tree=tree)]


def tree_of(body: str, fish: bool) -> Tree | None:
    for written, proper in SPELLINGS:
        body = re.sub(written, proper, body, flags=re.IGNORECASE)
    try:
        return _parser().parse(body, start="signals" if fish else "segments")
    except UnexpectedInput:
        return None


def patterns_of(assay: Assay) -> list[list[Item]]:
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
    elif match := re.fullmatch(rf"~?({SHARE})(?:%?[-~]({SHARE}))?(%?)", count):
        share = (float(match[1]) + float(match[2] or match[1])) / 2 / (100 if match[3] else 1)
    if share is not None and share > 1:
        raise Unreadable(
            item.position + len(item.text),
            f"[{quoted(count)}] is more than all the cells. Write it like [150/200] or [0.75].",
        )
    return share, total if assay.interphase else None
