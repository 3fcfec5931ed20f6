"""Finds the URLs that a script or an import map spells out, without running anything.

The scan knows JavaScript's comments, strings, templates and regular expressions, and no more of
its grammar. That is enough, as a string straight after `from` or `import` can be nothing else.
"""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sitecomb.common.patterns import lazy_regex
from sitecomb.links import script_data

_GAP = r"(?:\s++|//[^\n]*+|/\*.*?(?:\*/|\Z))*+"
_QUOTED = r"""(?:"(?:[^"\\\n]|\\/)*+"|'(?:[^'\\\n]|\\/)*+')"""
_LITERAL = rf"(?:{_QUOTED}|`[^`\\$\n]*+`)"
_ARGUMENT = rf"{_GAP}\({_GAP}(?P<%s>{_LITERAL}){_GAP}"
_STATEMENT = rf"""
    (?:import|from){_GAP}(?P<IMPORT>{_QUOTED})
    | import(?:\.meta\.resolve)?{_ARGUMENT % "DYNAMIC_IMPORT"}(?=[,)])
    | new\s++URL{_ARGUMENT % "FILE"},{_GAP}import\.meta\.url
    | (?:new\s++(?:Shared)?Worker|serviceWorker\.register|addModule){_ARGUMENT % "WORKER"}(?=[,)])
    | importScripts{_GAP}\((?P<files>(?:\s*+{_LITERAL}\s*+,?)++)\)"""
_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_NAMING = lazy_regex(_STATEMENT, _FLAGS)
_STRING = r""" "(?:[^"\\\n]++|\\\r?.)*+"?+ | '(?:[^'\\\n]++|\\\r?.)*+'?+ """
_WORD = r"[^\0-#%-/:-@\[-^`{-\x7f]"  # letters, digits, `_`, `$` and all beyond ASCII
# After a value a slash divides. Anywhere else it starts a regular expression.
_CODE = rf"""(?: [\0-!\#%&(*,.:-@\[\\^|~\x7fBRACES]++
    | (?<!\.)(?:return|typeof|case|else|in|of|void|yield|await)(?!{_WORD})
    | (?: (?!(?=[ifnsa])(?:{re.sub(r"[?]P<[A-Za-z_]+>", "?:", _STATEMENT)})){_WORD}++
        | [)\]] | \+\+ | -- | {_STRING} ) (?:\s*+/(?![/*]))?+
    | [+-] | //[^\n]*+ | /\*.*?(?:\*/|\Z)
    | /(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?+)*+/?+
    ){{0,5000}}+"""
