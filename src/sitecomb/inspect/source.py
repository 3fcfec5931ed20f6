"""Opens the state that the user names, which is a folder or a database."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sitecomb.common.errors import UsageError
from sitecomb.config.cluster import read_state
from sitecomb.store import reader
from sitecomb.store.database import require_postgres

T = TypeVar("T")


def read(given: str | Path, query: Callable[[reader.Snapshot], T]) -> T:
    """Return what `query` finds in one snapshot of the state."""
    try:
        state = read_state(given)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if isinstance(state, Path):
        return reader.read(state, query)
    require_postgres()
    from sitecomb.store.postgres import reader as shared_reader

    return shared_reader.read(state, query)
