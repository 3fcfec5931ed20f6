"""What a job and its outputs want of each URL. Pure, and shared with the parser processes.

The same question is asked three times with more to go on: before a URL is queued (`admit`), when
its headers arrive (`wanted`), and when its content is known (`conclude`).
"""

import json
from collections.abc import Sequence
from math import inf

from sitecomb import limits, media, urls
from sitecomb.config.job import Job
from sitecomb.engine import sitemaps
from sitecomb.engine.languages import LanguageRule
from sitecomb.engine.policy import session_ids
from sitecomb.media import FileType
from sitecomb.model import (
    NOT_UNPACKED,
    UNTRUSTED_NAME,
    Document,
    Extract,
    Head,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Row,
    Task,
)
from sitecomb.outputs.base import Output
from sitecomb.outputs.content import Content, Fetched, row_key
from sitecomb.read import containers, documents, headers
from sitecomb.read.listings import formats as listing_formats
from sitecomb.selection import Filter, Selection
from sitecomb.units import show_size

# Queues are served lowest rank first.
NO_REQUEST, REDIRECTED, ORDINARY = 0, 1, 2
# An index's sitemaps wait for all else, which keeps the queue short and a budget for pages.
_INDEXED = 1_000_000

_REFUSING_ROLES = {
    Role.EMBEDDED: Reason.EMBEDDED,
    Role.NOFOLLOW: Reason.NOFOLLOW,
    Role.STRAY: Reason.STRAY,
    Role.TRAPPED: Reason.TRAP,
}
_AMONG_OTHERS = {Reason.UNREADABLE: Reason.UNSEARCHED, Reason.TOO_LARGE: Reason.UNSEARCHED_LARGE}


