"""Defines the tables of a new state, in either database.

A change here needs a step in `migrations` too, which brings an older state to the same tables.
"""

# {serial} is a key that counts up by itself, and {rowid} a column that SQLite has unasked.
TABLES = """
-- Single values: see `notes`.
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- One pass over the site. `urls` is the seen set, the queue and the log.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, origin TEXT NOT NULL,
    role INTEGER NOT NULL, depth INTEGER NOT NULL, depth_away INTEGER NOT NULL,
    parent INTEGER, redirects INTEGER NOT NULL, as_linked TEXT,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT,
    verdict INTEGER NOT NULL, reason TEXT, detail TEXT NOT NULL, has_links INTEGER NOT NULL,
    rank INTEGER NOT NULL, turn INTEGER NOT NULL,
    clean_depth INTEGER NOT NULL, clean_depth_away INTEGER NOT NULL,
    kind TEXT, is_guess INTEGER, is_untrusted INTEGER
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
CREATE TABLE held (
    url_id INTEGER PRIMARY KEY, reason TEXT NOT NULL, change TEXT NOT NULL, outcome TEXT,
    was_fetched_again INTEGER NOT NULL
);

-- What the trap rules and the yield rule count in one pass.
CREATE TABLE streaks (family TEXT NOT NULL, wordless INTEGER, stale INTEGER);
CREATE TABLE digests (family TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE variations (
    url_id INTEGER PRIMARY KEY, origin TEXT NOT NULL, stage INTEGER NOT NULL, trial TEXT NOT NULL,
    lines TEXT
);
CREATE INDEX variations_by_stage ON variations (origin, stage);
CREATE TABLE yields (key TEXT PRIMARY KEY, counts TEXT NOT NULL);

-- All that follows outlives a pass. First, what is known of URLs and hosts.
CREATE TABLE documents (
    url TEXT NOT NULL, extension TEXT NOT NULL, mime TEXT, family TEXT NOT NULL,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT, sha256 TEXT,
    etag TEXT, last_modified TEXT, links BLOB, is_listing INTEGER NOT NULL,
    nofollow INTEGER NOT NULL, link_hash TEXT, text_hash TEXT, rows TEXT, languages TEXT,
    is_shell INTEGER NOT NULL, times BLOB, visitor TEXT, listed TEXT, links_version INTEGER,
    script_needs TEXT, referrer_policy TEXT, copy BLOB, mirror TEXT, mirror_query TEXT,
    has_moved INTEGER, has_secret INTEGER
);
CREATE INDEX shells ON documents (is_shell) WHERE is_shell = 1;
CREATE TABLE redirects (url TEXT NOT NULL, target TEXT NOT NULL);
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL, crawl_delay REAL NOT NULL);
CREATE TABLE checks (digest TEXT PRIMARY KEY, asked_at REAL NOT NULL, answer TEXT NOT NULL);
CREATE TABLE parked (seeds TEXT NOT NULL, name TEXT NOT NULL, data TEXT NOT NULL);

-- The outputs' files. `moves` and `renames` are those that are still to get their names.
CREATE TABLE files (
    url TEXT NOT NULL, path TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, type TEXT,
    layout TEXT NOT NULL, folded_path TEXT NOT NULL, store TEXT, saved_at REAL, is_dated INTEGER,
    headers TEXT
);
CREATE TABLE folders (
    path TEXT NOT NULL, url TEXT NOT NULL, is_empty INTEGER NOT NULL, seen_in INTEGER NOT NULL,
    store TEXT NOT NULL
);
CREATE TABLE moves (
    worker INTEGER NOT NULL, number INTEGER NOT NULL, batch TEXT NOT NULL, store TEXT
);
CREATE TABLE renames (url TEXT NOT NULL, path TEXT NOT NULL);
CREATE TABLE conversions (
    path TEXT NOT NULL, fetched TEXT NOT NULL, base TEXT NOT NULL, charset TEXT,
    written TEXT, undo BLOB, targets BLOB, answers TEXT
);
CREATE TABLE checksums (
    url TEXT NOT NULL, hashed TEXT, digests TEXT, judged TEXT, is_good INTEGER,
    fetched_again_in INTEGER, held TEXT
);
CREATE TABLE written (name TEXT, sha256 TEXT, PRIMARY KEY (name, sha256));

-- An archive's files, and the records in them.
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

-- The history: see `versions`.
CREATE TABLE versions (
    url TEXT NOT NULL, size INTEGER, sha256 TEXT, stamp TEXT, text TEXT, shape TEXT NOT NULL,
    is_gone INTEGER
);
CREATE INDEX gone ON versions (is_gone) WHERE is_gone = 1;
CREATE TABLE comparisons (number INTEGER PRIMARY KEY, ended REAL, counts TEXT, weight INTEGER);
CREATE TABLE changes (
    comparison INTEGER NOT NULL, url TEXT NOT NULL, change TEXT NOT NULL,
    old_size INTEGER, old_sha256 TEXT, old_text TEXT,
    size INTEGER, sha256 TEXT, text TEXT, stamp TEXT, edits TEXT
);
CREATE INDEX changes_by_comparison ON changes (comparison);
CREATE TABLE readings (url TEXT NOT NULL, sha256 TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE texts (digest TEXT PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE edits (url TEXT NOT NULL, text TEXT NOT NULL, edits TEXT NOT NULL);
CREATE TABLE lessons (origin TEXT PRIMARY KEY, data TEXT NOT NULL);
CREATE TABLE doubts (url TEXT NOT NULL, passes INTEGER, last INTEGER);
"""

# Keys that start with a URL or a path, which can be too long for an ordinary index in PostgreSQL.
LONG_KEYS = (
    ("urls", ("url",)),
    ("roots", ("url",)),
    ("streaks", ("family",)),
    ("digests", ("digest", "family")),
    ("documents", ("url",)),
    ("redirects", ("url",)),
    ("files", ("url", "layout", "store")),
    ("files", ("folded_path", "path", "store")),
    ("folders", ("path", "url", "store")),
    ("conversions", ("path",)),
    ("checksums", ("url",)),
    ("versions", ("url",)),
    ("readings", ("url", "sha256")),
)
# These may have several rows for one URL, and are looked up by it.
BY_URL = ("records", "edits", "doubts")
