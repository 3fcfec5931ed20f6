"""Declares each single value that a state keeps: its key, its type and how long it lasts.

They are the rows of the `meta` table, as JSON. `State.get` and `State.set` take one of these, so
that no other package knows a key. A key that has been released never changes.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Generic, TypedDict, TypeVar

T = TypeVar("T")


class Lifetime(Enum):
    """Says when a note is dropped."""

    RUN = auto()  # when the next run begins
    PASS = auto()  # when the next pass begins
    STATE = auto()  # never


class Note(Generic[T]):
    """Names one value. `empty` makes what is read while none is stored."""

    __slots__ = ("empty", "key")

    def __init__(self, key: str, empty: Callable[[], T]) -> None:
        self.key, self.empty = key, empty

    @property
    def sql(self) -> str:
        """This is a subquery that gives the value as JSON."""
        return f"(SELECT value FROM meta WHERE key = '{self.key}')"


class NoteFamily(Generic[T]):
    """Names one value for each URL, site or other subject. They last for a pass."""

    def __init__(self, prefix: str, empty: Callable[[], T]) -> None:
        self.prefix, self._empty = prefix + " ", empty

    def of(self, subject: object) -> Note[T]:
        """Return the note about that subject."""
        return Note(f"{self.prefix}{subject}", self._empty)


class Imports(TypedDict):
    """Holds what import maps say of one first segment, and which scripts wait for that."""

    prefixes: list[Any]  # pairs of a name and its folder
    importers: list[int]


_KEYS: dict[Lifetime, list[str]] = {lifetime: [] for lifetime in Lifetime}


def keys(lifetime: Lifetime) -> tuple[str, ...]:
    """Return the keys of the single notes that last so long."""
    return tuple(_KEYS[lifetime])


def _note(key: str, empty: Callable[[], T], lifetime: Lifetime = Lifetime.PASS) -> Note[T]:
    _KEYS[lifetime].append(key)
    return Note(key, empty)


def _none() -> None:
    return None


_RUN, _STATE = Lifetime.RUN, Lifetime.STATE

# The state itself.
ACTIVE_AT: Note[float] = _note("active_at", float, _STATE)  # when a run last showed life
PASSES: Note[int] = _note("passes", int, _STATE)  # how many have begun
SALT: Note[str] = _note("salt", str, _STATE)  # for the digest of who is asking
# Also written into each output folder, to show whether another state has used that since.
FOLDER_TOKEN: Note[str] = _note("user", str, _STATE)
OUTPUT_MARKS: Note[dict[str, str]] = _note("outputs", dict, _STATE)  # of each one's folder
ARCHIVE_ID: Note[str] = _note("archive", str, _STATE)  # ends the names of its files
SESSION_IDS: Note[list[str]] = _note("sessions", list, _STATE)  # each a site and a parameter

# The pass.
PASS: Note[int] = _note("pass", int)  # its number
CONFIG_HASH: Note[str] = _note("shape", str)  # of all that decides what it crawls
IS_FINISHED: Note[bool] = _note("finished", bool)
RUN_KIND: Note[int] = _note("run_kind", int)
JOB: Note[dict[str, Any]] = _note("brief", dict)  # see `run_log.JobInfo`
RUNS: Note[dict[str, Any]] = _note("history", dict)  # see `run_log.RunHistory`
STEPS_DONE: Note[list[str]] = _note("steps_done", list, _RUN)
DROPPED_PARAMETERS: Note[list[str]] = _note("drop_param", list)  # for readers without the job

# Its scope.
HAS_WALKED: Note[bool] = _note("has_walked", bool)  # whether any page's links were followed
REPLAY_AFTER: Note[int | None] = _note("replay_after", _none)  # the last record replayed
SEED_IS_PRIVATE: Note[bool] = _note("seed_is_private", bool)
IS_SEED_SITE: NoteFamily[bool] = NoteFamily("seed site", bool)  # whether a seed redirects there
ROBOTS_OUTCOME: NoteFamily[str] = NoteFamily("robots.txt of", str)

# Its failures, and those of the pass before.
DOWN: Note[list[str]] = _note("down", list, _RUN)  # the origins that were given up
WAITED_FOR: Note[list[str]] = _note("waited_for", list)  # those that have held it up once
FAILED_BEFORE: Note[list[str]] = _note("failed_before", list)
HIDING_BEFORE: Note[list[str]] = _note("hiding_before", list)  # failures that may hide links
DEAD_BEFORE: Note[dict[str, str]] = _note("dead_before", dict)  # the reason's name, by URL
TOO_SLOW_BEFORE: Note[dict[str, str]] = _note("too_slow", dict)  # the failure, by URL

# What it has learned of a site.
HAS_COOKIES: Note[bool] = _note("has_cookies", bool)
COOKIE_SOURCES: NoteFamily[list[str]] = NoteFamily("cookies of", list)  # URLs, by domain
REFERRER_POLICY: NoteFamily[list[str | None]] = NoteFamily("referrer policy", list)
MERGED_LINKS: Note[int] = _note("merged", int)  # those that only a session id set apart
SESSION_TRIALS: NoteFamily[dict[str, Any]] = NoteFamily("trials", dict)
FILE_NAME_SAMPLES: NoteFamily[str | dict[str, int] | None] = NoteFamily("names", _none)
TRAP_BRANCH: NoteFamily[list[Any]] = NoteFamily("branch", list)
NOISY_VIEWS: NoteFamily[list[str]] = NoteFamily("noisy views", list)

# What its scripts name.
IMPORTS: NoteFamily[Imports] = NoteFamily("imports", lambda: Imports(prefixes=[], importers=[]))
MOVED_IMPORTS: Note[list[Any]] = _note("moved_imports", list)  # folders that import maps replace
LOADS_MORE: Note[str] = _note("not_found_in_scripts", str)  # what only a browser can find
HAS_NAMED_SAMPLES: Note[bool] = _note("has_samples", bool)
AWAITING_SAMPLE: NoteFamily[list[int]] = NoteFamily("sample", list)

# Its comparison with the pass before.
CHANGE_COUNTS: Note[list[int]] = _note("changes", list, _RUN)
NOISY_PAGES: Note[int] = _note("noise", int)

# Logins.
BUTTONS_ARE_MARKED: Note[bool] = _note("knows_buttons", bool)  # in all the pages of this pass
IS_BUTTON: NoteFamily[bool] = NoteFamily("button", bool)
LOGIN_REFUSAL: Note[str] = _note("login refused", str)  # new for each refusal
RECORD_HAS_SECRET: NoteFamily[bool] = NoteFamily("holds a secret", bool)

# Mirrors.
STALE_LISTINGS: Note[list[str]] = _note("stale_listings", list)  # the origins that have them
CHECKSUMMED: Note[int] = _note("checksummed", int)
DELETED: Note[int] = _note("deleted", int, _RUN)
DELETION_REFUSED: Note[bool] = _note("is_undone", bool, _RUN)
WOULD_DELETE: Note[list[tuple[str, int, str]]] = _note("to_delete", list)  # URL, size and path
ENTRY_PAGE: Note[str | None] = _note("entry_page", _none)  # the file to open
VERSIONS_USAGE: Note[list[int]] = _note("earlier_versions", list)

# Link checks.
HAS_RECALLED: Note[bool] = _note("has_recalled", bool)  # an answer of an earlier run
BUILD_FOLDER: Note[list[str]] = _note("build folder", list)  # its path and its base URL

# Clusters.
SHARED_FOLDERS: Note[list[str]] = _note("folders", list, _STATE)  # their marks
IS_DISMISSED: NoteFamily[bool] = NoteFamily("dismissed", bool)  # by the leader's token
HALTED_AT: NoteFamily[str] = NoteFamily("halted", str)  # a worker's error, by the leader's token