class Plan:
    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self.job = job
        self.outputs = outputs
        self.opens_listed_pages = any(output.opens_listed_pages for output in outputs)
        self.takes_assets = any(output.takes_assets for output in outputs)
        # Then some outputs must be told which of the files fetched were only embedded.
        self.tells_assets_apart = self.takes_assets and not all(o.takes_assets for o in outputs)
        self.checks_links = any(output.checks_links for output in outputs)
        defaults = [output.most_bytes for output in outputs]
        self.most_bytes = job.max_bytes or (max(filter(None, defaults)) if all(defaults) else None)
        self._least_limit = min(filter(None, defaults), default=inf)
        self._seeks_text = any(output.takes_only_text for output in outputs)
        # A page need not have an extension, and only a request can tell.
        self.seeks_pages = not all(output.takes_files for output in outputs)
        self._reads_pages = any(output.extract for output in outputs)
        self._takes_files = any(output.takes_files for output in outputs)
        self._keeps_state = bool(job.state) or any(output.home for output in outputs)
        self._takers = OutputRouter(job, outputs)
        self._seeks_styled_files = self._takers.seek_styled_files and not job.seeds_only
        self.language_rule = LanguageRule(job) if job.language else None
        self.only_languages = job.language if job.drop_other_languages else None
        self._selection = Selection(job)
        self._depth_limit = job.depth_limit
        self.reads_sitemaps = sitemaps.are_read(job)

    def is_sitemap(self, url: str) -> bool:
        """Whether it is the frontier's name for a sitemap, or for a robots.txt that names them."""
        return self.reads_sitemaps and url.endswith(sitemaps.MARK)

    def identity(self, url: str) -> str:
        """The spelling under which this job's frontier knows the URL."""
        return urls.identity(url, self.job.keep_empty_query)

    def admit(self, task: Task) -> Reason | None:
        """Why the URL is not to be queued, if it is not."""
        url, role = task.url, task.role
        if self.is_sitemap(url):
            # A pattern for --follow describes pages, and would seldom think of their sitemap.
            refusal = self.refuses_request(url.removesuffix(sitemaps.MARK), Role.FORWARDED)
            return (refusal if task.depth else None) or sitemaps.refusal(task)
        if session_ids.is_probe(url):
            return None
        if role is Role.OUTSIDE:
            return Reason.SCOPE
        if role is not Role.SEED and (refusal := self.refuses_request(url, role)):
            return refusal
        if role < Role.CHECKED:
            return _REFUSING_ROLES[role]
        if self._is_too_deep(task) and not self.checks_links:
            return Reason.DEPTH
        if limits.is_too_long(url):
            return Reason.LONG_URL
        if self._takers.take_everything or self.checks_links or self._is_walked(task):
            return None
        takers = self._takers.of(task, _type_by_name(url))
        return takers if isinstance(takers, Reason) else None

    def is_only_checked(self, task: Task) -> bool:
        """Whether nothing is wanted of the URL but that it answers."""
        if not self.checks_links or self.is_sitemap(task.url):
            return False
        is_file = not self._takes_files and not self._may_be_page(task)
        return task.role is Role.CHECKED or is_file or self._is_too_deep(task)

    def needs_no_file(self, task: Task) -> bool:
        """Whether a success with no content, such as a 204, leaves nothing missing."""
        return not self._takes_files or self.is_only_checked(task)

    def refuses_request(self, url: str, role: Role) -> Reason | None:
        """Where a seed redirects is exempt from --follow, as the seed is, but not from --skip."""
        refusal = self._selection.refuses_request(url)
        return None if refusal is Reason.FOLLOW and role >= Role.FORWARDED else refusal

    def rank(self, task: Task) -> int:
        if self.is_sitemap(task.url):
            return _INDEXED if task.depth > 1 and not task.redirects else REDIRECTED
        if session_ids.is_probe(task.url):
            return REDIRECTED
        if self.need(task) is Need.NOTHING:
            return NO_REQUEST
        # A redirect's target may be signed for a short time only.
        return REDIRECTED if task.redirects else ORDINARY + self._selection.rank(task.url)

    def need(self, task: Task) -> Need:
        """What to request, going by the URL alone."""
        if self.is_sitemap(task.url):
            return Need.BODY
        if self.is_only_checked(task):
            return Need.HEADERS
        if is_untrusted(task):
            return Need.BODY
        takers = self.outputs
        if not (self._takers.take_everything or self._is_walked(task)):
            found = self._takers.of(task, _type_by_name(task.url))
            if isinstance(found, Reason):
                # Only a link check lets such a file into the queue.
                return Need.HEADERS
            takers = found
        if task.facts.size_exact and self.too_big(task.facts.size) and not self._is_vague(task):
            return Need.NOTHING
        need = _most_needed(takers, task)
        is_judged = self.language_rule and media.names_page(urls.name(task.url))
        if need is Need.BODY or is_judged or self.may_have_links(task):
            return Need.BODY
        return Need.HEADERS if self.checks_links else need

    def may_have_links(self, task: Task) -> bool:
        """Or, for a file outside the scope, may prove to be a page."""
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        name = urls.name(task.url)
        return task.role >= Role.FORWARDED or not media.names_file(name) or _is_stylesheet(name)

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        """The type of a response, or None when its first bytes are needed to tell."""
        if self.is_sitemap(task.url):
            return sitemaps.KIND
        name = urls.name(task.url)
        kind = media.identify(head.get("content-type"), headers.file_name(head) or name, start)
        if kind and self.is_parsed(task, media.HTML):
            return listing_formats.identify(kind, task, head, start)
        return kind

    def is_parsed(self, task: Task, kind: FileType) -> bool:
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        return kind.family == "page" or kind.extension == "css"

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        """Whether to read a response's body, or why not. None if its first bytes must tell."""
        if self.is_sitemap(task.url):
            is_vast = (size or 0) > limits.PAGE_BYTES
            return self.too_big(size) or (page_too_large() if is_vast else Need.BODY)
        if session_ids.is_probe(task.url):
            return session_ids.wanted(size)
        if self.is_only_checked(task):
            return Problem(Reason.CHECKED)
        if kind.family == media.CONTAINER:
            answers = [self.wanted(task, k, size, start) for k in media.possible_types(kind)]
            return containers.wanted(answers, start or b"")
        if kind.family == "page" and task.role is Role.FILE:
            return Problem(Reason.SCOPE)
        takers = self._takers.of(task, kind)
        if self._seeks_text and not isinstance(takers, Reason) and _must_show_text(takers, kind):
            if start is None:
                return None
            if start and not documents.may_hold_text(start):
                others = [output for output in takers if not output.takes_only_text]
                is_missed = any(o.names_archives for o in takers) and documents.is_archive(start)
                if is_missed and not others:
                    return Problem(Reason.UNREADABLE, NOT_UNPACKED)
                # Where only its bytes show an archive, `conclude` needs them to name it.
                if not is_missed or kind.family == "archive":
                    takers = others or Reason.NO_TEXT
        parsed = self.is_parsed(task, kind)
        is_walked = parsed and (kind.family == "page" or self._seeks_styled_files)
        if isinstance(takers, Reason) and not is_walked:
            return Problem(Reason.CHECKED if self.checks_links else takers)
        if problem := self.too_big(size):
            return problem
        need = Need.NOTHING
        if not isinstance(takers, Reason):
            need = _most_needed(self._within_limits(takers, size), task)
        if parsed and need is not Need.BODY and (size or 0) > limits.PAGE_BYTES:
            return page_too_large()
        is_judged = self.language_rule and kind.family == "page"
        return Need.BODY if parsed or is_judged else need

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        """With nothing fetched, the document is the stored one, or all that was needed."""
        if self.is_sitemap(task.url):
            return sitemaps.read(task, document)
        if session_ids.is_probe(task.url):
            return session_ids.read(task, document, fetched)
        size = document.facts.size or task.facts.size
        wanted = self.wanted(task, document.type, size, fetched.body.start if fetched else b"")
        if isinstance(wanted, Problem):
            return Outcome(task, *wanted)
        takers = self.takers(task, document)
        if isinstance(takers, Reason):
            return Outcome(task, takers, document=document)
        outcome = Outcome(task, Reason.RESULT, document=document)
        content = Content(task.url, document, fetched, self.only_languages)
        kept, declined = {}, 0
        for output in takers:
            too_big = self._is_over(output, size)
            effects = [too_big] if too_big else list(output.effects(content))
            for effect in effects:
                if not isinstance(effect, Problem):
                    outcome.effects.append(effect)
                elif effect.reason is Reason.NO_TEXT:
                    declined += 1
                else:
                    # The URL has not failed if another output has it whole.
                    softened = _AMONG_OTHERS if len(takers) > 1 else {}
                    outcome.reason = softened.get(effect.reason, effect.reason)
                    outcome.detail = effect.detail
            # An output that lacks something must be shown the body again, so as to say so again.
            lacks = any(isinstance(e, Problem) and e.reason is not Reason.NO_TEXT for e in effects)
            if output.keeps_rows and not lacks:
                key = row_key(output.cache_key, self.only_languages)
                kept[key] = next((e.data for e in effects if isinstance(e, Row)), "")
        if declined == len(takers):
            outcome.reason = Reason.NO_TEXT
        if kept and fetched and self._keeps_state and outcome.reason is not Reason.NO_TEXT:
            outcome.document = document._replace(rows=json.dumps(kept))
        return outcome

    def takers(self, task: Task, document: Document) -> Sequence[Output] | Reason:
        """The outputs of which this is a result, or why it is of none."""
        if self.is_sitemap(task.url):
            return Reason.SITEMAP
        takers = self._takers.of(task, document.type)
        if document.is_listing:
            interested = () if isinstance(takers, Reason) else takers
            return [output for output in interested if output.takes_listings] or Reason.LISTING
        if self.language_rule and not self.language_rule.admits(task.role, document):
            return takers if isinstance(takers, Reason) else Reason.LANGUAGE
        return takers

    def extract(self, task: Task, document: Document) -> Extract:
        if not self._reads_pages or document.type.family != "page" or document.is_listing:
            return Extract.NOTHING
        takers = self.takers(task, document)
        return Extract.NOTHING if isinstance(takers, Reason) else max(o.extract for o in takers)

    def too_big(self, size: int | None) -> Problem | None:
        if size is None or not self.most_bytes or size <= self.most_bytes:
            return None
        if not self.job.max_bytes:
            return _over(self.most_bytes, size)
        return Problem(Reason.MAX_BYTES, f"over {show_size(self.job.max_bytes)}")

    def _is_over(self, output: Output, size: int | None) -> Problem | None:
        return (
            _over(output.most_bytes, size) if output.most_bytes and not self.job.max_bytes else None
        )

    def _within_limits(self, takers: Sequence[Output], size: int | None) -> Sequence[Output]:
        if (size or 0) <= self._least_limit:
            return takers
        return [output for output in takers if not self._is_over(output, size)]

    def _is_vague(self, task: Task) -> bool:
        """Whether a file that is too large to search might hold no text anyway."""
        kind = media.by_name(urls.name(task.url))
        return not self.job.max_bytes and _must_show_text(self.outputs, kind)

    def _is_too_deep(self, task: Task) -> bool:
        limit = self._depth_limit
        return limit is not None and min(task.depth, task.depth_away) > limit

    def _may_be_page(self, task: Task) -> bool:
        if self.job.seeds_only or task.role < Role.ASSET:
            return False
        is_named_so = not media.names_file(urls.name(task.url))
        return task.role >= Role.FORWARDED or is_named_so or is_untrusted(task)

    def _is_walked(self, task: Task) -> bool:
        """Whether it is read for its links, even if the filters refuse it as a result."""
        if self._may_be_page(task):
            return True
        is_style = self._seeks_styled_files and _is_stylesheet(urls.name(task.url))
        return is_style and task.role >= Role.ASSET


