"""`--dry-run`: says what `get` would fetch and delete."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecomb.common.model import Outcome, Reason, Row
from sitecomb.common.units import printable, show_count, show_size
from sitecomb.engine.output.base import Ending, OutputSummary, Writer
from sitecomb.engine.output.results import Results
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.outputs.mirror.storage import MirrorStorage
from sitecomb.store import notes
from sitecomb.store.files import raw_bytes
from sitecomb.store.frontier import Record


class PlannedFile(NamedTuple):
    """A file that `get` would fetch or delete."""

    action: str  # "fetch" or "delete"
    url: str
    size: int | None
    size_exact: bool
    path: str | None = None  # of a file to delete, under the output folder


def planned_files(results: Results) -> Iterator[PlannedFile]:
    """Yield what would be fetched, by URL, and then what would be deleted."""
    for result in results.by_url():
        if result.data:
            yield PlannedFile("fetch", result.url, *json.loads(result.data))
    for url, size, path in results.state.get(notes.WOULD_DELETE):
        yield PlannedFile("delete", url, size, True, raw_bytes.to_surrogates(path))


class DryRunStorage(MirrorStorage):
    """Reads the output folder, and keeps a row for each file in place of saving it."""

    def take_up(self, dead: Sequence[FileStorage], *, was_used_by_another: bool) -> list[str]:
        self.store.file_system.is_read_only = True
        if was_used_by_another:
            self.store.learn_from_manifest()
        return []

    def open(self) -> None:
        """Leave the staging folder alone, as nothing is staged."""

    def prepare(self, writes: object) -> None:
        """Make no room, as nothing is written."""

    def commit(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        document = outcome.document
        effect = next((each for each in outcome.effects if each.output == self._name), None)
        if not (document and effect):
            return
        is_saved = document.sha256 and self.holds(outcome.task, document.sha256)
        # An adopted file comes as a write. An equal `/a/` or `/a/index.html` is counted once.
        is_needless = is_saved or twin or not isinstance(effect, Row)
        facts = record.facts if document.facts.size is None else document.facts
        is_fetched = outcome.reason is Reason.RESULT and not is_needless
        self._state.add_result(
            record.id, Row(self._name, json.dumps(facts[:2]) if is_fetched else "")
        )

    def finish(self, ending: Ending) -> bool:
        if self.deletion and ending.is_crawled:
            files = self.deletion.choose(ending.observer)
            self._state.set(
                notes.WOULD_DELETE, [(file.url, file.size, file.path) for file in files]
            )
        return True


class DryRunWriter(Writer):
    """Prints a line for each of those files, when the crawl has ended."""

    def step(self, final: bool) -> None:
        if final:
            self.sink.write(map(_line, planned_files(self.results)))

    def summary(self) -> OutputSummary:
        counts, sizes = {"fetch": 0, "delete": 0}, {"fetch": 0, "delete": 0}
        for file in planned_files(self.results):
            counts[file.action] += 1
            sizes[file.action] += file.size or 0
        parts = (
            f"{show_count(counts[action], 'file')} to {action}, {show_size(sizes[action])}"
            for action in (("fetch", "delete") if self.output.delete else ("fetch",))
        )
        return OutputSummary(f"Dry run: {'; '.join(parts)}")


def _line(file: PlannedFile) -> str:
    size = "?" if file.size is None else f"{'' if file.size_exact else '~'}{file.size}"
    return f"{file.action}\t{size}\t{printable(file.path or file.url)}"
