"""Gives each reference its verdict, from what a link check has stored.

Most references repeat others, so each distinct target is judged once, and a page's lines are read
only if it has a fault.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import filterfalse
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb import links
from sitecomb.common import limits, media, urls
from sitecomb.common.model import UNUSABLE, Problem, Reason, Role
from sitecomb.common.units import show_count
from sitecomb.outputs.check import scripted_anchors, targets
from sitecomb.outputs.check.finding import Finding
from sitecomb.outputs.check.static_host import StaticHost, is_markdown, shown
from sitecomb.outputs.check.suggestions import Suggestions
from sitecomb.outputs.check.targets import Anchors, RedirectRow, Stored, Targets
from sitecomb.rules.link_verdicts import LinkVerdict, verdict_on
from sitecomb.rules.selection import Patterns
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.queries import StateQueries
from sitecomb.store.state import State

_REMEMBERED = 200_000
_PAGES_REMEMBERED = 2_000
_NEVER_A_PAGE = ("image", "archive", "video", "audio", "font", "program")
_PAGE_IN_PLACE = "an HTML page came in its place"


class LinkFault(NamedTuple):
    """Says what is the matter with a target, wherever it is named."""

    verdict: LinkVerdict
    reason: str
    suggestion: str | None = None
    is_in_fragment: bool = False
    has_failed: bool = False  # its URL has, so the frontier shows the fault too


class _Answer(NamedTuple):
    """Holds how a URL ended, at the end of its redirects."""

    fault: LinkFault | None = None
    end: Record | None = None  # if it answered
    asked: tuple[str, ...] = ()  # the URLs on the way
    redirects: tuple[RedirectRow, ...] = ()


_NOT_REACHED = LinkFault("unchecked", "the run ended before it was asked for")
_OUTSIDE = LinkFault("unchecked", "outside the folder")
_NO_INDEX = LinkFault("broken", "the folder has no index.html")
_RENAMED = LinkFault("unchecked", "an import map puts another module in its place")


class Judge:
    """Judges the references of a pass, while it runs or afterwards."""

    def __init__(
        self,
        state: State,
        name_of: Callable[[str], str | None],
        skip: Sequence[str],
        *,
        lists_redirects: bool = False,
    ) -> None:
        """`name_of` gives a link's name in the frontier, or None while that is undecided."""
        self._state, self._frontier, self._queries = state, state.frontier, StateQueries(state)
        self._name_of, self._skip, self._lists_redirects = name_of, Patterns(skip), lists_redirects
        note = state.get(notes.BUILD_FOLDER)
        self._folder = StaticHost(*note) if note else None
        self._suggestions = Suggestions(partial(self._queries.answering, _REMEMBERED))
        self._answers: dict[str, _Answer] = {}
        self._faults: dict[str, LinkFault] = {}
        self._fine: set[str] = set()
        self._anchors = lru_cache(_PAGES_REMEMBERED)(self._read_anchors)
        self._made_by = lru_cache(_PAGES_REMEMBERED)(self._read_made)
        self._has_results = cache(self._frontier.a_result_on)
        self._loaded: set[str] = set()  # the files that something embeds, and that have answered
        self._renamed: set[str] = set()
        self.references = 0  # how many it has judged, counting a target once for each page
        self.doubted: set[str] = set()  # the URLs whose answers led to a broken link

    def everything(self, output: str) -> Iterator[tuple[Finding, LinkFault]]:
        """Yield what is found on an output's pages, then in stylesheets, sitemaps and scripts."""
        pages = [result.url for result in self._state.results(output, order="url")]
        sitemaps = sorted(record.url for record in self._frontier.ended_as(Reason.SITEMAP))
        for url in (*pages, *self._queries.having(targets.STYLES_ROW), *sitemaps):
            yield from self.findings_on(url)
        # A script that no page loads may be an example, or the source for a bundler.
        unread = set(self._queries.having(targets.SCRIPT_ROW))
        while loaded := unread & self._loaded:
            unread -= loaded
            for url in sorted(loaded):
                yield from self.findings_on(url)

    def findings_on(self, source: str) -> Iterator[tuple[Finding, LinkFault]]:
        """Yield what is found in one page or other file, in the order of its lines."""
        stored = self._stored(source)
        self.references += len(stored.targets) + stored.within
        doubtful = list(filterfalse(self._fine.__contains__, stored.targets))
        faults = {each: fault for each in doubtful if (fault := self._fault(each))}
        if self._folder and is_markdown(source):
            # GitHub lists a folder's files.
            faults = {each: fault for each, fault in faults.items() if fault is not _NO_INDEX}
        if not faults:
            return
        if self._renamed and self._queries.row(source, targets.SCRIPT_ROW):
            faults |= {t: _RENAMED for t in faults if targets.is_renamed(t[1:], self._renamed)}
        if any(fault.verdict == "broken" for fault in faults.values()):
            self.doubted.add(source)
        page = source.partition("#")[0]
        if self._folder and self._folder.holds(page):
            page = self._folder.path_of(page)
        places = {
            (line, shown(target[1:])): faults[target]
            for target, lines in stored.lines_of(faults)
            for line in lines or [0]
        }
        for (line, url), fault in sorted(places.items(), key=lambda place: place[0][0]):
            yield (
                Finding(page, line or None, url, fault.reason, fault.verdict, fault.suggestion),
                fault,
            )

    def targets_of(self, source: str) -> list[str]:
        """Return the targets of a page, a stylesheet or a script."""
        return self._stored(source).targets

    def is_settled(self, target: str) -> bool:
        """Whether the target has its verdict."""
        return self._fault(target) is not _NOT_REACHED

    def source_at(self, target: str) -> str | None:
        """Return the name in the frontier of a settled target that is a stylesheet or a script."""
        end = self._answer(targets.address_of(target)).end if target[0] == targets.FILE else None
        rows = (targets.STYLES_ROW, targets.SCRIPT_ROW)
        is_read = end and end.has_links and any(self._queries.row(end.url, each) for each in rows)
        return end.url if end and is_read else None

    def _stored(self, source: str) -> Stored:
        if stored := targets.stored(partial(self._queries.row, source)):
            self._renamed.update(stored.renamed)
            return stored
        # What has no row of targets, such as a sitemap, still has its stored links.
        found, document = Targets(), self._state.document(source)
        lines = links.unpack(document.links) if document and document.links else []
        found.add_unplaced(lines)
        return Stored(*json.loads(found.pack()))

    def _fault(self, target: str) -> LinkFault | None:
        if target in self._fine or target in self._faults:
            return self._faults.get(target)
        if len(self._fine) + len(self._faults) > _REMEMBERED:
            self._fine.clear()
            self._faults.clear()
        fault = self._judge(target[0], target[1:])
        if fault is None or self._skip.match(shown(target[1:])):
            self._fine.add(target)
            return None
        if fault is not _NOT_REACHED:
            self._faults[target] = fault
        return fault

    def _judge(self, kind: str, url: str) -> LinkFault | None:
        if kind == targets.MALFORMED:
            if meant := targets.scheme_meant(url):
                return LinkFault("broken", "mistyped scheme", meant + url[url.index(":") :])
            is_above = url.removeprefix("./").startswith("../")  # only Markdown files keep these
            return _OUTSIDE if is_above else LinkFault("broken", "malformed URL")
        address, _, fragment = url.partition("#")
        answer = self._answer(address)
        fault = answer.fault
        if answer.end and (kind == targets.FILE or (answer.redirects and _names_file(address))):
            fault = self._wrong_type(kind, address, answer.end)
        elif answer.end and fragment and not any(each.has_fragment for each in answer.redirects):
            fault = self._missing_anchor(address, fragment, answer.end)
        if fault and fault.verdict == "broken":
            self.doubted.update(answer.asked)
            # It is asked again at the end of the walk, which a run that is cut short never gets to.
            if answer.end and self._queries.row(answer.end.url, targets.RECALLED_ROW) is not None:
                return fault._replace(verdict="unchecked", reason=f"{fault.reason} when last asked")
        if fault is None and kind == targets.FILE and answer.end:
            self._loaded.add(answer.end.url)
            fault = _unread(answer.end)
        if fault is None and self._lists_redirects and answer.end:
            return _moved(answer.redirects)
        return fault

    def _wrong_type(self, kind: str, address: str, end: Record) -> LinkFault | None:
        anchors = self._anchors(end.url)[0]
        # A download's own page, or a viewer, has the file's name in its URL.
        is_about_it = kind == targets.LINK and urls.name(address) in unquote(end.url)
        is_page = anchors and anchors.is_markup and not is_about_it
        return LinkFault("broken", _PAGE_IN_PLACE) if is_page else None

    def _missing_anchor(self, address: str, fragment: str, end: Record) -> LinkFault | None:
        anchors, names = self._anchors(end.url)
        if (name := targets.missing_anchor(fragment, names)) is None:
            return None
        doubt = anchors.doubt if anchors else "the page was not read" * _is_unread(end)
        if doubt:
            return _unseen(doubt)
        if anchors is None:
            return None
        if self._folder and is_markdown(end.url) and _works_on_github(address, name, names):
            return None
        near = self._suggestions.name(name, names)
        if anchors.has_scripts and (fault := self._left_to_scripts(name, end, bool(near))):
            return fault
        return LinkFault("broken", "no such anchor", near and f"#{near}", is_in_fragment=True)

    def _left_to_scripts(self, name: str, page: Record, is_near_miss: bool) -> LinkFault | None:
        """Say so if the page's scripts may make the anchor, or interpret it."""
        anchors, names = self._anchors(page.url)
        assert anchors
        if scripted_anchors.is_range(name, names):
            return _unseen("a script may read it as a range")
        if scripted_anchors.is_made(name, anchors.made, anchors.headings):
            return _unseen("a script in the page may make it")
        is_home = self._folder.holds if self._folder else self._is_walked_site
        if not is_home(page.url):
            return None if is_near_miss else _unseen("the page's scripts were not read")
        for url, is_awaited in anchors.scripts:
            answer = self._answer(url)
            if answer.fault is _NOT_REACHED:
                return _NOT_REACHED
            if (made := self._made_by(answer.end.url) if answer.end else None) is not None:
                may_make_it = scripted_anchors.is_made(name, made, anchors.headings)
            elif (
                is_near_miss or is_home(url) or (answer.fault and answer.fault.verdict == "broken")
            ):
                may_make_it = False
            else:
                # It was not read. One that the page does not wait for mostly counts visits.
                may_make_it = is_awaited or scripted_anchors.outline(name) in anchors.headings
            if may_make_it:
                return _unseen(f"{shown(url)} may make it")
        return None

    def _is_walked_site(self, url: str) -> bool:
        return urls.site(url) in self._walked_sites

    @cached_property
    def _walked_sites(self) -> set[str]:
        return set(map(urls.site, self._queries.having(targets.PAGE_ROW)))

    def _read_made(self, script: str) -> Sequence[str] | None:
        """Return the anchors that a script makes, or None if it was not read."""
        row = self._queries.row(script, targets.SCRIPT_ROW)
        return Stored(*json.loads(row)).made if row else None

    def _read_anchors(self, url: str) -> tuple[Anchors | None, set[str]]:
        row = self._queries.row(url, targets.ANCHORS_ROW)
        anchors = Anchors(*json.loads(row)) if row else None
        return anchors, set(anchors.names if anchors else ())

    def _answer(self, address: str) -> _Answer:
        if (answer := self._answers.get(address)) is None:
            if len(self._answers) > _REMEMBERED // 4:
                self._answers.clear()
            folder = self._folder
            is_local = folder and folder.holds(address)
            answer = self._in(folder, address) if folder and is_local else self._follow(address)
            if answer.fault is not _NOT_REACHED:
                self._answers[address] = answer
        return answer

    def _in(self, folder: StaticHost, address: str) -> _Answer:
        names = folder.files_for(address)
        if record := next(filter(None, map(self._frontier.find, names)), None):
            # A file that was not read is there all the same.
            record.detail = record.detail if record.reason else targets.NOT_READ
            return self._ending(record) if record.reason else _Answer(end=record)
        if other := next(filter(None, map(self._suggestions.other_case, names)), None):
            return _Answer(LinkFault("broken", "the file's letter case differs", shown(other)))
        if self._frontier.has_any_below(names[-1].rpartition("/")[0]):
            return _Answer(_NO_INDEX)
        near = self._suggestions.file(names[0]) or self._suggestions.file(names[1])
        return _Answer(LinkFault("broken", "no such file", near and shown(near)))

    def _follow(self, address: str) -> _Answer:
        asked, redirects, url = list[str](), list[RedirectRow](), address
        for _ in range(limits.REDIRECTS + 1):
            name = self._name_of(url)
            record = self._frontier.find(name) if name else None
            if self._is_beside_the_folder(url, record):
                return _Answer(_OUTSIDE)
            if name and not record:
                return _Answer(LinkFault("unchecked", "it was not requested"))
            if record is None or record.reason in (None, Reason.QUARANTINED):
                break
            asked.append(record.url)
            if row := self._queries.row(record.url, targets.REDIRECT_ROW):
                redirects.append(RedirectRow(*json.loads(row)))
            if record.reason is not Reason.REDIRECT:
                return self._ending(record)._replace(asked=(*asked,), redirects=(*redirects,))
            url = record.detail
        return _Answer(_NOT_REACHED)

    def _is_beside_the_folder(self, url: str, record: Record | None) -> bool:
        """Whether it is on the folder's own site, and was not asked for there."""
        is_unasked = record is None or record.reason in (Reason.EXTERNAL, Reason.SCOPE)
        return bool(is_unasked and self._folder and self._folder.is_on_site(url))

    def _ending(self, record: Record) -> _Answer:
        assert record.reason
        verdict = verdict_on(record.reason, record.detail)
        if verdict is None:
            return _Answer(end=record)
        if record.reason is Reason.HOST_DOWN and self._has_results(urls.origin(record.url)):
            return _Answer(LinkFault("unchecked", f"the site went down: {record.detail}"))
        near = self._suggestions.file(record.url) if record.reason is Reason.MISSING else None
        reason = Problem(record.reason, record.detail).describe()
        return _Answer(LinkFault(verdict, reason, near, has_failed=True))