def is_untrusted(task: Task) -> bool:
    """Whether the URL is to be requested as a page might be, whatever its name says."""
    return bool(task.as_linked and task.as_linked.endswith(UNTRUSTED_NAME))


def is_same_address(task: Task, url: str) -> bool:
    """Whether the URL is the task's own, but for what may be a session id."""
    return urls.without_tokens(url) == urls.without_tokens(task.spelling)


def known_as(task: Task, url: str) -> str:
    """Return the name under which the archive knows a URL that was requested for the task."""
    return task.url.removesuffix("?") if is_same_address(task, url) else urls.identity(url)


def page_too_large() -> Problem:
    limit = show_size(limits.PAGE_BYTES)
    return Problem(Reason.TOO_LARGE, f"links are not read from a page over {limit}")


def _most_needed(takers: Sequence[Output], task: Task) -> Need:
    if len(takers) == 1:
        return takers[0].need(task)
    return max((output.need(task) for output in takers), default=Need.NOTHING)


def _over(most: int | None, size: int | None) -> Problem | None:
    """Past a limit that the user did not set."""
    if most is None or size is None or size <= most:
        return None
    return Problem(Reason.TOO_LARGE, f"over {show_size(most)}; see --max-bytes")


def _must_show_text(takers: Sequence[Output], kind: FileType) -> bool:
    """Whether it is wanted for its text, and its type does not promise any."""
    return not media.promises_text(kind) and any(o.takes_only_text for o in takers)


