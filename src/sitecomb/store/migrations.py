"""The changes that lead from each released format of the state to the next.

They must end at the tables of `schema`, from which a new state is made. A crawl migrates its state
as it opens it, in one transaction, and refuses a newer one untouched. Commands that only read do
not migrate, and query `views` in place of changed tables.

Any change to the tables, the keys of notes, the stored names of reasons and kinds, the numbers of
roles or the packed links needs a step here. For the same options, each `crawl_config` and
`cache_key` must keep its value too, or stored passes would start over and kept rows be lost.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sitecomb.common.errors import StorageError
from sitecomb.store import notes
from sitecomb.store.database import Database
from sitecomb.store.state import State


class AddTable(NamedTuple):
    """Adds a table, which readers of an older state see as empty."""

    table: str
    columns: tuple[str, ...]  # each a name, a type and any constraints


class AddColumn(NamedTuple):
    """Adds a nullable column at the end of a table, which is NULL in the rows that it has.

    Given a condition and a value in SQL, those that meet it get the value. Readers of an older
    state see the same.
    """

    table: str
    column: str  # a name and a type
    where: str = ""
    value: str = "1"


class RenameColumn(NamedTuple):
    """Renames a column. Readers of an older state see the old name, so they go by its position."""

    table: str
    old: str
    new: str


class DropTable(NamedTuple):
    """Removes a table."""

    table: str


class Execute(NamedTuple):
    """Runs SQL, such as an index or an update. Readers of an older state must manage without it."""

    sql: str
    in_postgres: str | None = None  # if it is spelled differently there


class Convert(NamedTuple):
    """Changes what SQL cannot. It runs after all the SQL, so the tables have their present form."""

    run: Callable[[Database], None]


Change = AddTable | AddColumn | RenameColumn | DropTable | Execute | Convert

# Until format 4, these were written after a `#`, the first in `url` and the others in `as_linked`.
_KINDS = ("sitemap", "probe", "unlinked")
_GUESS, _UNTRUSTED = "#guess", "#"


def _start_history(db: Database) -> None:
    """Make the finished pass of a state that has no history the first in it."""
    state = State(db)
    has_read = db.execute("SELECT 1 FROM urls WHERE verdict = 1 LIMIT 1").fetchone()
    if has_read and state.get(notes.IS_FINISHED):
        ended = state.get(notes.RUNS).get("updated") or db.now()
        state.learn_redirects()
        state.versions.accept(state.get(notes.CONFIG_HASH), None, ended)


def _complete_grep_rows(db: Database) -> None:
    """Add the count of its one term and its digest to each row that `grep` made in format 2."""
    rows = db.execute(
        "SELECT r.id, r.data, d.sha256 FROM results r JOIN urls u ON u.id = r.url_id "
        "LEFT JOIN documents d ON d.url = u.url WHERE r.output = 'grep' AND r.data LIKE '%]]'"
    )
    for number, data, sha256 in rows.fetchall():
        if len(fields := json.loads(data)) == 2:
            data = json.dumps([*fields, [(0, fields[0])], sha256])
            db.execute("UPDATE results SET data = ? WHERE id = ?", (data, number))


def _convert_parked_urls(db: Database) -> None:
    """Do for the passes that are set aside what format 4 does for the `urls` table."""
    parts = db.execute("SELECT seeds, data FROM parked WHERE name = 'urls'").fetchall()
    db.execute("DELETE FROM parked WHERE name = 'urls'")
    for seeds, data in parts:
        rows = json.loads(data)
        for row in rows:
            kind, linked = row[1].partition("#")[2], row[8] or ""
            row[8] = linked.partition("#")[0] or None
            row += [kind if kind in _KINDS else None, int(_GUESS in linked)]
            row.append(int(linked.endswith(_UNTRUSTED)))
            if row[13] == "QUARANTINED":
                row[12:16] = 0, None, "", 0
        db.execute("INSERT INTO parked VALUES (?, 'urls', ?)", (seeds, json.dumps(rows)))


def move_held_downloads(holding_area: Path) -> None:
    """Take in the downloads that format 3 kept in a folder of their own until their checksums."""
    with suppress(OSError):
        for path in (old := holding_area.with_name("sitecomb-unchecked")).iterdir():
            holding_area.mkdir(exist_ok=True)
            path.replace(holding_area / path.name)
        old.rmdir()


def job_info(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the description of a job in its present form. Readers need it too."""
    # Format 2 has a key for each of two folders.
    old = {"get": stored.pop("files", None), "archive": stored.pop("archive", None)}
    return {"folders": {name: path for name, path in old.items() if path}} | stored


