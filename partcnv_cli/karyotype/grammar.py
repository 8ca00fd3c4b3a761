"""Run the grammar over a karyotype. Say what is wrong where it stops, and note each slip."""

import difflib
import re
from collections.abc import Iterator
from functools import cache
from importlib import resources
from string import ascii_letters

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from partcnv_cli.karyotype.messages import Unreadable, quoted

EXAMPLE = "46,XY,del(5)(q13q33)[12]/46,XY[8]"

# What word processors, PDFs and East Asian keyboards put for ASCII. One character stands for one,
# so that every position holds in the text as given.
LOOKALIKES = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("‐‑‒–—―−﹣", "-")
    | dict.fromkeys("∼˜⁓〜", "~")
    | dict.fromkeys("“”„", '"')
    | dict.fromkeys("\xa0\u202f\u205f\u2060\u3000\ufeff", " ")
    | dict.fromkeys(map(chr, range(0x2000, 0x200C)), " ")
    | dict.fromkeys("‘’′´`", "'")
    | dict(zip("ΧχХхΥУуγрс", "XxXxYYyypc", strict=True))  # Greek and Cyrillic
    | {"×": "x", "✕": "x", "\u037e": ";"}
)

SYMBOLS = (
    *("add", "del", "der", "dic", "dmin", "dup", "hsr", "idem", "ider", "idic", "inc", "ins"),
    *("inv", "mar", "nonclonal", "qdp", "sdl", "trp"),
)
# What to ask for when the parser could have taken a terminal; the first that applies is used.
EXPECTED = (
    ("MODAL", "a clone, such as 46,XY[8]"),
    ("MARKER", "an event, such as +8 or del(5)(q13q33)"),
    ("COMMA", "a comma, a count such as [12], or / and the next clone"),
    ("CHROMOSOME", "a chromosome: 1 to 22, X or Y"),
    ("RPAR", "a closing bracket"),
    ("BAND", "a band, such as q13"),
    ("POINT", "a band, such as 5q13 or qter"),
)

# By the name of the terminal or the rule. {} is the text that it matched.
SLIPS = {
    "SLIP_LABEL": "The label '{}' is left out.",
    "SLIP_DOT": "The dot at the start is left out.",
    "SLIP_ENDING": "Nothing follows the last /. Check that no clone was cut off.",
    "SLIP_PLOIDY": "'{}' is read as the ploidy, which ISCN writes like 69<3n>.",
    "SLIP_COMMA": "'{}' is read as a comma.",
    "SLIP_ROUND_COUNT": "{} is read as a count of metaphases, which ISCN puts in square brackets.",
    "SLIP_STRAY": "A stray '{}' is left out.",
    "SLIP_TIMES_FIRST": "'{}' before an event is read as its number of copies.",
    "SLIP_OPEN": "A stray '(' is left out.",
    "SLIP_MIDDLE": "'{}' between chromosomes and breakpoints is read as ')('.",
    "SLIP_SEMICOLON": "'{}' inside brackets is read as ';'.",
    "slip_slash": "A / is taken to be missing before {}.",
    "slip_no_comma": "A comma is taken to be missing before {}.",
    "slip_short": "'{}' is read as if it had its own brackets.",
    "slip_bare": "'{}' is read as if it had its own brackets.",
    "slip_bare_chromosome": "Chromosome {} is read as if it had its own brackets.",
}
PUNCTUATION = {"COMMA", "LPAR", "RPAR", "SEMICOLON", "SIGN"}
FREE_TEXT = {"SLIP_LABEL", "SUFFIX", "REMARK", "LOOSE_REMARK", "NONCLONAL", "COUNT"}
WITH_CHROMOSOMES = {"SEX", "CHROMOSOME", "ARM", "VARIANT", "POINT"}
WITH_RANGES = {"MODAL", "NEXT_MODAL", "MARKER", "TIMES", "TO"}
# ISCN itself has a space after a prefix and around "or".
PROPER_SPACE = re.compile(r"\b(mos|chi|psu|der|dic|trc|dir|inv|cryp) | or ", re.IGNORECASE)


@cache
def parser(name: str = "iscn", *starts: str, keep_all_tokens: bool = True) -> Lark:
    return Lark(
        resources.files("partcnv_cli.grammars").joinpath(f"{name}.lark").read_text("utf-8"),
        parser="lalr",
        start=list(starts) or "start",
        g_regex_flags=re.IGNORECASE | re.ASCII,
        keep_all_tokens=keep_all_tokens,
    )


