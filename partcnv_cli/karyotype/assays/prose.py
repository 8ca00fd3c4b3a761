"""Tell a result in ISCN from a sentence, whose words may deny the changes that it names."""

import re
from dataclasses import replace

from lark import Token

from partcnv_cli.karyotype.assays.assay_events import BRACKET, HGVS
from partcnv_cli.karyotype.assays.items import Assay, Item, patterns_of
from partcnv_cli.karyotype.assays.probes import locus_of

LETTERS = re.compile(r"[^\W\d_]+|%")
# Symbols run together once the digits and brackets between them are gone.
SYMBOLS = re.compile(
    r"(?:[cipqrtxy]|add|amp|cen|cth|cha|cpx|del|der|dic|dim|dir|dmin|dn|dup|enh|fis|fus|hsr|inh"
    r"|ins|inv|iso|[du]?[mp]at|mar|neo|or|psu|qdp|rea|rec|rob|tas|ter|upd|con|sep|hmz|htz|chr)+",
    re.IGNORECASE,
)
IN_A_COUNT = re.compile(r"cp|vaf|cells|nuclei|metaphases|%", re.IGNORECASE)
PROBE_WITH_RESULT = re.compile(r"[\w'](?:\s*[+-]+\s*[,;)x]|\s*x\s*[\d<>]|\s*amp\b|::)", re.I)


def with_prose_marked(assay: Assay) -> Assay:
    """No list of words can tell "negative for del(5q), -7" from "positive for", in every language.

    So beside words, only a measurement is read: before them, counted signals or cells, and after
    them, signals with their count of cells.
    """
    worded = [item for item in assay.items if _has_words(item)]
    if not worded:
        return assay
    items = []
    for pattern in patterns_of(assay):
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
    return not all(SYMBOLS.fullmatch(word) for word in LETTERS.findall(text))


def _of_probes(bracket: str) -> bool:
    names = re.split("[,;]", bracket[1:-1])
    return bool(PROBE_WITH_RESULT.search(bracket)) or all(map(locus_of, names))
