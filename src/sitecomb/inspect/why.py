"""Explains one URL: how it ended, the rule that decided that, and the way to it from a seed."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sitecomb import links
from sitecomb.common import urls
from sitecomb.common.model import Hop, Reason, Role, TaskKind, Verdict
from sitecomb.features.logged_in import buttons
from sitecomb.inspect import lookup, source
from sitecomb.inspect.settings import rule_for
from sitecomb.outputs.grep.output import Found
from sitecomb.saved import dates
from sitecomb.saved.source import Source
from sitecomb.store import notes
from sitecomb.store.frontier import FAR, Record
from sitecomb.store.queries import StateQueries, UrlStatus
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import JobInfo

_ENDS_KEPT = 15  # steps at each end of a long chain
_HOPS = {
    Hop.LINK: "links to",
    Hop.VIEW: "links to",
    Hop.ACTION: "links to",
    Hop.EMBED: "embeds",
    Hop.FRAME: "frames",
    Hop.ONWARD: "goes on at",
    Hop.FILE: "lists",
    Hop.FOLDER: "lists",
    Hop.GUESS: "seems to embed",
    Hop.SEARCH: "searches at",
}
_RULES = {
    Reason.ROBOTS: "the site's robots.txt; see --ignore-robots",
    Reason.NOFOLLOW: "a robots meta tag or X-Robots-Tag; see --ignore-nofollow",
    Reason.ACTION: "its shape, and the signs on each page that links to it; see --follow-actions",
    Reason.REPEAT: "other views with that parameter only repeated known pages; see --no-trap-rules",
    Reason.QUARANTINED: "the check for error pages, at the end of the pass; see --trust-changes",
}


class Step(NamedTuple):
    """Names one URL in the chain from a seed, and how the one before leads to it."""

    how: str  # such as "seed", "links to" or "redirects to"
    url: str


class UrlVersion(NamedTuple):
    """Describes a body that a URL has had, as it was fetched."""

    fetched_at: str  # in UTC, as precise as `restore` needs it to give this version
    size: int | None
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Says what a crawl knows of a URL. From `rule` to `versions`, redirects are followed."""

    url: str  # as the crawl spells it
    condition: str  # of the crawl, as in `Status`
    status: UrlStatus | None = None  # None if the crawl has not seen it
    final: UrlStatus | None = None  # where its redirects end
    as_sitemap: UrlStatus | None = None  # if it was also requested as one
    as_robots: str | None = None  # for a robots.txt, what came of the request for its rules
    rule: str | None = None
    depth: int | None = None
    type: str | None = None
    size: int | None = None
    scripts: str | None = None  # what is wrong, if the page is empty without them
    path: Path | None = None
    is_old_copy: bool = False  # an earlier pass saved `path`, and this one has not replaced it
    archives: dict[str, Path] = field(default_factory=dict)  # by kind: WARC and WET
    outputs: list[str] = field(default_factory=list)
    keyword: str | None = None
    matches: int | None = None
    versions: list[UrlVersion] = field(default_factory=list)  # those kept, the oldest first
    chain: list[Step] = field(default_factory=list)
    steps_omitted: int = 0  # from the very middle of a long chain
    is_gone: bool = False  # it was a result, and `changes` has found it gone
    folder: UrlStatus | None = None  # if it was not seen: the closest folder above it that was
    nearest: list[UrlStatus] = field(default_factory=list)  # and the URLs most like it


def why(state: str | Path, url: str) -> Explanation:
    """Explain what a crawl did with a URL, which may be spelled loosely or be only a path."""
    return source.read(state, lambda snapshot: _Explainer(snapshot).explain(url))


