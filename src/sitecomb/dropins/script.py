"""The literal values that a Python script gives to certain names, found without running it.

The script may be Python 2, which neither `ast` nor `tokenize` accepts as a whole. So it is cut
into statements here, and `ast` sees only those that set one of the names.
"""

import ast
import codecs
import re
import warnings
from collections.abc import Collection, Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.errors import UsageError
from sitecomb.config.text_file import read_bytes

_MOST_BYTES = 10_000_000

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\f]+|\\\n|\#[^\n]*)
    | (?P<string>(?P<prefix>[a-zA-Z]{0,2})(?P<quoted>
        '{3}(?:[^'\\]++|\\.|'(?!''))*+'{3} | "{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}
        | (?!'{3})'(?:[^'\\\n]++|\\.)*+' | (?!"{3})"(?:[^"\\\n]++|\\.)*+"))
    | \.?\d(?:[eE][-+]|[\w.])* | \w+ | (?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])= | .""",
    re.VERBOSE | re.DOTALL,
)
_ASSIGNS = re.compile(r"(?:\*\*|//|<<|>>|[-+*/%&|^@])?=")
_BLOCKS = ("if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class")
_BINDS = ("for", "as", "import", "del")
_MUTATES = ("update", "setdefault", "pop", "clear", "append", "extend", "insert", "remove")
_MAIN = re.compile(r"""if\(?__name__==u?(['"])__main__\1\)?""")


class Literal(NamedTuple):
    value: object
    line: int


class _Token(NamedTuple):
    text: str
    depth: int  # of brackets


class _Statement(NamedTuple):
    tokens: list[_Token]
    line: int
    indent: int


def read_literals(path: Path, names: Collection[str]) -> dict[str, Literal]:
    """The last value of each name. One that is set in any other way is an error."""
    found: dict[str, Literal] = {}
    # The indent of each open block, and whether it always runs.
    blocks: list[tuple[int, bool]] = []
    for tokens, line, indent in _statements(_source(path), path):
        blocks = [block for block in blocks if block[0] < indent]
        if name := _name_set_by(tokens, names):
            where = f"{path}, line {line}: {name}"
            if not all(always_runs for _, always_runs in blocks):
                raise UsageError(f"{where} is set inside a block, and the script is never run")
            try:
                targets, value = _assignment(" ".join(token.text for token in tokens))
            except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                # The statement is not echoed: it may hold a cookie.
                raise UsageError(
                    f"{where} is not set to a plain literal, and the script is never run"
                ) from None
            found |= {target: Literal(value, line) for target in targets if target in names}
        if tokens[0].text in _BLOCKS:
            blocks.append((indent, bool(_MAIN.fullmatch("".join(t.text for t in tokens)))))
    return found


def _source(path: Path) -> str:
    content = read_bytes(path, _MOST_BYTES)
    try:
        # Python 3 takes a BOM and `coding: utf8` for a contradiction.
        return decode_source(content.removeprefix(codecs.BOM_UTF8))
    except (SyntaxError, UnicodeError, LookupError):
        raise UsageError(
            f"{path} is not in the encoding that its coding line names; save it as UTF-8"
        ) from None


def _statements(source: str, path: Path) -> Iterator[_Statement]:
    """A block's heading is one, without its colon. What follows that on its line is indented."""
    tokens: list[_Token] = []
    line, first_line, depth, indent, is_new_line = 1, 1, 0, 0, True
    for match in _TOKEN.finditer(source + "\n"):
        text = match[0]
        opens_block = text == ":" and bool(tokens) and tokens[0].text in _BLOCKS
        if text in ("'", '"'):
            raise UsageError(f"{path}, line {line}: a string is never closed")
        if not depth and (text in ("\n", ";") or opens_block):
            if tokens:
                yield _Statement(tokens, first_line, indent)
            tokens, indent = [], 0 if text == "\n" else indent + opens_block
        elif is_new_line and text[0] in " \t":
            indent = len(text.expandtabs())
        elif not match["blank"] and text != "\n":
            first_line = first_line if tokens else line
            depth = max(0, depth - (text in (")", "]", "}")))
            tokens.append(_Token(_as_python_3(match) if match["string"] else text, depth))
            depth += text in ("(", "[", "{")
        is_new_line = text == "\n" and not depth
        line += match[0].count("\n")
    if tokens:
        raise UsageError(f"{path}, line {first_line}: a bracket is never closed")


def _as_python_3(string: re.Match[str]) -> str:
    prefix, quoted = string["prefix"], string["quoted"]
    if not prefix:
        # In Python 2 these start no escape, so 'C:\Users' means what it says.
        return re.sub(r"\\.", lambda m: "\\" + m[0] if m[0][1] in "uUN" else m[0], quoted)
    return ("r" if prefix.lower() == "ur" else prefix) + quoted


def _name_set_by(tokens: list[_Token], names: Collection[str]) -> str | None:
    texts = ["", *(token.text for token in tokens), "", ""]
    signs = [i for i, (text, depth) in enumerate(tokens) if not depth and _ASSIGNS.fullmatch(text)]
    for i, (text, depth) in enumerate(tokens):
        if text not in names or texts[i] == ".":
            continue
        is_target = signs and i < signs[-1] and (not depth or texts[1] in ("(", "["))
        is_changed = texts[i + 2] == ":=" or (texts[i + 2] == "." and texts[i + 3] in _MUTATES)
        if is_target or is_changed or texts[i] in _BINDS or (texts[1] == "from" and i > 2):
            return text
    return None


def _assignment(statement: str) -> tuple[list[str], object]:
    with warnings.catch_warnings():
        # Of `\.` in a pattern, which has always meant just that.
        warnings.simplefilter("ignore")
        (node,) = ast.parse(statement).body
    match node:
        case ast.Assign(targets, value):
            pass
        case ast.AnnAssign(target, _, ast.expr() as value):
            targets = [target]
        case _:
            raise ValueError(statement)
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    if len(names) < len(targets):
        raise ValueError(statement)
    return names, ast.literal_eval(value)