# Each step stands under the format that it leads to. A released step is never edited.
STEPS: dict[int, list[Change]] = {
    3: [
        AddColumn("documents", "sample BLOB"),
        AddColumn("documents", "variant TEXT"),
        AddColumn("documents", "listed TEXT"),
        AddColumn("documents", "links_version INTEGER"),
        AddColumn("documents", "script_needs TEXT"),
        # Each output that saves files has its own rows. Until now there was one such output.
        AddColumn("files", "store TEXT"),
        AddColumn("moves", "store TEXT"),
        Execute("UPDATE files SET store = 'get'"),
        Execute("UPDATE moves SET store = 'get'"),
        Execute(
            "UPDATE meta SET key = 'outputs', value = '{\"get\": ' || value || '}' "
            "WHERE key = 'output'"
        ),
        Execute(
            "DROP INDEX files_by_url; DROP INDEX files_by_folded_path; "
            "CREATE UNIQUE INDEX files_by_url ON files (url, layout, store); "
            "CREATE UNIQUE INDEX files_by_folded_path ON files (folded_path, store)",
            in_postgres="SELECT 1",
        ),
        AddTable(
            "checksums",
            (
                *("url TEXT NOT NULL", "hashed TEXT", "digests TEXT", "judged TEXT"),
                *("is_good INTEGER", "fetched_again_in INTEGER", "held TEXT"),
            ),
        ),
        Execute(
            "CREATE UNIQUE INDEX checksums_by_url ON checksums (url)",
            in_postgres="CREATE INDEX ON checksums USING spgist (url)",
        ),
        AddTable(
            "checks", ("digest TEXT PRIMARY KEY", "asked_at REAL NOT NULL", "answer TEXT NOT NULL")
        ),
        AddTable("parked", ("seeds TEXT NOT NULL", "name TEXT NOT NULL", "data TEXT NOT NULL")),
        AddTable(
            "quarantine",
            (
                *("url_id INTEGER PRIMARY KEY", "reason TEXT NOT NULL", "text TEXT NOT NULL"),
                *("markup TEXT NOT NULL", "is_rewritten INTEGER NOT NULL", "outcome TEXT"),
                "was_fetched_again INTEGER NOT NULL",
            ),
        ),
        # `store/versions.py` describes these five.
        AddTable(
            "versions",
            (
                *("url TEXT NOT NULL", "size INTEGER", "sha256 TEXT", "stamp TEXT", "text TEXT"),
                *("shape TEXT NOT NULL", "is_gone INTEGER"),
            ),
        ),
        AddTable(
            "comparisons",
            ("number INTEGER PRIMARY KEY", "ended REAL", "counts TEXT", "weight INTEGER"),
        ),
        AddTable(
            "changes",
            (
                *("comparison INTEGER NOT NULL", "url TEXT NOT NULL", "change TEXT NOT NULL"),
                *("old_size INTEGER", "old_sha256 TEXT", "old_text TEXT"),
                *("size INTEGER", "sha256 TEXT", "text TEXT", "stamp TEXT"),
            ),
        ),
        AddTable("readings", ("url TEXT NOT NULL", "sha256 TEXT NOT NULL", "digest TEXT NOT NULL")),
        AddTable("texts", ("digest TEXT PRIMARY KEY", "packed BLOB NOT NULL")),
        Execute(
            "CREATE UNIQUE INDEX versions_by_url ON versions (url); "
            "CREATE UNIQUE INDEX readings_by_url ON readings (url, sha256)",
            in_postgres="CREATE INDEX ON versions USING spgist (url); "
            "CREATE INDEX ON readings USING spgist (url)",
        ),
        Execute("CREATE INDEX gone ON versions (is_gone) WHERE is_gone = 1"),
        Execute("CREATE INDEX changes_by_comparison ON changes (comparison)"),
        Convert(_start_history),
    ],
    4: [
        # When each file's version was saved or, unless `is_dated`, a time by which it was.
        AddColumn("files", "saved_at REAL"),
        AddColumn("files", "is_dated INTEGER"),
        Execute(
            "UPDATE files SET saved_at = "
            "(SELECT json_extract(value, '$.updated') FROM meta WHERE key = 'history')",
            in_postgres="UPDATE files SET saved_at = "
            "(SELECT (value::json ->> 'updated')::float8 FROM meta WHERE key = 'history')",
        ),
        # The files that are to take the name of a file or folder that `--delete` has removed.
        AddTable("renames", ("url TEXT NOT NULL", "path TEXT NOT NULL")),
        AddColumn("documents", "referrer_policy TEXT"),
        # Pages are now judged against their saved copies, and compared by all that they show.
        Execute("UPDATE documents SET sample = NULL"),
        RenameColumn("documents", "sample", "times"),
        AddColumn("documents", "copy BLOB"),
        Execute("UPDATE versions SET text = NULL; DELETE FROM readings"),
        DropTable("quarantine"),
        AddTable(
            "held",
            (
                *("url_id INTEGER PRIMARY KEY", "reason TEXT NOT NULL", "change TEXT NOT NULL"),
                *("outcome TEXT", "was_fetched_again INTEGER NOT NULL"),
            ),
        ),
        AddColumn("changes", "edits TEXT"),
        AddTable("edits", ("url TEXT NOT NULL", "text TEXT NOT NULL", "edits TEXT NOT NULL")),
        AddTable("lessons", ("origin TEXT PRIMARY KEY", "data TEXT NOT NULL")),
        AddTable("doubts", ("url TEXT NOT NULL", "passes INTEGER", "last INTEGER")),
        Execute(
            "CREATE INDEX edits_by_url ON edits (url); CREATE INDEX doubts_by_url ON doubts (url)",
            in_postgres="CREATE INDEX ON edits USING spgist (url); "
            "CREATE INDEX ON doubts USING spgist (url)",
        ),
        AddTable(
            "variations",
            (
                *("url_id INTEGER PRIMARY KEY", "origin TEXT NOT NULL", "stage INTEGER NOT NULL"),
                *("trial TEXT NOT NULL", "lines TEXT"),
            ),
        ),
        Execute("CREATE INDEX variations_by_stage ON variations (origin, stage)"),
        AddTable("yields", ("key TEXT PRIMARY KEY", "counts TEXT NOT NULL")),
        # What waited in the old quarantine is fetched again.
        Execute(
            "UPDATE urls SET verdict = 0, reason = NULL, detail = '', has_links = 0 "
            "WHERE reason = 'QUARANTINED'"
        ),
        # What was written into other values gets columns of its own.
        AddColumn(
            "urls",
            "kind TEXT",
            where="url LIKE 'http%#%'",
            value="CASE " + "".join(f"WHEN url LIKE '%#{k}' THEN '{k}' " for k in _KINDS) + "END",
        ),
        AddColumn("urls", "is_guess INTEGER", where=f"as_linked LIKE '%{_GUESS}%'"),
        AddColumn("urls", "is_untrusted INTEGER", where=f"as_linked LIKE '%{_UNTRUSTED}'"),
        Execute(
            f"UPDATE urls SET as_linked = replace(replace(as_linked, '{_GUESS}', ''), '#', '') "
            "WHERE as_linked LIKE '%#%'"
        ),
        Convert(_convert_parked_urls),
        # A variant was the visitor, followed for a mirror by two digests of 12 characters.
        AddColumn(
            "documents",
            "mirror TEXT",
            where="variant LIKE '% %'",
            value="substr(variant, length(variant) - 24, 12)",
        ),
        AddColumn(
            "documents",
            "mirror_query TEXT",
            where="variant LIKE '% %'",
            value="substr(variant, length(variant) - 11)",
        ),
        AddColumn("documents", "has_moved INTEGER", where="variant = 'moved'"),
        AddColumn("documents", "has_secret INTEGER", where="rows LIKE '%\"holds a secret\": %'"),
        # Format 2 has no variant. Its readers missed text, and an archive's row holds none.
        Execute(
            "UPDATE documents SET rows = NULL WHERE variant IS NULL "
            "AND (rows LIKE '%grep%' OR rows NOT LIKE '%archive%')"
        ),
        Convert(_complete_grep_rows),
        Execute(
            "UPDATE documents SET variant = CASE WHEN variant IS NULL THEN coalesce("
            "(SELECT replace(value, '\"', '') FROM meta WHERE key = 'first_visitor'), '') "
            "WHEN has_moved = 1 THEN '' ELSE substr(variant, 1, length(variant) - 26) END "
            "WHERE variant IS NULL OR has_moved = 1 OR mirror IS NOT NULL"
        ),
        RenameColumn("documents", "variant", "visitor"),
        RenameColumn("documents", "outline", "link_hash"),
        RenameColumn("documents", "wording", "text_hash"),
        RenameColumn("droughts", "wordless", "stale"),
        RenameColumn("droughts", "linkless", "wordless"),
        RenameColumn("wordings", "wording", "digest"),
        Execute("ALTER TABLE droughts RENAME TO streaks; ALTER TABLE wordings RENAME TO digests"),
        Execute("UPDATE parked SET name = 'streaks' WHERE name = 'droughts'"),
        Execute("UPDATE parked SET name = 'digests' WHERE name = 'wordings'"),
        Execute(
            "INSERT INTO meta SELECT 'passes', value FROM meta WHERE key = 'pass' "
            "AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'passes')"
        ),
        AddColumn("files", "headers TEXT"),
        # Two paths may now differ in case alone, and empty folders are kept.
        AddTable(
            "folders",
            (
                *("path TEXT NOT NULL", "url TEXT NOT NULL", "is_empty INTEGER NOT NULL"),
                *("seen_in INTEGER NOT NULL", "store TEXT NOT NULL"),
            ),
        ),
        Execute(
            "DROP INDEX files_by_folded_path; "
            "CREATE UNIQUE INDEX files_by_folded_path ON files (folded_path, path, store); "
            "CREATE UNIQUE INDEX folders_by_path ON folders (path, url, store)",
            in_postgres="CREATE INDEX ON folders USING spgist (path)",
        ),
    ],
}
OLDEST_FORMAT = min(STEPS) - 1
FORMAT_VERSION = max(STEPS)


