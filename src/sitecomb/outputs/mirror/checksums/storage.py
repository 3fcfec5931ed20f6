"""The storage of downloads that are checked against their publisher's checksums.

The check is the audit at the end of a pass, so it does not matter whether a file or its checksum
arrives first. Until then, a download that would replace a copy which passed its check is held
back. The new copy waits, and not the old one, so a kill at any moment leaves the good one in place.
"""

import hashlib
import json
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from sitecomb.common.model import Outcome, Place, Reason, SavedFile, Task
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.outputs.mirror.checksums import filtered
from sitecomb.outputs.mirror.checksums.comparison import (
    ChecksumComparison,
    Mismatch,
    batches,
    digests_of,
)
from sitecomb.outputs.mirror.checksums.table import CheckedFile, ChecksumStatus, ChecksumTable
from sitecomb.store import notes
from sitecomb.store.frontier import Record

if TYPE_CHECKING:
    from sitecomb.engine.end_of_pass import StepContext

_READ = (Reason.CHECKSUMS, Reason.NO_TEXT)


class CheckedStorage(FileStorage):
    """Saves files, and has one that does not match its checksum fetched again and then failed."""

    def holds(self, task: Task, sha256: str | None) -> bool:
        """Deny having a file that is to be fetched again, which makes the request unconditional."""
        may_be_listed = self._has_checked_files or self._state.is_shared
        again = may_be_listed and self._table.get(task.url).fetched_again_in
        return not (again and again == self._state.get(notes.PASS)) and super().holds(task, sha256)

    def needs_audit(self) -> bool:
        """Whether it has files to check before the pass can end."""
        table = self._table
        return bool(table.held() or table.bad() or table.checksum_files() or table.filtered_out())

    def audit(self, context: "StepContext") -> Generator[None, None, tuple[int, bool]]:
        """Check the files, yielding often. Return how many, and whether any is queued again."""
        table, number = self._table, self._state.get(notes.PASS)
        comparison = ChecksumComparison(self._state, table, self._locate, context.transaction)
        yield from comparison.run()
        mismatches, again = comparison.mismatches, set[str]()
        for some in batches(sorted({*comparison.new, *mismatches, *table.held(), *table.bad()})):
            entries = table.entries(some)
            for url, entry in entries.items():
                if url not in mismatches and (yield from self._has_lost_download(entry)):
                    mismatches[url] = Mismatch(url, "the download was lost before its check")
            with context.transaction():
                for url in some:
                    known, mismatch = entries.get(url), mismatches.get(url)
                    status = known.status if known else table.get(url)
                    if known and known.is_result and not (mismatch and self._held(known)):
                        status.judged = known.fetched
                        status.is_good = int(not mismatch) if url in comparison.checked else None
                    if mismatch and status.fetched_again_in != number:
                        again |= {url, mismatch.source}
                    else:
                        self._conclude(context, status, known, mismatch)
                    table.save(status)
                self.end_batch()
            yield
        return len(comparison.checked), self._fetch_again(context, again, number)

    def read_filtered(self, context: "StepContext") -> Iterator[None]:
        """Have the checksum files that a filter has left out fetched, and name any that are not."""
        tasks = list(map(filtered.task_for, self._table.filtered_out()))
        for some in batches(tasks):
            with context.transaction():
                context.current_pass.discovery.accept(some)
            yield
        records = self._state.frontier.find_all([task.url for task in tasks])
        if unread := [each.as_linked or "" for each in records if each.reason not in _READ]:
            more = f" and {len(unread) - 1:,} more" * (len(unread) > 1)
            context.stats.observer.note(f"could not read the checksums in {unread[0][:200]}{more}")

    def mismatched(self) -> set[str]:
        return self._table.bad_paths()

    @cached_property
    def _table(self) -> ChecksumTable:
        return ChecksumTable(self._state.db, self._name, self.store.layout.name)

    @cached_property
    def _has_checked_files(self) -> bool:
        return bool(self._table)

    def _place(
        self, record: Record, outcome: Outcome, file: SavedFile, place: Place, staged: str
    ) -> None:
        status = self._table.get(file.url) if self._has_checked_files else None
        is_as_sent = outcome.document and outcome.document.sha256 == file.sha256
        if not (status and is_as_sent and self._would_replace_a_good_copy(status, file)):
            super()._place(record, outcome, file, place, staged)
            return
        self.staging.holding.put(_name_of(file.url), self._seal(staged))
        status.held = json.dumps([file, place])
        self._table.save(status)

    def _would_replace_a_good_copy(self, status: ChecksumStatus, file: SavedFile) -> bool:
        store = self.store
        old = status.is_good and status.judged != file.sha256 and store.saved(file.url)
        return bool(old and store.conversions.fetched(old) == status.judged and store.is_there(old))

    def _held(self, entry: CheckedFile) -> tuple[SavedFile, Place] | None:
        """Return the download that waits, unless a later one has been saved since."""
        if entry.status.held:
            facts, place = json.loads(entry.status.held)
            saved = self.store.conversions.fetched(entry.file)
            if (file := SavedFile(*facts)).sha256 == entry.fetched != saved:
                return file, Place(*place)
        return None

    def _locate(self, entry: CheckedFile) -> str | None:
        if entry.file.sha256 == entry.fetched:
            return self.store.folder.on_disk(entry.file.path)
        return self.staging.holding.path(_name_of(entry.file.url)) if self._held(entry) else None

    def _has_lost_download(self, entry: CheckedFile) -> Generator[None, None, bool]:
        """Whether a held file is missing or spoiled. It is not synced, so a power cut can do it."""
        if not (entry.is_result and (held := self._held(entry))):
            return False
        return not (yield from digests_of(self._locate(entry), (), held[0].sha256))

    def _conclude(
        self,
        context: "StepContext",
        status: ChecksumStatus,
        entry: CheckedFile | None,
        mismatch: Mismatch | None,
    ) -> None:
        """Fail a URL that has had its second try, or else save its download if that was held."""
        held = self._held(entry) if entry and entry.is_result else None
        if (mismatch or held) and (record := self._state.frontier.find(status.url)):
            outcome = Outcome(record.task(), record.reason or Reason.RESULT)
            if mismatch:
                outcome.reason = Reason.MISMATCH
                outcome.detail = mismatch.detail + ("; the earlier copy is kept" if held else "")
            elif held:
                self.staging.holding.release(
                    _name_of(status.url), staged := self.staging.new_path()
                )
                super()._place(record, outcome, *held, staged)
            if outcome.remark:
                context.stats.observer.note(outcome.remark)
            if outcome.reason is not record.reason:
                context.revise(record, outcome.reason, outcome.detail)
        if status.held:
            self.staging.holding.discard(_name_of(status.url))
            status.held = None

    def _fetch_again(self, context: "StepContext", wanted: set[str], number: int) -> bool:
        """Queue these URLs in one transaction, so that a file never goes without its checksum.

        Return whether the pass has any of them.
        """
        with context.transaction():
            records = list(self._state.frontier.find_all(sorted(wanted)))
            for record in records:
                self._has_checked_files = True
                status = self._table.get(record.url)
                status.fetched_again_in = number
                self._table.save(status)
                if record.kind and (read := self._state.document(record.url)):
                    # No file stands for it, so only this makes its request unconditional.
                    self._state.remember(record.url, read._replace(etag=None, last_modified=None))
                context.queue_again(record)
        return bool(records)


def _name_of(url: str) -> str:
    """Return the name of the URL's download in the holding area."""
    return hashlib.sha256(url.encode()).hexdigest()[:32]
