"""The `folders` table: the folders that listings have shown, which stay even when empty."""

from typing import NamedTuple

from sitecomb.store.database import Database

_COLUMNS = "path, url, is_empty, seen_in"


class ListedFolder(NamedTuple):
    """Relates a listing to its folder on disk."""

    path: str  # empty for the output folder itself
    url: str
    is_empty: bool
    seen_in: int  # the number of the last pass that read it


class ListedFolders:
    """Reads and writes one output's rows."""

    def __init__(self, db: Database, output: str) -> None:
        self._db, self._output = db, output

    def __bool__(self) -> bool:
        query = "SELECT 1 FROM folders WHERE store = ? LIMIT 1"
        return self._db.execute(query, (self._output,)).fetchone() is not None

    def __contains__(self, path: object) -> bool:
        query = "SELECT 1 FROM folders WHERE path = ? AND store = ? LIMIT 1"
        return self._db.execute(query, (path, self._output)).fetchone() is not None

    def all(self) -> list[ListedFolder]:
        """List every row."""
        query = f"SELECT {_COLUMNS} FROM folders WHERE store = ?"
        return list(map(ListedFolder._make, self._db.stream(query, (self._output,))))

    def at_or_below(self, path: str) -> list[ListedFolder]:
        """List the rows of a folder and of those in it."""
        query = f"SELECT {_COLUMNS} FROM folders WHERE path >= ? AND path < ? AND store = ?"
        rows = map(ListedFolder._make, self._db.execute(query, (path, path + "0", self._output)))
        return [row for row in rows if f"{row.path}/".startswith(path + "/")]

    def save(self, folder: ListedFolder) -> None:
        """Store a row, within a transaction."""
        row = folder.path, folder.url, int(folder.is_empty), folder.seen_in, self._output
        self._db.replace("folders", row)

    def forget(self, folder: ListedFolder) -> None:
        """Delete a row, within a transaction."""
        query = "DELETE FROM folders WHERE path = ? AND url = ? AND store = ?"
        self._db.execute(query, (folder.path, folder.url, self._output))