def check_version(found: int, where: object) -> None:
    """Refuse a format that can be neither used nor migrated."""
    if found > FORMAT_VERSION:
        raise StorageError(
            f"the state in {where} has format {found}, from a newer version, and this one reads up "
            f"to format {FORMAT_VERSION}; upgrade sitecomb to go on with it"
        )
    if found < OLDEST_FORMAT:
        raise StorageError(
            f"the state in {where} has format {found}, which is too old to migrate; "
            "move it away to start afresh, which keeps the files already saved"
        )


def script(found: int, *, postgres: bool = False) -> str:
    """Return the SQL that brings a state of this format up to date, with SQLite's type names."""
    changes = (each for each in _changes_since(found) if not isinstance(each, Convert))
    return "".join(f"{_statement(change, postgres)};\n" for change in changes)


def convert(db: Database, found: int) -> None:
    """Finish the migration from this format, after its script and in the same transaction."""
    for change in _changes_since(found):
        if isinstance(change, Convert):
            change.run(db)


def views(found: int, schema: str) -> dict[str, str]:
    """Return, for each table that has changed since this format, a query with its present columns.

    `schema` is where the stored tables are, as each query will go by the name of its table.
    """
    queries: dict[str, str] = {}
    for change in _changes_since(found):
        match change:
            case AddTable(table, columns):
                queries[table] = f"SELECT {', '.join(map(_null, columns))} WHERE 1 = 0"
            case AddColumn(table, column, where, value):
                source = f"({queries[table]})" if table in queries else f"{schema}.{table}"
                added = f"CASE WHEN {where} THEN {value} END AS {column.split()[0]}"
                added = added if where else _null(column)
                queries[table] = f"SELECT *, {added} FROM {source} AS {table}"
    return queries


def _changes_since(found: int) -> Iterator[Change]:
    for version in range(found + 1, FORMAT_VERSION + 1):
        yield from STEPS[version]


def _statement(
    change: AddTable | AddColumn | RenameColumn | DropTable | Execute, postgres: bool
) -> str:
    match change:
        case AddTable(table, columns):
            return f"CREATE TABLE {table} ({', '.join(columns)})"
        case AddColumn(table, column, where, value):
            fill = f"; UPDATE {table} SET {column.split()[0]} = {value} WHERE {where}"
            return f"ALTER TABLE {table} ADD COLUMN {column}{fill if where else ''}"
        case RenameColumn(table, old, new):
            return f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}"
        case DropTable(table):
            return f"DROP TABLE {table}"
        case Execute(sql, in_postgres):
            return in_postgres if postgres and in_postgres is not None else sql


def _null(column: str) -> str:
    name, kind, *_constraints = column.split()
    return f"CAST(NULL AS {kind}) AS {name}"
