"""Sets an unfinished pass aside while another crawl uses the state, and brings it back."""

import hashlib
import json
from collections.abc import Iterable
from itertools import islice

from sitecomb.common.model import Role
from sitecomb.store import notes
from sitecomb.store.database import marks
from sitecomb.store.state import LASTING_NOTES, PASS_TABLES, State

_ROWS_AT_ONCE = 1_000
_CONFIG_HASH = "shape"  # names the one row of a parked pass that is not a table's
_OF_THE_PASS = {table: f"SELECT * FROM {table}" for table in PASS_TABLES} | {
    "meta": f"SELECT * FROM meta WHERE key NOT IN {LASTING_NOTES}"
}


def key_of(seeds: Iterable[str]) -> str:
    """Names a crawl by its seeds. A state keeps one unfinished pass for each."""
    return hashlib.sha256("\n".join(sorted(set(seeds))).encode()).hexdigest()[:32]


def park(state: State, unless: str) -> None:
    """Copy the present pass aside if it is unfinished, unless its seeds have that key."""
    if state.get(notes.IS_FINISHED) or not state.get(notes.CONFIG_HASH):
        return
    db = state.db
    seeds = db.execute("SELECT url FROM urls WHERE role = ?", (Role.SEED.value,))
    if (key := key_of(url for (url,) in seeds)) == unless:
        return
    insert = "INSERT INTO parked VALUES (?, ?, ?)"
    db.execute(insert, (key, _CONFIG_HASH, state.get(notes.CONFIG_HASH)))
    for table, query in _OF_THE_PASS.items():
        rows = db.stream(query)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            db.execute(insert, (key, table, json.dumps(some)))


def restore(state: State, key: str, shape: str) -> bool:
    """Make the pass of these seeds the present one, if it has this shape. Else it is dropped."""
    db, query = state.db, "SELECT data FROM parked WHERE seeds = ? AND name = ?"
    row = db.execute(query, (key, _CONFIG_HASH)).fetchone()
    if is_there := bool(row and row[0] == shape):
        state.clear_pass()
        for table in _OF_THE_PASS:
            for (data,) in db.stream(query, (key, table)):
                rows = json.loads(data)
                db.write_all(f"INSERT INTO {table} VALUES ({marks(len(rows[0]))})", rows)
        state.frontier.go_on_after_restoring()
    db.execute("DELETE FROM parked WHERE seeds = ?", (key,))
    return is_there


def has_any(state: State) -> bool:
    return state.db.execute("SELECT 1 FROM parked LIMIT 1").fetchone() is not None
