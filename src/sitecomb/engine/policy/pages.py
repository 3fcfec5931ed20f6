"""Says what a job wants of each page and file. It is pure, and the parsers share it.

The same question is asked three times with more to go on: before a URL is queued (`admit`), when
its headers arrive (`wanted`), and when its content is known (`conclude`).
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from math import inf

from sitecomb import documents
from sitecomb.common import limits, media, schemes, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    NOT_UNPACKED,
    Document,
    Extract,
    Facts,
    Head,
    Hop,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Row,
    Task,
    Verdict,
)
from sitecomb.common.units import show_size
from sitecomb.config.job import Job
from sitecomb.documents import containers
from sitecomb.engine.output.base import Output
from sitecomb.engine.output.content import Content, row_key
from sitecomb.engine.policy import guesses
from sitecomb.engine.policy.extensions import ContentRule
from sitecomb.engine.policy.routing import OutputRouter
from sitecomb.engine.policy.tasks import NO_REQUEST, ORDINARY, REDIRECTED, TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.listings import formats as listing_formats
from sitecomb.net import headers
from sitecomb.rules.scope import Scope
from sitecomb.rules.selection import Bounds, Selection
from sitecomb.store.frontier import Frontier, Record

BY_NAME_ALONE = "by its name, as the server would not give it"
_REFUSING_ROLES = {
    Role.EMBEDDED: Reason.EMBEDDED,
    Role.NOFOLLOW: Reason.NOFOLLOW,
    Role.STRAY: Reason.STRAY,
    Role.TRAPPED: Reason.TRAP,
}
_NAME_ASSETS = frozenset((*media.SCRIPTS, *media.PLAYLISTS))
_AMONG_OTHERS = {Reason.UNREADABLE: Reason.UNSEARCHED, Reason.TOO_LARGE: Reason.UNSEARCHED_LARGE}


class PagePolicy(TaskPolicy):
    """Says what is wanted of pages and files, by the filters, the outputs and the size limits."""

    asks_as_a_browser = True
    least_need = Need.NOTHING  # of a URL that is admitted
    trusts_head = True  # whether a HEAD request may stand for a GET

    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self.job, self.outputs, self.rule = job, outputs, ContentRule()
        self.takes_assets = any(output.takes_assets for output in outputs)
        # Only then is an SVG file read: a list would need a request for each icon.
        self._saves_assets = any(
            o.takes_assets and (o.saves_files or o.records_responses) for o in outputs
        )
        self.takes_files = any(output.takes_files for output in outputs)
        # Then some outputs must be told which of the files fetched were only embedded.
        all_take_scripts = all(output.takes_embedded(media.by_name(".js")) for output in outputs)
        self.tells_assets_apart = self.takes_assets and not all_take_scripts
        defaults = [output.most_bytes for output in outputs]
        self.most_bytes = job.max_bytes or (max(filter(None, defaults)) if all(defaults) else None)
        self._least_limit = min(filter(None, defaults), default=inf)
        self._seeks_text = any(output.takes_only_text for output in outputs)
        self._reads_pages = any(output.extract for output in outputs)
        self.keeps_state = bool(job.state) or any(output.home for output in outputs)
        self._router, self._selection = OutputRouter(job, outputs), Selection(job)
        self._seeks_styled_files = self._router.seeks_styled_files and not job.seeds_only
        self._depth_limit, self.bounds = job.depth_limit, Bounds(job) or None
        self._seed_hosts = set(map(urls.host, () if job.seeds_only else job.seeds))

    def admit(self, task: Task) -> Reason | None:
        if refusal := self.bars(task):
            return refusal
        if self.is_too_deep(task):
            return Reason.DEPTH
        if (self._router.takes_everything and not self.bounds) or self._is_walked(task):
            return None
        takers = self._router.of(task, _type_by_name(task.url))
        return takers if isinstance(takers, Reason) else self._out_of_bounds(task, Facts())

    def bars(self, task: Task) -> Reason | None:
        """Say why the URL may not be requested at all, if it may not."""
        is_ftp = task.url.startswith(schemes.FTP)
        # What was saved from such a server is read from the disk.
        is_requested = is_ftp and not (self.job.paths and task.role is Role.LISTED)
        if is_requested and urls.origin(task.url) not in self.job.file_servers:
            return Reason.FOREIGN_FTP
        if task.role is Role.OUTSIDE:
            return Reason.SCOPE
        if task.role is not Role.SEED and (refusal := self.refuses_request(task.url, task.role)):
            return refusal
        if task.role < Role.STATUS_ONLY:
            return _REFUSING_ROLES[task.role]
        return Reason.LONG_URL if limits.is_too_long(task.url) else None

    def refuses_request(self, url: str, role: Role) -> Reason | None:
        """Apply --skip and --follow. Where a seed redirects is exempt from the second."""
        refusal = self._selection.refuses_request(url)
        return None if refusal is Reason.FOLLOW and role >= Role.FORWARDED else refusal

    def rank(self, task: Task) -> int:
        if self.need(task) is Need.NOTHING:
            return NO_REQUEST
        # A redirect's target may be signed for a short time only.
        return REDIRECTED if task.redirects else ORDINARY + self._selection.rank(task.url)

    def need(self, task: Task) -> Need:
        if task.is_untrusted:
            return Need.BODY
        takers = self.outputs
        if not (self._router.takes_everything or self._is_walked(task)):
            found = self._router.of(task, _type_by_name(task.url))
            if isinstance(found, Reason):
                return Need.HEADERS
            takers = found
        if task.facts.size_exact and self.too_big(task.facts.size) and not self._is_vague(task):
            return Need.NOTHING
        if (need := _most_needed(takers, task)) is Need.BODY or self._may_have_links(task):
            return Need.BODY
        is_judged = self.rule.reads_pages and media.names_page(urls.name(task.url))
        if self.bounds and not self.bounds.can_decide(task.facts):
            need = Need.HEADERS
        return Need.BODY if is_judged else max(need, self.least_need)

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        name = urls.name(task.url)
        kind = media.identify(head.get("content-type"), headers.file_name(head) or name, start)
        if kind and self.is_parsed(task, media.HTML):
            return listing_formats.identify(kind, task, head, start)
        return kind

    def is_parsed(self, task: Task, kind: FileType) -> bool:
        """Whether such a response is read for its links."""
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        return kind.family == "page" or kind.extension == "css" or self._names_assets(kind)

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        if kind.family == media.CONTAINER:
            answers = [self.wanted(task, k, size, start) for k in media.possible_types(kind)]
            return containers.wanted(answers, start or b"")
        if kind.family == "page" and task.role is Role.FILE:
            return Problem(Reason.SCOPE)
        if kind.family == "page" and task.role is Role.ASSET and task.is_guess:
            return Problem(Reason.WRONG_GUESS, "a page came in its place")
        takers = self._router.of(task, kind)
        if self._seeks_text and not isinstance(takers, Reason) and _must_show_text(takers, kind):
            if start is None:
                return None
            if start and not documents.may_hold_text(start):
                others = [output for output in takers if output.takes_binary(kind, start)]
                is_closed = documents.is_closed_archive(start)
                is_missed = is_closed and any(o.names_archives for o in takers)
                if is_missed and not others:
                    return Problem(Reason.UNREADABLE, NOT_UNPACKED)
                # Where only its bytes show an archive, `conclude` needs them to name it.
                if not is_missed or kind.family == "archive":
                    takers = others or Reason.NO_TEXT
        parsed = self.is_parsed(task, kind)
        is_walked = parsed and (kind.family == "page" or self._seeks_styled_files)
        if isinstance(takers, Reason) and not is_walked:
            return self.unwanted(takers)
        if problem := self.too_big(size):
            return problem
        need = Need.NOTHING
        if not isinstance(takers, Reason):
            need = _most_needed(self._within_limits(takers, size), task)
        if parsed and need is not Need.BODY and (size or 0) > limits.PAGE_BYTES:
            return page_too_large()
        return Need.BODY if parsed or (self.rule.reads_pages and kind.family == "page") else need

    def refuses_body(self, task: Task, kind: FileType, facts: Callable[[], Facts]) -> Reason | None:
        if not self.bounds or self.is_parsed(task, kind):
            return None
        return self._out_of_bounds(task, facts())

    def unwanted(self, reason: Reason) -> Problem:
        """Return the verdict on an answer that no output takes for that reason."""
        return Problem(reason)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        size = document.facts.size or task.facts.size
        wanted = self.wanted(task, document.type, size, fetched.body.start if fetched else b"")
        if isinstance(wanted, Problem):
            return Outcome(task, *wanted)
        takers = self.takers(task, document)
        if isinstance(takers, Reason):
            return Outcome(task, takers, document=document)
        outcome = Outcome(task, Reason.RESULT, "", document)
        languages = self.job.only_languages
        hide = self.job.logins.secrets.hide
        content = Content(task, document, fetched, languages, hide, job_languages=self.job.language)
        kept, declined = {}, 0
        for output in takers:
            too_big, lacks, row = self._is_over(output, size), False, ""
            for effect in [too_big] if too_big else output.effects(content):
                if not isinstance(effect, Problem):
                    outcome.effects.append(effect)
                    row = effect.data if isinstance(effect, Row) else row
                elif effect.reason is Reason.NO_TEXT:
                    declined += 1
                else:
                    # The URL has not failed if another output has it whole.
                    softened = _AMONG_OTHERS if len(takers) > 1 else {}
                    outcome.reason = softened.get(effect.reason, effect.reason)
                    outcome.detail, lacks = effect.detail, True
            # An output that lacks something must be shown the body again, so as to say so again.
            if output.keeps_rows and not lacks:
                key = output.key_for(task.url, document.type, self.job.language)
                kept[row_key(key, languages)] = row
        if declined == len(takers):
            outcome.reason = Reason.NO_TEXT
        elif kept and fetched and self.keeps_state:
            outcome.document = document._replace(rows=json.dumps(kept))
        return outcome

    def takers(self, task: Task, document: Document) -> Sequence[Output] | Reason:
        takers = self._router.of(task, document.type)
        if document.is_listing:
            interested = () if isinstance(takers, Reason) else takers
            return [output for output in interested if output.takes_listings] or Reason.LISTING
        if isinstance(takers, Reason):
            return takers
        refusal = self._out_of_bounds(task, document.facts)
        return refusal or self.rule.refusal(task.role, document) or takers

    def extract(self, task: Task, document: Document) -> Extract:
        """Say how much of a page its takers will read, beyond its links."""
        if not self._reads_pages or document.type.family != "page" or document.is_listing:
            return Extract.NOTHING
        takers = self.takers(task, document)
        return Extract.NOTHING if isinstance(takers, Reason) else max(o.extract for o in takers)

    def amend(self, outcome: Outcome) -> Outcome:
        """Excuse a wrong guess, and classify a sampled link that is dead by its file extension.

        Its unsampled siblings are classified so too, and no result may depend on which was asked.
        """
        task = outcome.task
        if task.is_guess:
            return guesses.excuse(outcome, self._seed_hosts)
        if outcome.reason not in (Reason.MISSING, Reason.FORBIDDEN) or not task.is_untrusted:
            return outcome
        trusted = task._replace(is_untrusted=False)
        if refusal := self.admit(trusted):
            return Outcome(task, refusal, BY_NAME_ALONE)
        if self.need(trusted) is Need.NOTHING:
            document = Document(media.by_name(urls.name(task.url)), Facts())
            outcome = self.conclude(task, document, None)
            outcome.detail = BY_NAME_ALONE
        return outcome

    def needs_no_file(self, task: Task) -> bool:
        return not self.takes_files or self.is_status_only(task)

    def is_due_again(self, record: Record, before: Task) -> bool:
        # A script, say, that was fetched as an asset and is linked to as well.
        is_promoted = before.role is Role.ASSET < record.role and self.tells_assets_apart
        if record.has_links or record.reason is None:
            is_read = is_promoted and record.reason is Reason.RESULT
            kind = media.by_name(urls.name(record.url)) if is_read else media.UNKNOWN
            return bool(kind.mime and not kind.family) or self.rule.is_due_again(record, before)
        if record.reason is Reason.WRONG_GUESS:
            return not record.is_guess or record.role > before.role
        if record.is_untrusted and not before.is_untrusted:
            return True
        if record.verdict is Verdict.FAILED:
            return False
        if is_promoted:
            return not media.by_name(urls.name(record.url)).family
        if before.role in (Role.FILE, Role.LISTED) and record.role > before.role:
            return record.reason is Reason.SCOPE or self._may_have_links(record.task())
        return self.rule.is_due_again(record, before)

    def role_beyond(
        self, page: Record, hop: Hop, url: str, role: Role, scope: Scope, *, nofollow: bool
    ) -> Role:
        """Return the role of a link's target that is outside the scope, or an unwanted asset."""
        return role

    def can_reuse(self, task: Task, document: Document) -> bool:
        """Whether a stored document has all that this policy takes from a body."""
        return True

    def is_reported(self, task: Task, reason: Reason) -> bool:
        """Whether an output gives this failure as its result, so that the crawl lacks nothing."""
        return False

    def count_reported(self, frontier: Frontier) -> Counter[Reason]:
        """Count such failures."""
        return Counter()

    def too_big(self, size: int | None) -> Problem | None:
        """Say why a body of that size is too large for every output, if it is."""
        if size is None or not self.most_bytes or size <= self.most_bytes:
            return None
        if not self.job.max_bytes:
            return _over(self.most_bytes, size)
        return Problem(Reason.MAX_BYTES, f"over {show_size(self.job.max_bytes)}")

    def is_too_deep(self, task: Task) -> bool:
        """Whether it is beyond --depth."""
        limit = self._depth_limit
        return limit is not None and min(task.depth, task.depth_away) > limit

    def may_be_page(self, task: Task) -> bool:
        """Whether its role and its name allow that it is a page to walk."""
        if self.job.seeds_only or task.role < Role.ASSET:
            return False
        is_named_so = not media.names_file(urls.name(task.url))
        return task.role >= Role.FORWARDED or is_named_so or task.is_untrusted

    def _out_of_bounds(self, task: Task, stated: Facts) -> Reason | None:
        """Apply the filters on size and date to what the server states, or else to the listing."""
        if not self.bounds:
            return None
        size, is_exact, _ = task.facts if stated.size is None else stated
        return self.bounds.refuses(Facts(size, is_exact, stated.modified or task.facts.modified))

    def _may_have_links(self, task: Task) -> bool:
        """Whether it must be read for links. A file outside the scope may prove to be a page."""
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        name = urls.name(task.url)
        if self._names_assets(media.by_name(name)):
            return True
        return task.role >= Role.FORWARDED or not media.names_file(name) or _is_stylesheet(name)

    def _names_assets(self, kind: FileType) -> bool:
        """Whether it is a script, a playlist or an SVG file, and what those embed is wanted."""
        if kind.mime == media.SVG:
            return self._saves_assets
        return kind.mime in _NAME_ASSETS and self.takes_assets

    def _is_walked(self, task: Task) -> bool:
        """Whether it is read for its links, even if the filters refuse it as a result."""
        if self.may_be_page(task):
            return True
        is_style = self._seeks_styled_files and _is_stylesheet(urls.name(task.url))
        return is_style and task.role >= Role.ASSET

    def _is_over(self, output: Output, size: int | None) -> Problem | None:
        return None if self.job.max_bytes else _over(output.most_bytes, size)

    def _within_limits(self, takers: Sequence[Output], size: int | None) -> Sequence[Output]:
        if (size or 0) <= self._least_limit:
            return takers
        return [output for output in takers if not self._is_over(output, size)]

    def _is_vague(self, task: Task) -> bool:
        """Whether a file that is too large to search might hold no text anyway."""
        kind = media.by_name(urls.name(task.url))
        return not self.job.max_bytes and _must_show_text(self.outputs, kind)


def page_too_large() -> Problem:
    """Return the verdict on a page that is too large to read links from."""
    limit = show_size(limits.PAGE_BYTES)
    return Problem(Reason.TOO_LARGE, f"links are not read from a page over {limit}")


def _most_needed(takers: Sequence[Output], task: Task) -> Need:
    if len(takers) == 1:
        return takers[0].need(task)
    return max((output.need(task) for output in takers), default=Need.NOTHING)


def _over(most: int | None, size: int | None) -> Problem | None:
    """Return the verdict on a size past a limit that the user did not set."""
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
