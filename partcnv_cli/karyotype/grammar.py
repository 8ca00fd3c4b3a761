"""Run the grammar over a karyotype, and say what is wrong where it stops."""

import difflib
import re
from functools import cache
from importlib import resources

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from partcnv_cli.karyotype.misread import Unreadable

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


@cache
def parser() -> Lark:
    grammar = resources.files("partcnv_cli.grammars").joinpath("iscn.lark").read_text("utf-8")
    return Lark(
        grammar, parser="lalr", g_regex_flags=re.IGNORECASE | re.ASCII, keep_all_tokens=True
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
    if after.startswith("["):
        return Unreadable(position, _unclosed(before) or "write the count like [12] or [cp12].")
    # The lexer may have taken the first letters of a misspelled word for something else.
    start = len(before.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    word = re.match("[a-zA-Z]{3,20}", text[start:])
    if word and not _unclosed(before) and word[0].lower() not in SYMBOLS:
        close = [s for s in SYMBOLS if sorted(s) == sorted(word[0].lower())]
        close += difflib.get_close_matches(word[0].lower(), SYMBOLS, n=1, cutoff=0.65)
        remedy = f"Did you mean {close[0]}?" if close else "Correct it or take it out."
        return Unreadable(start, f"{word[0]} is not an ISCN symbol that is read here. {remedy}")
    wanted = next((words for name, words in EXPECTED if name in expected), "the end")
    if not after.strip():
        return Unreadable(position, f"it ends too soon. Add {wanted}.")
    return Unreadable(position, f"{after[0]!r} does not belong here. Expected {wanted}.")


def _unclosed(before: str) -> str | None:
    unclosed = before.rfind("(") > before.rfind(")")
    return "a bracket is still open. Close it with )." if unclosed else None
