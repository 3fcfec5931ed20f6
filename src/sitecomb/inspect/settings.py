"""Puts a job's settings into words: its scope, and the rule behind each reason."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from sitecomb.common import media, urls
from sitecomb.common.model import Reason
from sitecomb.common.units import show_count, show_size
from sitecomb.rules.selection import Patterns

_SCOPES = {"tree": "the tree at", "host": "the host of", "domain": "the domain of"}
_ROOTS_SHOWN = 3
_PATTERNS = (Reason.FOLLOW, Reason.SKIP, Reason.ACCEPT, Reason.REJECT)


def and_more(shown: int, total: int) -> str:
    return f" and {total - shown:,} more" if total > shown else ""


def show_seeds_only(count: int) -> str:
    return f"exactly the {show_count(count, 'URL')} given"


def show_scope(scope: str, depth: int | None, roots: Sequence[str], root_count: int) -> str:
    # A file's root is its own URL with a slash, which nobody would call a folder.
    names = [
        root[:-1] if urls.path(root) != "/" and media.names_file(urls.name(root[:-1])) else root
        for root in roots[:_ROOTS_SHOWN]
    ]
    kind, more = _SCOPES.get(scope, "anywhere from"), and_more(len(names), root_count)
    limit = "" if depth is None else f", to depth {depth}"
    return f"{kind} {', '.join(names)}{more}{limit}"


def rule_for(reason: Reason, options: Mapping[str, Any], url: str | None = None) -> str | None:
    """Return the flags behind a reason. Given a URL, only the patterns that match it are named."""
    if reason is Reason.SCOPE and "scope" in options:
        external = f" --external {options['external']}" if options["external"] else ""
        return f"--scope {options['scope']}{external}"
    # The other reasons that have an option are named after it.
    key = "language" if reason is Reason.STRAY else reason.name.lower()
    flag, value = "--" + key.replace("_", "-"), options.get(key)
    if value is None or value == []:
        return None
    if reason in _PATTERNS:
        if url and reason in (Reason.SKIP, Reason.REJECT):
            value = [pattern for pattern in value if Patterns([pattern]).match(url)] or value
        return " ".join(f"{flag} {shlex.quote(pattern)}" for pattern in value)
    if isinstance(value, list):
        return f"{flag} {','.join(value)}"
    is_a_size = reason in (Reason.MIN_BYTES, Reason.MAX_BYTES)
    return f"{flag} {show_size(value).replace(' ', '') if is_a_size else value}"
