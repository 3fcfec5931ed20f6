"""Reading TOML that people wrote by hand, or pasted from a web page."""

import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from sitecomb import options
from sitecomb.errors import OptionError, UsageError
from sitecomb.text_file import read_text

_BACKSLASH = "in double quotes a backslash starts an escape, so use single quotes"


def read_table(path: Path) -> dict[str, Any]:
    """Keys are spelled plainly: `Max-Pages` is `max_pages`."""
    text = read_text(path)
    try:
        return _spelled_plainly(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}{_likely_cause(text, str(error))}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    except RecursionError:
        raise UsageError(f"{path}: it is nested too deeply") from None


def read_path(key: str, value: object) -> Path:
    """A file can spell paths that a command line cannot."""
    path = options.checked(key, options.path, value)
    if re.search(r"[\0-\x1f]", str(path)):
        # As in "out\new.gz".
        raise OptionError(key, f"{str(path)!r} is no file name; {_BACKSLASH}")
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        raise OptionError(key, f"{path} needs a UTF-8 locale") from None
    return path


def _likely_cause(text: str, message: str) -> str:
    """The line is not echoed: it may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", message)
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    character = line[int(place[2]) - 1 :][:1]
    if re.match("Unescaped|Invalid hex|Escaped char", message):
        return f"; {_BACKSLASH}"
    if line.startswith("```"):
        return "; remove the lines of backticks"
    if not (character.isascii() or character.isalpha()):
        name = unicodedata.name(character, ascii(character)).lower()
        return f"; retype the {name} there"
    return "; text needs quotes around it" if message.startswith("Invalid value") else ""


def _spelled_plainly(table: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in plain:
            raise ValueError(f"{name}: it is given twice")
        plain[name] = _spelled_plainly(value) if isinstance(value, dict) else value
    return plain