def _type_by_name(url: str) -> FileType | None:
    name = urls.name(url)
    return media.by_name(name) if media.names_type(name) else None


def _is_stylesheet(name: str) -> bool:
    return media.extension(name) == "css"


class OutputRouter:
    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self._filter = Filter(job)
        self._outputs = outputs
        self._narrowed = [Filter(output.filters) for output in outputs]
        self._any_takes_assets = any(output.takes_assets for output in outputs)
        self.seek_styled_files = self._any_takes_assets and any(
            each.names_styled_files for each in (self._filter, *self._narrowed)
        )
        # The common case, in which no question need be asked.
        self.take_everything = not (
            self._filter or any(self._narrowed) or any(output.is_choosy for output in outputs)
        )

    def of(self, task: Task, kind: FileType | None) -> Sequence[Output] | Reason:
        """With no `kind`, it is a file of unknown type, and those that might take it."""
        if self.take_everything:
            return self._outputs
        if refusal := self._filter.refuses(task.url, kind):
            return refusal
        refusals = [
            narrowed.refuses(task.url, kind) or self._is_of_no_use(output, task, kind)
            for output, narrowed in zip(self._outputs, self._narrowed, strict=True)
        ]
        takers = [output for output, why in zip(self._outputs, refusals, strict=True) if not why]
        # A filter of the user's explains more than an output's own taste does.
        return takers or min(filter(None, refusals), key=list(Reason).index)

    def _is_of_no_use(self, output: Output, task: Task, kind: FileType | None) -> Reason | None:
        kind = kind or media.UNKNOWN
        # Alone, such an output is never shown what pages embed. Here another may have fetched it.
        is_embedded = task.role is Role.ASSET and kind.family not in ("page", "document")
        if is_embedded and self._any_takes_assets and not output.takes_assets:
            return Reason.EMBEDDED
        return output.refuses(kind, urls.name(task.url))