class _Explainer:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._state, self._frontier = snapshot.state, snapshot.state.frontier
        self._queries, self._job = StateQueries(snapshot.state), JobInfo.of(snapshot.state)

    def explain(self, typed: str) -> Explanation:
        known = self._explain(typed)
        url = known.final.url if known.final else known.url
        # A URL that now redirects may have had versions, and twins share theirs.
        for each in dict.fromkeys([known.url, url, *(urls.index_pair(url) or ())]):
            if kept := Source.of_url(self._snapshot, each).versions(each):
                versions = [UrlVersion(dates.naming(*v[:2]), v.size, v.sha256) for v in kept]
                return replace(known, versions=versions)
        return known

    def _explain(self, typed: str) -> Explanation:
        meant = lookup.spellings(typed, self._job.seeds, self._queries)
        record = lookup.find(self._frontier, self._queries, meant)
        sitemap = lookup.find(
            self._frontier, self._queries, [*map(TaskKind.SITEMAP.name_of, meant)]
        )
        known = Explanation(url=meant[0], condition=self._snapshot.condition)
        for url in (url for url in reversed(meant) if url == urls.origin(url) + "/robots.txt"):
            if outcome := self._state.get(notes.ROBOTS_OUTCOME.of(urls.origin(url))):
                known = replace(known, url=url, as_robots=outcome)
        if record and sitemap:
            known = replace(known, as_sitemap=_status(sitemap))
        if record := record or sitemap:
            return self._with_chain(self._with_facts(known, record), record)
        if known.as_robots:
            return known
        if gone := next(filter(self._state.versions.is_gone, meant), None):
            return self._as_gone(known, gone)
        if folder := lookup.enclosing(self._frontier, meant):
            known = replace(known, folder=_status(folder))
        nearest = map(self._frontier.find, lookup.nearest(self._queries, meant))
        path = self._path(meant[0])
        known = replace(known, path=path, is_old_copy=bool(path))
        return replace(known, nearest=[_status(each) for each in nearest if each])

    def _as_gone(self, known: Explanation, url: str) -> Explanation:
        """Explain a URL that nothing links to any more. `--delete` may have asked about it."""
        asked, path = self._frontier.find(TaskKind.UNLINKED.name_of(url)), self._path(url)
        status = _status(asked) if asked else None
        return replace(
            known, url=url, status=status, is_gone=True, path=path, is_old_copy=bool(path)
        )

    def _with_facts(self, known: Explanation, record: Record) -> Explanation:
        options, status = self._job.options, _status(record)
        is_gone = record.reason is Reason.MISSING and self._state.versions.is_gone(record.url)
        known = replace(known, url=status.url, status=status, is_gone=is_gone)
        if record.reason is Reason.REDIRECT and (end := self._frontier.find_final(record.detail)):
            known, record = replace(known, final=_status(end)), end
        # With a detail, it was some other robots.txt than the site's.
        if (reason := record.reason) and not (reason is Reason.ROBOTS and record.detail):
            known = replace(known, rule=_RULES.get(reason) or rule_for(reason, options, record.url))
        if reason is Reason.UNSAFE:
            known = replace(known, rule=buttons.explain(record.url, record.detail))
        if record.kind is TaskKind.SITEMAP:
            return known
        document, path = self._state.document(record.url), self._path(record.url)
        if reason is Reason.DUPLICATE:
            path = path or self._path(urls.folder(record.url))
        advice = "it is empty until they run; see --render"
        scripts = "they left it empty" if options.get("render") else advice
        is_taken = record.verdict is Verdict.DONE and reason is not Reason.QUARANTINED
        rows, archived = self._queries.rows_of(record.id), self._queries.archived(record.url)
        outputs = {*rows, *(["get"] if path else [])}
        return replace(
            known,
            depth=record.depth if record.depth < FAR else None,
            type=(document.type.mime or document.type.extension or None) if document else None,
            size=(document or record).facts.size,
            scripts=scripts if document and document.is_shell else None,
            path=path,
            is_old_copy=bool(path) and not (is_taken and "get" in self._job.outputs),
            archives={kind: self._in_folder("archive", name) for kind, name in archived.items()},
            outputs=sorted(outputs) if rows and reason is not Reason.DUPLICATE else [],
            keyword=options.get("subject") or options.get("keyword"),
            matches=Found.of(rows["grep"]).total if "grep" in rows else None,
        )

    def _path(self, url: str) -> Path | None:
        name = self._queries.path_of(url, self._job.options.get("layout"))
        return None if name is None else self._in_folder("get", name)

    def _in_folder(self, output: str, name: str) -> Path:
        """Return the path of an output's file, from the working folder if it is below that."""
        stored = self._job.folders.get(output)
        folder = Path.cwd() if stored is None else self._snapshot.folder.resolve() / stored
        # Names are UTF-8 on disk, whatever the locale says.
        path = folder.resolve() / os.fsdecode(name.encode(errors="surrogateescape"))
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    def _with_chain(self, known: Explanation, record: Record) -> Explanation:
        # A parent is replaced only by a nearer one, which redirects can still turn into a ring.
        seen = {record.id: None}
        while record.parent and record.parent not in seen and record.role is not Role.SEED:
            record = self._frontier.get(record.parent)
            seen[record.id] = None
        ids = list(reversed(seen))
        omitted = range(_ENDS_KEPT, len(ids) - _ENDS_KEPT)
        start = "--sitemaps" if record.kind is TaskKind.SITEMAP else "from"
        chain = [Step("seed" if record.role is Role.SEED else start, _status(record).url)]
        for number in (number for number in range(1, len(ids)) if number not in omitted):
            parent, child = map(self._frontier.get, ids[number - 1 : number + 1])
            chain.append(Step(self._hop(parent, child), _status(child).url))
        return replace(known, chain=chain, steps_omitted=len(omitted))

    def _hop(self, parent: Record, child: Record) -> str:
        if parent.reason is Reason.REDIRECT:
            return "redirects to"
        if child.kind is TaskKind.SITEMAP:
            # A sitemap that nothing named need not exist, so it is only checked.
            return "by default" if child.role is Role.STATUS_ONLY else "names"
        if parent.kind is TaskKind.SITEMAP:
            return "lists"
        document = self._state.document(parent.url)
        for line in links.unpack(document.links) if document and document.links else ():
            link = links.Link.from_line(line)
            if child.url in (link.url, urls.identity(link.url), urls.without_tokens(link.url)):
                return _HOPS.get(link.hop, "leads to")
        return "leads to"


def _status(record: Record) -> UrlStatus:
    return UrlStatus.of(record.url, record.reason, record.detail)