def parse_tree(text: str) -> Tree:
    """The tree of a text whose LOOKALIKES have been replaced."""
    try:
        return parser().parse(text)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text.rstrip()) if ended else error.pos_in_stream or 0
        expected = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
        raise _diagnosis(text, position, set(expected)) from None


def start_of(node: Tree | Token) -> int:
    while isinstance(node, Tree):
        node = node.children[0]
    return node.start_pos or 0


def end_of(node: Tree | Token) -> int:
    while isinstance(node, Tree):
        node = node.children[-1]
    return node.end_pos or 0


def branches(node: Tree) -> list[Tree]:
    return [child for child in node.children if isinstance(child, Tree)]


def leaves(node: Tree) -> list[Token]:
    return [child for child in node.children if isinstance(child, Token)]


def _diagnosis(text: str, position: int, expected: set[str]) -> Unreadable:
    before, after = text[:position], text[position:]
    if "\0" in text or after.startswith("\ufffd"):
        return Unreadable(position, "this is not UTF-8 text. Save the file as UTF-8.")
    if not text.strip():
        return Unreadable(0, f"it is empty. Give a karyotype, such as {EXAMPLE}.")
    if not re.search(r"\d", before) and not re.match(r"\w+\s*\(", after):
        return Unreadable(position, f"this is not a karyotype in ISCN. One looks like {EXAMPLE}.")
    unclosed = before.rfind("(") > before.rfind(")")
    if after.startswith("[") and unclosed:
        return Unreadable(position, "a bracket is still open. Close it with ).")
    if after.startswith("["):
        return Unreadable(position, "write the count like [12] or [cp12].")
    # The lexer may have taken the first letters of a misspelled word for something else.
    start = len(before.rstrip(ascii_letters))
    word = re.match("[a-zA-Z]{3,20}", text[start:])
    if word and not unclosed and word[0].lower() not in SYMBOLS:
        close = [s for s in SYMBOLS if sorted(s) == sorted(word[0].lower())]
        close += difflib.get_close_matches(word[0].lower(), SYMBOLS, n=1, cutoff=0.65)
        remedy = f"Did you mean {close[0]}?" if close else "Correct it or take it out."
        return Unreadable(start, f"{word[0]} is not an ISCN symbol that is read here. {remedy}")
    wanted = next((words for name, words in EXPECTED if name in expected), "the end")
    if not after.strip():
        return Unreadable(position, f"it ends too soon. Add {wanted}.")
    return Unreadable(position, f"{after[0]!r} does not belong here. Expected {wanted}.")


def repairs(given: str, text: str, tree: Tree) -> Iterator[str]:
    """`text` is what was parsed: the `given` text with ASCII in place of its lookalikes."""
    for typed, read in zip(given, text, strict=True) if given != text else ():
        if typed != read and typed not in "×′’" and read != " ":
            yield f"'{typed}' is read as '{read}'."
    notation = list(text)
    for node in tree.iter_subtrees_topdown():
        if node.data in SLIPS:
            yield SLIPS[node.data].format(quoted(text[start_of(node.children[-1]) : end_of(node)]))
        for token in node.children:
            if not isinstance(token, Token) or token.type in PUNCTUATION:
                continue
            if token.type in SLIPS:
                yield SLIPS[token.type].format(token.strip())
            if token.type in FREE_TEXT:
                notation[token.start_pos : token.end_pos] = "#" * len(token)
            else:
                yield from _spelling(token)
    spaced = PROPER_SPACE.sub("", "".join(notation).strip())
    if re.search(r"[\s_]", spaced):
        yield "Spaces are left out."
    if re.search("[\"']", spaced):
        yield "Quotation marks are left out."


def _spelling(token: Token) -> Iterator[str]:
    proper = token.lower()
    if token.type in WITH_CHROMOSOMES:
        proper = proper.replace("x", "X").replace("y", "Y").replace("u", "U")
    if token != proper:
        yield "Letter case is put right."
    if token.type in WITH_RANGES and "-" in token:
        yield "A hyphen in a range is read as ~."
    if token.type == "TO" and token == "/":
        yield "A / between bands is read as ~."
    if token.type == "TIMES" and "*" in token:
        yield "'*' is read as x, the number of copies."
