"""`why`: what became of one URL, the rule that decided it, and the way to it from a seed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sitecomb import urls
from sitecomb.cli import stdout
from sitecomb.cli.inspection import lookup, source
from sitecomb.cli.inspection.overview import condition_of
from sitecomb.cli.inspection.rules import rule_for
from sitecomb.engine import sitemaps
from sitecomb.model import UNCHANGED, Hop, Reason, Role, Verdict
from sitecomb.net import robots
from sitecomb.outputs.files.publisher import Folder
from sitecomb.outputs.grep import Found
from sitecomb.read import links
from sitecomb.store import reader
from sitecomb.store.frontier import FAR, Record
from sitecomb.store.queries import StateQueries
from sitecomb.store.run_log import JobInfo
from sitecomb.units import show_count, show_size

_ENDS_SHOWN = 15  # steps at each end of a long chain
_HOPS = {
    Hop.LINK: "links to",
    Hop.EMBED: "embeds",
    Hop.FRAME: "frames",
    Hop.ONWARD: "goes on at",
    Hop.FILE: "lists",
    Hop.FOLDER: "lists",
}


def run_why(state: str, typed: str) -> int:
    was_met, lines = source.read(state, lambda snapshot: _Inquiry(snapshot).answer(typed))
    stdout.write_lines(lines)
    return 0 if was_met else 1


class _Inquiry:
    def __init__(self, snapshot: reader.Snapshot) -> None:
        self._snapshot = snapshot
        self._state, self._frontier = snapshot.state, snapshot.state.frontier
        self._queries, self._job_info = StateQueries(snapshot.state), JobInfo.of(snapshot.state)

    def answer(self, typed: str) -> tuple[bool, list[str]]:
        meant = lookup.spellings(typed, self._job_info.seeds, self._queries)
        record = lookup.find(self._frontier, self._queries, meant)
        sitemap = lookup.find(self._frontier, self._queries, [url + sitemaps.MARK for url in meant])
        robots_url, as_rules = self._robots(meant)
        if not (record := record or sitemap):
            if as_rules:
                return True, [robots_url, f"  {'Outcome':<9}{as_rules}"]
            return False, list(self._never_met(meant))
        facts = [f"  {label:<9}{text}" for label, text in self._facts(record)]
        if sitemap and sitemap is not record:
            facts.append(f"  {'Sitemap':<9}{self._outcome(sitemap)}")
        if as_rules:
            facts.append(f"  {'As rules':<9}{as_rules}")
        lines = [record.url, *facts, "", "How it was reached:", *self._way_to(record)]
        return True, [line.replace(sitemaps.MARK, "") for line in lines]

    def _robots(self, meant: list[str]) -> tuple[str, str | None]:
        """The robots.txt that is meant, if one is, and what came of the last request for it."""
        for url in (url for url in meant if url == urls.origin(url) + "/robots.txt"):
            if outcome := self._state.get(robots.NOTE + urls.origin(url)):
                return url, outcome
        return "", None

    def _facts(self, record: Record) -> Iterator[tuple[str, str]]:
        yield "Outcome", self._outcome(record)
        if record.reason is Reason.REDIRECT and (end := self._frontier.find_final(record.detail)):
            yield "Ends at", f"{end.url} ({self._outcome(end)})"
            record = end
        if rule := self._rule(record):
            yield "Rule", rule
        if record.url.endswith(sitemaps.MARK):
            return
        if record.depth < FAR:
            yield "Depth", str(record.depth)
        document = self._state.document(record.url)
        size = document.facts.size if document else record.facts.size
        kind = document and (document.type.mime or document.type.extension)
        if content := ", ".join(filter(None, (kind, None if size is None else show_size(size)))):
            yield "Content", content
        if document and document.is_shell:
            advice = "it is empty until they run; see --render"
            yield (
                "Scripts",
                "they left it empty" if self._job_info.options.get("render") else advice,
            )
        if saved := self._saved(record):
            yield "Saved", saved
        for kind, name in self._queries.archived(record.url).items():
            yield kind, str(self._place(self._job_info.folders.get("archive")) / name)
        rows = self._queries.rows_of(record.id)
        if rows and record.reason is not Reason.DUPLICATE:
            yield "Outputs", ", ".join(sorted({*rows, *(["get"] if saved else [])}))
        if "grep" in rows:
            keyword = self._job_info.options.get("keyword")
            yield "Matches", f'{Found.of(rows["grep"]).total:,} for "{keyword}"'

    def _outcome(self, record: Record) -> str:
        reason, detail = record.reason, record.detail
        if reason is None:
            is_running = self._snapshot.is_running
            return "queued: " + ("waiting, or under way" if is_running else "the next run takes it")
        if reason is Reason.RESULT:
            return "done: a result" + ", unchanged since the last pass" * (detail == UNCHANGED)
        if reason is Reason.REDIRECT:
            return f"done: redirected to {detail}"
        return f"{reason.verdict.name.lower()}: {reason.phrase}" + f" ({detail})" * bool(detail)

    def _rule(self, record: Record) -> str | None:
        if record.reason is Reason.ROBOTS and not record.detail:
            return "the site's robots.txt; see --ignore-robots"
        if record.reason is Reason.NOFOLLOW:
            return "a robots meta tag or X-Robots-Tag; see --ignore-robots"
        return rule_for(record.reason, self._job_info, record.url) if record.reason else None

    def _saved(self, record: Record) -> str | None:
        layout = self._job_info.options.get("layout")
        path = self._queries.path_of(record.url, layout)
        if path is None and record.reason is Reason.DUPLICATE:
            path = self._queries.path_of(urls.folder(record.url), layout)
        if path is None:
            return None
        is_current = record.verdict is Verdict.DONE and self._job_info.folders.get("get")
        remark = "" if is_current else " (by an earlier pass)"
        if self._job_info.folders.get("get"):
            root = self._place(self._job_info.folders.get("get"))
            if not Folder(root).exists(path):
                remark += " (not there now)"
            path = os.path.normpath(root / path)
        return path + remark

    def _place(self, noted: str | None) -> Path:
        """A folder that the brief names, seen from the working folder if it is below that."""
        if noted is None:
            return Path()
        folder = (self._snapshot.folder.resolve() / noted).resolve()
        with suppress(ValueError):
            return folder.relative_to(Path.cwd())
        return folder

    def _way_to(self, record: Record) -> Iterator[str]:
        # A parent is replaced only by a nearer one, which redirects can still turn into a ring.
        ids = {record.id: None}
        while record.parent and record.parent not in ids and record.role is not Role.SEED:
            record = self._frontier.get(record.parent)
            ids[record.id] = None
        chain = list(reversed(ids))
        start = "--sitemaps" if record.url.endswith(sitemaps.MARK) else "from"
        yield f"  {'seed' if record.role is Role.SEED else start:<13}{record.url}"
        hidden = range(_ENDS_SHOWN, len(chain) - _ENDS_SHOWN)
        for step in range(1, len(chain)):
            if step not in hidden:
                source, target = map(self._frontier.get, chain[step - 1 : step + 1])
                yield f"  {self._hop(source, target):<13}{target.url}"
            elif step == hidden.start:
                yield f"  ... {show_count(len(hidden), 'more step')}"

    def _hop(self, source: Record, target: Record) -> str:
        if source.reason is Reason.REDIRECT:
            return "redirects to"
        if target.url.endswith(sitemaps.MARK):
            return "by default" if target.role is sitemaps.GUESSED else "names"
        if source.url.endswith(sitemaps.MARK):
            return "lists"
        document = self._state.document(source.url)
        for line in links.unpack(document.links) if document and document.links else ():
            link = links.Link.from_line(line)
            if target.url in (link.url, urls.identity(link.url), urls.without_tokens(link.url)):
                return _HOPS.get(link.hop, "leads to")
        return "leads to"

    def _never_met(self, meant: list[str]) -> Iterator[str]:
        yield meant[0]
        if condition_of(self._snapshot) == "finished":
            yield "  Never met: no page that the crawl walked leads to it."
        else:
            yield "  Not met so far: the crawl has not finished, and may yet come to it."
        if path := self._queries.path_of(meant[0], self._job_info.options.get("layout")):
            yield f"  An earlier pass saved it as {path}."
        folder = lookup.enclosing(self._frontier, meant)
        if folder and folder.verdict is not Verdict.DONE:
            yield f"  The folder above it, {folder.url}, is {self._outcome(folder)}."
        if near := lookup.nearest(self._queries, meant):
            yield from ("", "The nearest URLs that it knows:")
            for record in filter(None, map(self._frontier.find, near)):
                yield f"  {record.verdict.name.lower():<9}{record.url}"
