"""`--keep-versions` and `--keep-versions-size`: reading them, applying them and summing up."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.units import parse_duration, parse_size, show_count, show_size
from sitecomb.config.options import shown_as
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import notes
from sitecomb.store.state import State
from sitecomb.store.version_files import Usage, VersionFiles

_LEAST_DEFAULT_SIZE = 1_000_000_000


@shown_as("TIME")
def period(value: object) -> str:
    """Read a duration, and keep it as it was written. A number from Python or TOML is seconds."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    is_number = isinstance(seconds, int | float) and not isinstance(seconds, bool)
    spelled = f"{seconds}s" if is_number else str(value).strip()
    # It could mean days or a count of versions, and as seconds it would delete them all.
    if parse_duration(spelled) and not spelled[-1].isalpha():
        raise ValueError(f"{spelled!r} has no unit; write {spelled}d for so many days")
    return spelled


@shown_as("SIZE")
def size(value: object) -> int:
    """Read a size, which may be 0."""
    return parse_size(str(value))


@dataclass(eq=False)
class Retention:
    """Keeps a mirror's earlier versions within the limits."""

    store: FileStore
    seconds: float
    most_bytes: int | None

    def make_room(self) -> None:
        """Delete versions if the disk is too full for the state."""
        self.store.publisher.history.files.make_room()

    def trim(self, state: State, now: float) -> None:
        """Delete the versions beyond the limits, and note what is left."""
        if not (files := self.store.publisher.history.files):
            return
        most = self.most_bytes
        if most is None:
            most = max(_LEAST_DEFAULT_SIZE, self.store.total_size() // 4)
        usage = files.trim(now - self.seconds if self.seconds else float("inf"), most)
        state.set(notes.VERSIONS_USAGE, [most, *usage])


def summary(state: State, home: Path) -> tuple[list[str], list[str]]:
    """Return the summary's notes on the versions, and its warnings."""
    most, *counts = state.get(notes.VERSIONS_USAGE) or [0] * (1 + len(Usage._fields))
    usage, lines, warnings = Usage(*counts), [], []
    if usage.versions:
        lines.append(f"Earlier versions: {usage.versions:,} kept, {show_size(usage.bytes)}")
    if usage.over_size:
        lines.append(
            f"{show_count(usage.over_size, 'earlier version')} had to go early, "
            f"to stay within {show_size(most)}; see --keep-versions-size"
        )
    if usage.for_room:
        count = show_count(usage.for_room, "earlier version")
        warnings.append(f"{count} had to go early, as the disk is full")
    if usage.foreign:
        lines.append(
            f"Replaced downloads of another program: {usage.foreign:,} kept, "
            f"{show_size(usage.foreign_bytes)}, until you delete them from "
            f"{VersionFiles(home / OWN_FOLDER).foreign}"
        )
    return lines, warnings
