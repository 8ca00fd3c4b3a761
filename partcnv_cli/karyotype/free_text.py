"""Find and blank what is not ISCN: "culture failed", the traces of exports, and stray words."""

import difflib
import html
import re

from lark import Token

from partcnv_cli.karyotype.assays.items import TECHNIQUE
from partcnv_cli.karyotype.grammar import start_of
from partcnv_cli.karyotype.messages import Notes, Unreadable, quoted

LACKING = re.compile(
    r"no|not|none|nil|n/?[ad]|n\.[ad]|unknown|pending|fail(ed|ure)?|few|keine?"
    r"|zero|dry|qns"
    r"|(un|in|non-?)(available|successful|sufficient|adequate|able|evaluable|informative"
    r"|analy[sz]able)"
)
# With any other word, as in "no abnormality" or "not normal", the text may be a result.
BESIDE = re.compile(
    r"cultures?|cells?|metaphases?|spreads?|mitos[ei]s|mitotic|dividing|divisions?|grow(th)?"
    r"|material|sample|specimen|marrow|bone|analysis|results?|karyotyp(e|ing)|cytogenetics?"
    r"|chromosomes?|stud(y|ies)|test(ed)?|done|performed|obtained|found|seen|available"
    r"|successful|sufficient|adequate|evaluable|informative|analy[sz](ed|able)|poor|quality"
    r"|use|yield|too|to|for|of|due|did|was|were|the|in|analysierbaren|metaphasen|mitosen"
    r"|activity|quantity|tap|aspirate"
)
WORD = re.compile(r"n[/.][ad]\b|non-\w+|[^\s,.:;/()_\"'-]+")

# Excel's name for a control character, and HTML's for any.
ESCAPE = re.compile(r"_x00[01][0-9a-f]_|&(?:[a-z]{2,6}|#\d{2,5}|#x[0-9a-f]{2,4});", re.IGNORECASE)
SPACE_IN_TOKEN = re.compile(r"(?<=[a-z\d.])\s+(?=[a-z\d.])", re.IGNORECASE)
# Between two commas, and not first in its clone. No bracket of it is left open.
TOKEN = re.compile(r",((?:[^,/()\[\]]|\([^()\[\]/]*\))+)(?=[,/\[]|$)")
# After a clone's count. With no comma, sign or bracket, it can hold no event.
REMARK_AFTER_COUNT = re.compile(r"(?<=\])_(?=[\w ]*[a-w]{3})[\w ]+(?=/|$)", re.IGNORECASE)
MARKER_LIKE = re.compile(r"[-+~?<>\d\s]*(?:var\s*)?(?:mar|dm|ring|m\b)[a-z\d~?\s]*(?:\(\d+\))?")
BALANCED_LIKE = re.compile(r"\??\s*(?:t|inv|ins|tas)\s*(?:\([^()]*\)\s*){1,2}")
VARIANT_LIKE = re.compile(r"(?:\d{1,2}|[xy])[pq](?:var|sat|het)[a-z]*")

CLONE_IN_REMARK = re.compile(
    r"\d\d\s*(<\d\s*n>)?\s*,?\s*(x[xy]*|y|idem|sl|sdl)\s*([,\[]|$)"
    r"|\[\s*(cp)?\s*\d+\s*\]|\b(idem|sl|sdl\d*)\s*,",
    re.I,
)
EVENT_IN_REMARK = re.compile(r"[+-]\s*(\d|[xy]\b|mar)|\(\s*([\dxy?]|[pq][\d?])|\d\s*[pq]\b", re.I)


def failure_in(text: str) -> str:
    """The start of the text if it says that no karyotype is known, or else ""."""
    start = _before_assays(text)
    words = WORD.findall(re.sub(r"^\s*0 (?=\w)", "zero ", start.lower()))
    lacking = [word for word in words if LACKING.fullmatch(word)]
    known = all(word in lacking or BESIDE.fullmatch(word) for word in words)
    # "Not seen in FISH: -7" is about the FISH.
    runs_on = start != text and words[-1:] in (["in"], ["for"], ["of"], ["the"], ["no"], ["not"])
    return start if lacking and known and not runs_on else ""


def unescaped(text: str, notes: Notes) -> str:
    """The same length, so that every position holds in the text as given."""

    def character(escape: re.Match[str]) -> str:
        read = "" if escape[0][0] == "_" else html.unescape(escape[0])
        if read != escape[0]:
            notes.append(f"'{escape[0]}' is left by an export, and is read as '{read.strip()}'.")
        return read.ljust(len(escape[0]))

    return ESCAPE.sub(character, text)


def closed_up(text: str, notes: Notes) -> str:
    """Without the spaces inside the words and numbers of the banded part: 4 6,XY,i dem."""
    notes.append("Spaces inside words or numbers are left out.")
    banded = _before_assays(text)
    return SPACE_IN_TOKEN.sub("", banded) + text[len(banded) :]


def _before_assays(text: str) -> str:
    return TECHNIQUE.split(text, maxsplit=1)[0]


def without_joined_remarks(text: str, notes: Notes) -> str:
    """With the words blanked that an export joined to a count: 47,XY,+8[5]_2nd_culture/46,XY[9]."""

    def blank(remark: re.Match[str]) -> str:
        notes.caution(f"The remark '{quoted(remark[0].replace('_', ' '))}' is set aside.")
        return " " * len(remark[0])

    return REMARK_AFTER_COUNT.sub(blank, text)


def without_token(text: str, position: int, notes: Notes) -> str:
    """With the token at `position` blanked, or "" if it could gain or lose a known place."""
    token = next((t for t in TOKEN.finditer(text) if t.start(1) <= position <= t.end(1)), None)
    if token is None or not _harmless(token[1].replace("_", " ").strip().lower()):
        return ""
    notes.caution(f"'{quoted(token[1])}' cannot be read, and is set aside.")
    return text[: token.start()] + " " * len(token[0]) + text[token.end() :]


def _harmless(token: str) -> bool:
    if any(like.fullmatch(token) for like in (BALANCED_LIKE, VARIANT_LIKE)):
        return True
    if re.search(r"(?<![a-z])[xy]+(?![a-z])|\d[pq]", token):
        return False
    # A misspelt idem would cost the clone all that it inherits.
    parent = difflib.get_close_matches(token, ["idem", "sdl", "sl"], cutoff=0.6)
    return bool(MARKER_LIKE.fullmatch(token) or (re.fullmatch(r"[a-z\s.]+", token) and not parent))


def set_remark_aside(remark: Token, notes: Notes) -> None:
    words = remark.replace("_", " ")
    hidden = CLONE_IN_REMARK.search(words)
    if not hidden and remark.type == "LOOSE_REMARK" and remark[0] not in "[(":
        hidden = EVENT_IN_REMARK.search(words)
    if hidden:
        raise Unreadable(
            start_of(remark) + len(words) - len(words.lstrip()),
            "these words are not ISCN, but more of the karyotype seems to follow."
            " Take them out, and join events with commas and clones with /.",
        )
    notes.caution(f"The remark '{quoted(words.strip(' ,;.:'))}' is set aside.")