# Braces count only inside a template's `${`.
_OUTSIDE, _INSIDE = (lazy_regex(_CODE.replace("BRACES", each), _FLAGS) for each in ("{}", ""))
_TEMPLATE_TEXT = lazy_regex(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(`|\$\{)?", re.DOTALL)
_LITERALS = lazy_regex(_LITERAL)
_JSON_TOKEN = lazy_regex(r'"(?:[^"\\]++|\\.)*+"?|[{}:]', re.DOTALL)
_WORTH_REMEMBERING = 10_000
_WORTH_A_SCAN = ("import", "export", "Worker", "addModule")
_RUNS = lazy_regex(r"|module|.*(?:java|ecma)script", re.IGNORECASE)
_NOT_PLAIN = lazy_regex(r"""[^!-~]|["'`\\<>$&]""")


class ReferenceKind(Enum):
    """Says how a script names a URL."""

    IMPORT = auto()
    DYNAMIC_IMPORT = auto()
    FILE = auto()  # relative to the script
    WORKER = auto()  # relative to the page that runs the script
    PREFIX = auto()  # in an import map, a name or a folder that ends in a slash
    MAPPED = auto()  # any other name or address in an import map
    INTEGRITY = auto()  # the key of an import map's digests


class StringLiteral(NamedTuple):
    """Holds the place of a string, inside its quotes."""

    kind: ReferenceKind
    start: int
    end: int


class ScriptReferences:
    """Gathers the references of a script file, or of all the scripts in a page."""

    def __init__(self) -> None:
        self.certain: list[str] = []
        self.guessed: list[str] = []
        self.workers: list[str] = []
        self.bare: list[str] = []
        self.prefixes: list[tuple[str, str]] = []
        self.data: list[str] = []
        self.pages: list[str] = []
        self.unknown = ""

    def add_script(self, source: str) -> None:
        """Take in JavaScript."""
        if len(source) < _WORTH_REMEMBERING and _is_inert(source):
            return
        files, other = script_data.requests(source)
        self.data += files
        self.pages += script_data.pages(source)
        self.unknown = self.unknown or other or script_data.computed_name(source)
        for kind, start, end in filter(None, literals(source)):
            text = unescape(source[start:end])
            if is_bare(kind, text):
                self.bare += [text] if "/" in text else []
            elif is_certain(kind, text):
                self.certain.append(text)
            elif names_a_file(text):
                (self.workers if kind is ReferenceKind.WORKER else self.guessed).append(text)

    def add_import_map(self, source: str) -> None:
        """Take in an import map. Its addresses are guesses, as no module need import them."""
        try:
            parts = json.loads(source)
            tables = [parts.get("imports", {}), *parts.get("scopes", {}).values()]
            entries = [entry for table in tables for entry in table.items()]
        except (ValueError, AttributeError, RecursionError):
            return  # Browsers ignore it too.
        for name, address in entries:
            if not isinstance(address, str) or is_bare(ReferenceKind.MAPPED, address):
                continue
            if name.endswith("/"):
                self.prefixes.append((name, address))
            else:
                self.guessed.append(address)


@lru_cache(maxsize=256)
def _is_inert(source: str) -> bool:
    """Whether it names and loads nothing, like most scripts that a site repeats on each page."""
    found = *script_data.requests(source), script_data.computed_name(source)
    return not (any(found) or script_data.pages(source) or any(literals(source)))


def runs(script_type: str) -> bool:
    """Whether a script element with that `type` holds JavaScript."""
    return bool(_RUNS.fullmatch(script_type.strip()))


def literals(source: str) -> Iterator[StringLiteral | None]:
    """Yield the strings that name URLs. None is for other code, so that a caller may stop."""
    if not any(word in source for word in _WORTH_A_SCAN):
        return
    at = 0
    braces: list[bool] = []  # for each that is open, whether a template goes on after it
    while at < len(source):
        code = (_INSIDE if braces else _OUTSIDE).match(source, at)
        assert code
        at, mark = code.end(), source[code.end() : code.end() + 1]
        yield None
        if mark == "`" or (mark == "}" and braces and braces.pop()):
            text = _TEMPLATE_TEXT.match(source, at + 1)
            assert text
            at = text.end()
            braces += [True] if text[1] == "${" else []
        elif mark in ("{", "}"):
            braces += [False] if mark == "{" and braces else []
            at += 1
        elif match := _NAMING.match(source, at):
            assert match.lastgroup
            kind, at = (
                ReferenceKind.__members__.get(match.lastgroup, ReferenceKind.FILE),
                match.end(),
            )
            for each in _LITERALS.finditer(source, *match.span(match.lastgroup)):
                yield StringLiteral(kind, each.start() + 1, each.end() - 1)


def literals_of_import_map(source: str) -> Iterator[StringLiteral | None]:
    """Yield the names, scopes and addresses. None is for other tokens, as in `literals`."""
    depth, section = 0, ""
    for match in _JSON_TOKEN.finditer(source):
        token, kind = match[0], None
        if len(token) == 1:
            depth += (token == "{") - (token == "}")
        elif depth == 1:
            section = token
            kind = ReferenceKind.INTEGRITY if token == '"integrity"' else None
        elif section != '"integrity"':
            kind = ReferenceKind.PREFIX if token.endswith('/"') else ReferenceKind.MAPPED
        yield kind and StringLiteral(kind, match.start() + 1, match.end() - 1)


def is_bare(kind: ReferenceKind, text: str) -> bool:
    """Whether it is a module's name, such as `react`, which only an import map makes a URL."""
    is_address = text.lower().startswith(("/", "./", "../", "http://", "https://"))
    return not is_address and kind not in (ReferenceKind.FILE, ReferenceKind.WORKER)


def is_certain(kind: ReferenceKind, text: str) -> bool:
    """Whether a browser is bound to ask for it. Code meant for a bundler leaves endings out."""
    return kind is ReferenceKind.IMPORT and text.partition("?")[0].endswith(
        (".js", ".mjs", ".json", ".css")
    )


def names_a_file(text: str) -> bool:
    """Whether it is more than a folder, to which a script would go on to add a name."""
    return text.rpartition("/")[2] not in ("", ".", "..")


def unescape(text: str) -> str:
    """Return what a literal stands for. The scan admits no escape but that of a slash."""
    return text.replace("\\/", "/")


def escape(text: str) -> str:
    """Make a URL fit for any quotes of JavaScript and JSON, and inside HTML too."""
    return _NOT_PLAIN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