def nofollow_notes(state: State) -> list[str]:
    """Say how many pages nofollow has kept from being walked, if any."""
    pages = state.frontier.find_all(StateQueries(state).having(targets.NOFOLLOW_ROW))
    count = sum(page.role is Role.STATUS_ONLY for page in pages)
    note = f"checked but not walked, because of nofollow: {show_count(count, 'page')}"
    return [f"{note} (see --ignore-nofollow)"] if count else []


def _unseen(cause: str) -> LinkFault:
    return LinkFault("unchecked", f"anchor not seen, as {cause}", is_in_fragment=True)


def _works_on_github(address: str, name: str, names: set[str]) -> bool:
    """Whether GitHub finds this fragment of a Markdown file, though no anchor is spelled so."""
    is_source = "plain=1" in urls.query(address)  # whose anchors are its lines
    name = name.removeprefix("user-content-")
    return is_source or name in names or name.lower() in names


def _is_unread(record: Record) -> bool:
    return record.detail == targets.NOT_READ or record.reason in UNUSABLE


def _unread(file: Record) -> LinkFault | None:
    """Say so if it is a stylesheet or a script whose own targets are unknown."""
    has_targets = _is_unread(file) and urls.name(file.url).endswith((".css", ".js", ".mjs"))
    return (
        LinkFault("unchecked", "it is there, but what it loads is unknown") if has_targets else None
    )


def _names_file(url: str) -> bool:
    """Whether its name is that of a file which no site shows as a page."""
    kind = media.by_name(urls.name(url))
    is_text = (kind.mime or "").startswith("text/")
    return kind.family in _NEVER_A_PAGE or (kind.family == "document" and not is_text)


def _moved(redirects: Iterable[RedirectRow]) -> LinkFault | None:
    """Say where a link should lead now, which is as far as its redirects are permanent."""
    target = None
    for redirect in redirects:
        if not redirect.is_permanent:
            break
        target = redirect.target
    return LinkFault("moved", f"moved permanently to {target}") if target else None
