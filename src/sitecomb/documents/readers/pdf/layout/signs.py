"""Has the patterns by which text shows what it is, such as an item of a list or a caption."""

import re
import unicodedata

WIDE = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]")  # written without spaces
LEADER = re.compile(r"\.(?: ?\.){5,}+")  # the dots that lead to a page number
ELLIPSIS = "…"  # which stands for a leader
SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)]?$")

# Symbol fonts put their bullets in the private use area.
BULLET = re.compile(r"[•◦▪▫■□●○‣⁃∙▶►▸▷➢➤◆◇❖\uf000-\uf0ff] ?(?=\S)")
DASH = re.compile(r"[-–—*·・] (?=\S)")  # a bullet, unless a sentence has wrapped before it
ITEM_NUMBER = re.compile(r"(0|[1-9][0-9]{0,2})[.)] (?=\S)")
_LABEL = r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})[.)]|\[\w{1,8}\]"
LABELLED = re.compile(rf"(?:{_LABEL}) ")
_SECTION = r"(?:\d{1,2}|[A-Z](?=\.)|[IVX]{1,4}(?=\.))(?:\.\d{1,3})*\.?"
SECTION_NUMBER = re.compile(rf"({_SECTION}) (?=\S)")
CHAPTER = re.compile(r"(?:(?![a-z])[^\W\d]{1,12} ?)?(?:\d{1,3}|\b[IVX]{1,5}|\b[A-Z]) ?[章部]?")
# All that may stand apart at the start of a line without being a cell of a table.
MARKER = re.compile(rf"[^\w\s]|{_LABEL}|{_SECTION}")
NUMBER = re.compile(r"\W{0,3}(?:[A-Z]{3} )?\d[\d\W]*(?:[A-Za-z]{1,3})?")
POSTCODE = re.compile(
    r"^(?:[A-Z]{1,2}-)?\d{4,6} [A-ZÀ-Þ]|[A-Za-z],? \d{5,6}(?:-\d{4})?$|\b[A-Z]{2,3} \d{4}$"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]\b"
)
CAPTION = re.compile(
    r"(?i)(?:fig(?:ur[ea]?)?|tab(?:le|leau|elle|ell?a|la|el)?|abb(?:ildung)?|listing|algorithm"
    r"|exhibit|chart|рис(?:унок)?|таблица|[表図图])\.? ?(?:[A-Z]?[-.]?\d|(?-i:[IVX]+)\b)"
)

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def key_of(text: str) -> str:
    """Return the letters and digits alone, in a form that can be compared."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text)).casefold()
