"""Remembers which links were dead in the pass before, so that a quiet run need not repeat them."""

from sitecomb.common.model import Reason, Role
from sitecomb.store.state import State

# These get a line of their own, and leave the exit code as it is unless the URL is a seed.
HARMLESS = (Reason.MISSING, Reason.FORBIDDEN, Reason.MAX_BYTES)
_MOST = 50_000


def dead_links(state: State) -> dict[str, str]:
    """Return the links that have ended in this pass in one of those ways, each with its way."""
    records = state.frontier.ended_as(*HARMLESS, limit=_MOST)
    return {r.url: r.reason.name for r in records if r.reason and r.role < Role.FORWARDED}
