"""The tables of a crawl's state in format 2, in either database. `migrations` has all changes."""

# {serial} is a key that counts up by itself, and {rowid} a column that SQLite has unasked.
TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- One pass over the site. `urls` is the seen set, the queue and the log.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, origin TEXT NOT NULL,
    role INTEGER NOT NULL, depth INTEGER NOT NULL, depth_away INTEGER NOT NULL,
    parent INTEGER, redirects INTEGER NOT NULL, as_linked TEXT,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT,
    verdict INTEGER NOT NULL, reason TEXT, detail TEXT NOT NULL, has_links INTEGER NOT NULL,
    rank INTEGER NOT NULL, turn INTEGER NOT NULL,
    clean_depth INTEGER NOT NULL, clean_depth_away INTEGER NOT NULL
);
CREATE INDEX queue ON urls (origin, rank, turn) WHERE verdict = 0;
CREATE TABLE results (
    id {serial}, url_id INTEGER NOT NULL, output TEXT NOT NULL, data TEXT NOT NULL,
    UNIQUE (url_id, output)
);
CREATE TABLE traffic (
    host TEXT NOT NULL, second INTEGER NOT NULL, requests INTEGER NOT NULL,
    refusals INTEGER NOT NULL, bytes INTEGER NOT NULL, allowed_rate REAL, PRIMARY KEY (second, host)
);
CREATE TABLE roots (url TEXT NOT NULL {rowid});
CREATE TABLE droughts (family TEXT NOT NULL, linkless INTEGER, wordless INTEGER);
CREATE TABLE wordings (family TEXT NOT NULL, wording TEXT NOT NULL);

-- What outlives a pass.
CREATE TABLE documents (
    url TEXT NOT NULL, extension TEXT NOT NULL, mime TEXT, family TEXT NOT NULL,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT, sha256 TEXT,
    etag TEXT, last_modified TEXT, links BLOB, is_listing INTEGER NOT NULL,
    nofollow INTEGER NOT NULL, outline TEXT, wording TEXT, rows TEXT, languages TEXT,
    is_shell INTEGER NOT NULL
);
CREATE INDEX shells ON documents (is_shell) WHERE is_shell = 1;
CREATE TABLE files (
    url TEXT NOT NULL, path TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, type TEXT,
    layout TEXT NOT NULL, folded_path TEXT NOT NULL
);
CREATE TABLE conversions (
    path TEXT NOT NULL, fetched TEXT NOT NULL, base TEXT NOT NULL, charset TEXT,
    written TEXT, undo BLOB, targets BLOB, answers TEXT
);
CREATE TABLE redirects (url TEXT NOT NULL, target TEXT NOT NULL);
CREATE TABLE moves (worker INTEGER NOT NULL, number INTEGER NOT NULL, batch TEXT NOT NULL);
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL, crawl_delay REAL NOT NULL);
CREATE TABLE segments (
    number INTEGER PRIMARY KEY, series TEXT NOT NULL, serial INTEGER NOT NULL, name TEXT NOT NULL,
    size INTEGER NOT NULL, synced INTEGER NOT NULL, worker INTEGER NOT NULL
);
CREATE TABLE records (
    url TEXT NOT NULL, target TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL,
    date TEXT NOT NULL, digest TEXT NOT NULL, key TEXT NOT NULL, status INTEGER NOT NULL,
    mime TEXT NOT NULL, source TEXT, title TEXT, revisits TEXT,
    segment INTEGER NOT NULL, start INTEGER NOT NULL, length INTEGER NOT NULL,
    stop INTEGER NOT NULL, task INTEGER, pass TEXT NOT NULL {rowid}
);
CREATE TABLE written (name TEXT, sha256 TEXT, PRIMARY KEY (name, sha256));
"""

# Keys that hold a URL or a path, which can be too long for an ordinary index in PostgreSQL.
LONG_KEYS = (
    ("urls", ("url",)),
    ("roots", ("url",)),
    ("droughts", ("family",)),
    ("wordings", ("wording", "family")),
    ("documents", ("url",)),
    ("files", ("url", "layout")),
    ("files", ("folded_path",)),
    ("conversions", ("path",)),
    ("redirects", ("url",)),
)
