"""Works out the names of a bundle's further files, where a script joins them from tables.

    "js/" + ({7: "about"}[id] || id) + "." + {7: "5f3a", 9: "c01d"}[id] + ".js"

stands for `js/about.5f3a.js` and `js/9.c01d.js`.
"""

import re

from sitecomb.common.patterns import lazy_regex

_TEXT = r'"[\w@~./-]*+"'
_ROW = rf'([\w$]++|"[^"\\]*+")\s*+:\s*+({_TEXT}|null)'
_TERM = lazy_regex(
    rf"""(?P<text>{_TEXT})
    | \(?\s*+(?P<table>\{{(?:\s*+{_ROW}\s*+,?)*+\s*+\}})\)?\[[\w$]++\]
        (?P<or_key>\s*+\|\|\s*+[\w$]++)?\s*+\)?
    | (?P<key>[\w$]++)(?![.(\[])""",
    re.VERBOSE | re.ASCII,
)
_ROWS = lazy_regex(_ROW, re.ASCII)
_PLUS = lazy_regex(r"\s*+\+\s*+")
_LAST_TERMS = lazy_regex(r'\}\)?\[[\w$]++\]\s*+\)?\s*+\+\s*+"[\w.-]*\.(?:m?js|css)"')
_START = lazy_regex(rf"(?:=>|\breturn|\+)\s*+(?={_TEXT}\s*+\+|\(*\{{|[\w$]++\s*+\+)", re.ASCII)
_PUBLIC_PATH = lazy_regex(r'\.p\s*+=\s*+"((?:https?:/)?/(?:[^"\\]*/)?)"')
_MOST_TERMS = 12


def names(source: str) -> list[str]:
    """Return the names, which go by the bundle's base."""
    end = max((match.end() for match in _LAST_TERMS.finditer(source)), default=0)
    found: list[str] = []
    at = 0
    while start := _START.search(source, at, end):
        terms = _terms(source, start.end())
        at = terms[-1].end() if terms else start.end()
        found += _joined(terms)
    return found


def base(source: str) -> str | None:
    """Return the folder that the bundle says it is served from, if it does."""
    return match[1] if (match := _PUBLIC_PATH.search(source)) else None


def _terms(source: str, at: int) -> list[re.Match[str]]:
    """Return the terms of the sum that starts there."""
    terms: list[re.Match[str]] = []
    while len(terms) < _MOST_TERMS and (term := _TERM.match(source, at)):
        terms.append(term)
        if not (plus := _PLUS.match(source, term.end())):
            break
        at = plus.end()
    return terms


def _joined(terms: list[re.Match[str]]) -> list[str]:
    """Return the sum's value for each key that its tables have one for."""
    if not (terms and (terms[-1]["text"] or "").endswith(('.js"', '.mjs"', '.css"'))):
        return []
    tables = [
        {_key(k): text[1:-1] for k, text in _ROWS.findall(term["table"] or "") if text != "null"}
        for term in terms
    ]
    parts = list(zip(terms, tables, strict=True))
    return [
        "".join(
            term["text"][1:-1] if term["text"] else table.get(key, key) for term, table in parts
        )
        for key in dict.fromkeys(key for table in tables for key in table)
        if all(key in table or term["or_key"] or not term["table"] for term, table in parts)
    ]


def _key(written: str) -> str:
    # A minifier writes 3000 as 3e3.
    if short := re.fullmatch(r"(\d+)e(\d)", written):
        return short[1] + "0" * int(short[2])
    return written.strip('"')
