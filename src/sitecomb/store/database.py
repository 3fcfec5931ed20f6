"""What the store asks of a database. Its SQL is written once, in what both of them accept."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from sitecomb.common.errors import StorageError, UsageError

NO_LIMIT = 1 << 62

Values = Sequence[Any]


class LeaseLost(StorageError):
    """A worker has lost its connection or its lease. It can join again as a new one."""

    @classmethod
    def by_the_others(cls) -> "LeaseLost":
        return cls("this worker was silent for too long, and its hosts were taken over")


class Dialect(NamedTuple):
    """The few expressions that the two spell differently."""

    one_of: str  # follows a column, and takes a JSON list
    leading_number: str  # of the JSON list in the column {0}
    position: str  # the function that finds one text in another
    manifest_line: str  # a row of `files` as JSON


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...


class Database(Protocol):
    @property
    def dialect(self) -> Dialect: ...
    def execute(self, sql: str, values: Values = ..., /) -> Rows: ...
    def stream(self, sql: str, values: Values = ..., /) -> Iterator[Any]:
        """For more rows than memory holds."""

    def write(self, sql: str, values: Values, /, key: Hashable = None) -> object:
        """An INSERT of one row of VALUES, which may be held back and sent with its like.

        One statement cannot update a row twice, so of those with one `key` only the last counts.
        """

    def write_all(self, sql: str, rows: Iterable[Values], /) -> object: ...
    def replace(self, table: str, row: Values) -> None:
        """Write a whole row, in place of any that has one of its keys."""

    def now(self) -> float:
        """Return the Unix time by the database's clock, the one that all workers share."""

    def make_room_for_sorts(self) -> None:
        """The crawling is over, and whole tables will be read."""

    def transaction(self) -> AbstractContextManager[None]:
        """Only one at a time is open on a crawl."""


def require_postgres() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise UsageError("a state in PostgreSQL needs psycopg: install sitecomb[cluster]") from None


def marks(count: int) -> str:
    return ", ".join("?" * count)
