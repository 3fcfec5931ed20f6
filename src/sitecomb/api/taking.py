"""What the outputs that hand a `Page` to the user's code have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sitecomb.api.code import CodeError
from sitecomb.api.page import Page, page_of
from sitecomb.api.readers import Readers, Reading
from sitecomb.common import limits, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Effect, Extract, Problem, Reason, Row
from sitecomb.config.job import Filters, Job
from sitecomb.engine.output.base import LocalInput
from sitecomb.engine.output.content import Content
from sitecomb.outputs.documents import gaps_in, holds_no_text

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature


@dataclass(frozen=True, kw_only=True)
class PageTaker(Reading):
    """It takes what `grep` would search, unless the user has named the types."""

    local_input = LocalInput.FILES
    keeps_rows = True
    extract = Extract.TEXT
    most_bytes = limits.SEARCHED_BYTES

    takes_listings: bool = True
    takes_assets: bool = False
    takes_only_text: bool

    @staticmethod
    def settings(job: Job, filters: Filters, readers: Readers) -> dict[str, Any]:
        has_types = bool(job.type or filters.type)
        return {
            "filters": filters,
            "readers": readers,
            # A listing is in no language.
            "takes_listings": not job.language,
            "takes_assets": has_types,
            "takes_only_text": not (has_types or readers),
        }

    def features(self) -> Sequence["Feature"]:
        from sitecomb.api.parents import Parents

        return [Parents()]

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        is_wanted = self.takes_assets or self.reader_for(kind, name)
        return Reason.NO_TEXT if not is_wanted and holds_no_text(kind, name) else None

    def effects(self, content: Content) -> Iterable[Effect]:
        if content.capture is None:
            yield from self.kept_rows(content)
            return
        is_page = content.document.type.family == "page"
        own = self.own_text(content)
        kind = content.document.type
        is_archive = kind.family == "archive" and holds_no_text(kind, urls.name(content.url))
        text = own or (None if is_page or is_archive else content.text())
        if not (text or is_page or self.takes_assets):
            yield Problem(Reason.NO_TEXT)
            return
        try:
            yield Row(self.name, self.row(page_of(content, text, is_own=bool(own))))
        except CodeError as error:
            yield Problem(Reason.UNREADABLE, str(error))
            return
        if text:
            yield from gaps_in(text)

    @abstractmethod
    def row(self, page: Page) -> str: ...
