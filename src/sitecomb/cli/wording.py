"""Phrases that the closing summary and the looks into a state have in common."""

from collections.abc import Sequence

from sitecomb import media, urls
from sitecomb.units import show_count

_SCOPES = {"tree": "the tree at", "host": "the host of", "domain": "the domain of"}
_ROOTS_SHOWN = 3


def and_more(shown: int, total: int) -> str:
    return f" and {total - shown:,} more" if total > shown else ""


def show_seeds_only(count: int) -> str:
    return f"exactly the {show_count(count, 'URL')} given"


def show_scope(scope: str, depth: int | None, roots: Sequence[str], root_count: int) -> str:
    # A file's root is its own URL with a slash, which nobody would call a folder.
    names = [root[:-1] if _is_of_a_file(root) else root for root in roots[:_ROOTS_SHOWN]]
    kind, more = _SCOPES.get(scope, "anywhere from"), and_more(len(names), root_count)
    limit = "" if depth is None else f", to depth {depth}"
    return f"{kind} {', '.join(names)}{more}{limit}"


def _is_of_a_file(root: str) -> bool:
    return urls.path(root) != "/" and media.names_file(urls.name(root[:-1]))
