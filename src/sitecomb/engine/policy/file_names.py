"""Finds the pages that are named like files, such as `/wiki/Node.js`.

Only a request can tell, and one for every linked file would be most of a crawl. But a folder is
served by one program, so the first link with each extension in it is requested as a sample, and
its answer stands for the others.
"""

from sitecomb.common import media, urls
from sitecomb.common.model import Facts, Need, Outcome, Reason, Role, Verdict
from sitecomb.engine.policy.pages import BY_NAME_ALONE
from sitecomb.engine.policy.plan import Plan
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# What is known of a group, beside the number of its samples that told nothing.
_FILES, _ASK_ALL = "files", "ask all"
_MOST_FAILED_SAMPLES = 8
# A URL that was judged by its name alone ends with one of these.
_BY_NAME = (
    *(Reason.RESULT, Reason.NOT_A_PAGE, Reason.NO_TEXT, Reason.TYPE, Reason.REJECT_TYPE),
    *(Reason.ACCEPT, Reason.REJECT, Reason.NEWER_THAN, Reason.OLDER_THAN, Reason.MIN_BYTES),
)
# After these, the URL has been requested, or cannot be.
_ASKED = (Reason.REDIRECT, Reason.ROBOTS, Reason.EXTERNAL, Reason.PRIVATE, Reason.MAX_BYTES)


class FileNames:
    """Samples the links that are named like files, and learns which folders hold pages."""

    def __init__(self, plan: Plan, state: State) -> None:
        self._pages = plan.pages
        self._state = state
        self._hold_files: set[str] = set()

    def doubt(self, record: Record) -> bool:
        """Mark the target of an ordinary link if it needs a request, and return whether it does."""
        if not media.names_file(urls.name(record.url)) or record.kind:
            return False
        group = _group(record.url)
        if group in self._hold_files or not self._is_judged_by_name(record):
            return False
        known = self._state.get(notes.FILE_NAME_SAMPLES.of(group))
        if known == _FILES:
            self._hold_files.add(group)
        elif known is None:
            self._state.set(notes.FILE_NAME_SAMPLES.of(group), {"failed": 0})
        # A policy with a least need requests it in any case.
        if known in (None, _ASK_ALL) or self._pages.least_need:
            record.is_untrusted = True
        return record.is_untrusted

    def learn(self, outcome: Outcome) -> list[Record]:
        """Take in a sample's answer, and return the URLs that now need a request, marked."""
        if not outcome.task.is_untrusted:
            return []
        url = outcome.task.url
        known = self._state.get(notes.FILE_NAME_SAMPLES.of(group := _group(url)))
        is_page = _is_page(outcome)
        if known == _ASK_ALL or (known == _FILES and not is_page):
            return []
        if is_page is False:
            self._state.set(notes.FILE_NAME_SAMPLES.of(group), _FILES)
            return []
        others = [
            record
            for record in self._state.frontier.in_folder(urls.folder(url))
            if _group(record.url) == group and self._is_judged_by_name(record)
        ]
        if is_page or not isinstance(known, dict) or known["failed"] >= _MOST_FAILED_SAMPLES:
            self._state.set(notes.FILE_NAME_SAMPLES.of(group), _ASK_ALL)
        else:
            # With no other to ask yet, the next link to be found is the sample.
            others = others[:1]
            self._state.set(
                notes.FILE_NAME_SAMPLES.of(group),
                {"failed": known["failed"] + 1} if others else None,
            )
        for record in others:
            record.is_untrusted = True
        return others

    def _is_judged_by_name(self, record: Record) -> bool:
        """Whether its name is all that keeps it from being read."""
        if record.role not in (Role.PAGE, Role.FILE) or record.facts != Facts():
            return False
        if record.is_untrusted or record.has_links or record.reason in _ASKED:
            return False
        if record.verdict is Verdict.FAILED:
            return False
        task = record.task()
        if self._pages.admit(task) is None and self._pages.need(task) is Need.BODY:
            return False
        return self._pages.admit(task._replace(is_untrusted=True)) is None


def _is_page(outcome: Outcome) -> bool | None:
    """Whether the answer was a page, or None if it tells nothing."""
    if outcome.detail == BY_NAME_ALONE:
        return None
    if outcome.document:
        return outcome.document.type.family == "page"
    if outcome.reason is Reason.REDIRECT:
        has_moved = urls.folder(outcome.detail) != urls.folder(outcome.task.url)
        return False if has_moved and media.names_file(urls.name(outcome.detail)) else None
    if outcome.reason is Reason.SCOPE:
        return True
    is_file = outcome.reason in (*_BY_NAME, Reason.CHECKED, Reason.MAX_BYTES, Reason.EXTERNAL)
    return False if is_file else None


def _group(url: str) -> str:
    """Name the URLs that one sample speaks for. A wiki's `File:` is a folder of a kind."""
    name = urls.name(url)
    prefix = name[: name.find(":") + 1] if name.partition(":")[0].isalpha() else ""
    return f"{urls.digest(urls.folder(url) + prefix)} {media.extension(name)}"
