"""The storage of downloads that are checked against their publisher's checksums.

The check is the audit at the end of a pass, so it does not matter whether a file or its checksum
arrives first. Until then, a download that would replace a copy which passed its check is held
back. The new copy waits, and not the old one, so a kill at any moment leaves the good one in place.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Generator
from functools import cached_property
from pathlib import Path

from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import Outcome, Place, Reason, SavedFile, Task
from sitecomb.engine.output.base import Auditor, Ending
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.outputs.mirror.checksums.comparison import Comparison, Mismatch, batches, digest_of
from sitecomb.outputs.mirror.checksums.table import ChecksumTable, Entry, Status
from sitecomb.store import disk, notes
from sitecomb.store.frontier import Record

_HELD_FOLDER = "sitecomb-unchecked"


class CheckedStorage(FileStorage):
    """Saves files, and has one that does not match its checksum fetched again and then failed."""

    def holds(self, task: Task, sha256: str | None) -> bool:
        """Deny having a file that is to be fetched again, which makes the request unconditional."""
        may_be_listed = self._has_checked_files or self._state.is_shared
        again = may_be_listed and self._table.get(task.url).fetched_again_in
        return not (again and again == self._state.get(notes.PASS)) and super().holds(task, sha256)

    def needs_audit(self) -> bool:
        table = self._table
        return bool(table.held() or table.bad() or table.checksum_files())

    def audit(self, auditor: Auditor) -> Generator[None, None, int]:
        table, number = self._table, self._state.get(notes.PASS)
        comparison = Comparison(table, self._locate, auditor.transaction)
        yield from comparison.run()
        mismatches, again = comparison.mismatches, set[str]()
        for some in batches(sorted({*comparison.new, *mismatches, *table.held(), *table.bad()})):
            entries = table.entries(some)
            for url, entry in entries.items():
                if url not in mismatches and (yield from self._has_lost_download(entry)):
                    mismatches[url] = Mismatch(url, "the download was lost before its check")
            with auditor.transaction():
                for url in some:
                    known, mismatch = entries.get(url), mismatches.get(url)
                    status = known.status if known else table.get(url)
                    if known and known.is_result and not (mismatch and self._held(known)):
                        status.judged = known.fetched
                        status.is_good = int(not mismatch) if url in comparison.checked else None
                    if mismatch and status.fetched_again_in != number:
                        again |= {url, mismatch.source}
                    else:
                        self._conclude(auditor, status, known, mismatch)
                    table.save(status)
                self.end_batch()
            yield
        self._fetch_again(auditor, again, number)
        return len(comparison.checked)

    def finish(self, ending: Ending) -> bool:
        if ending.is_crawled and (left_out := self._table.filtered_out()):
            more = f" and {len(left_out) - 1:,} more" * (len(left_out) > 1)
            ending.observer.note(
                f"files were not checked against {left_out[0][:200]}{more}, which a filter "
                "leaves out; let checksum files through to have them checked"
            )
        return super().finish(ending)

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
        os.makedirs(os.path.dirname(path := self._held_path(file.url)), exist_ok=True)
        shutil.move(self._seal(staged), path)
        status.held = json.dumps([file, place])
        self._table.save(status)

    def _would_replace_a_good_copy(self, status: Status, file: SavedFile) -> bool:
        store = self.store
        old = status.is_good and status.judged != file.sha256 and store.saved(file.url)
        return bool(old and store.conversions.fetched(old) == status.judged and store.is_there(old))

    def _held_path(self, url: str) -> str:
        name = hashlib.sha256(url.encode()).hexdigest()[:32]
        return str(self._home / OWN_FOLDER / _HELD_FOLDER / name)

    def _held(self, entry: Entry) -> tuple[SavedFile, Place] | None:
        """Return the download that waits, unless a later one has been saved since."""
        if entry.status.held:
            facts, place = json.loads(entry.status.held)
            saved = self.store.conversions.fetched(entry.file)
            if (file := SavedFile(*facts)).sha256 == entry.fetched != saved:
                return file, Place(*place)
        return None

    def _locate(self, entry: Entry) -> str | None:
        if entry.file.sha256 == entry.fetched:
            return self.store.folder.on_disk(entry.file.path)
        return self._held_path(entry.file.url) if self._held(entry) else None

    def _has_lost_download(self, entry: Entry) -> Generator[None, None, bool]:
        """Whether a held file is missing or spoiled. It is not synced, so a power cut can do it."""
        if not (entry.is_result and (held := self._held(entry))):
            return False
        return not (yield from digest_of(self._locate(entry), "sha256", held[0].sha256))

    def _conclude(
        self, auditor: Auditor, status: Status, entry: Entry | None, mismatch: Mismatch | None
    ) -> None:
        """Fail a URL that has had its second try, or else save its download if that was held."""
        held = self._held(entry) if entry and entry.is_result else None
        if (mismatch or held) and (record := self._state.frontier.find(status.url)):
            outcome = Outcome(record.task(), record.reason or Reason.RESULT)
            if mismatch:
                outcome.reason = Reason.MISMATCH
                outcome.detail = mismatch.detail + ("; the earlier copy is kept" if held else "")
            elif held:
                disk.replace(self._held_path(status.url), staged := self.staging.new_path())
                super()._place(record, outcome, *held, staged)
            auditor.revise(record, outcome)
        if status.held:
            Path(self._held_path(status.url)).unlink(missing_ok=True)
            status.held = None

    def _fetch_again(self, auditor: Auditor, wanted: set[str], number: int) -> None:
        """Queue these URLs in one transaction, so that a file never goes without its checksum."""
        if wanted:
            self._has_checked_files = True
            with auditor.transaction():
                for record in list(self._state.frontier.find_all(sorted(wanted))):
                    status = self._table.get(record.url)
                    status.fetched_again_in = number
                    self._table.save(status)
                    auditor.queue_again(record)
