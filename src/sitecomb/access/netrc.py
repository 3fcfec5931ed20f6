"""The user's .netrc.

Nobody asked for it on the command line, so a fault in it must not stop a crawl. The standard
library's reader gives up at the first word that it does not know, and quotes that word.
"""

import os
import re

from sitecomb.errors import UsageError
from sitecomb.options import path
from sitecomb.seeds import Login
from sitecomb.text_file import read_text

_MACRO = r"(?ms)^[ \t]*macdef\b.*?(?:\n[ \t]*\n|\Z)"
# A `#` starts a comment only where a keyword is due, so a password may begin with one.
_ITEM = r'(?i)#.*|(machine|login|user|password|account)\s+(?:"((?:\\.|[^"\\\n])*)"|(\S+))|(\S+)'


def netrc_logins() -> dict[str, Login]:
    """By machine. `default` is left out: it would go to every site in a list of URLs."""
    if not (text := _text()):
        # The patterns are not worth compiling.
        return {}
    machines: dict[str, dict[str, str]] = {}
    entry: dict[str, str] = {}
    for keyword, quoted, bare, other in re.findall(_ITEM, re.sub(_MACRO, "", text)):
        value = bare or re.sub(r"\\(.)", r"\1", quoted)
        if keyword.lower() == "machine":
            machines.setdefault(value.lower(), entry := {})
        elif other.lower() == "default":
            entry = {}
        elif keyword:
            entry[keyword.lower().replace("user", "login")] = value
    return {
        machine: Login(entry.get("login", "").encode(), entry["password"].encode())
        for machine, entry in machines.items()
        if "password" in entry
    }


def _text() -> str:
    names = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    file = next(filter(os.path.isfile, map(path, names)), None)
    try:
        return read_text(file) if file else ""
    except UsageError:
        return ""
