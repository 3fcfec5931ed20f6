"""Formats a report as one HTML page that needs nothing else, runs nothing and requests nothing."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files

from sitecomb import __version__
from sitecomb.cli.inspection import changes
from sitecomb.cli.inspection.chart import chart
from sitecomb.cli.inspection.markup import Content, Markup, decoded, link, more, table, tag
from sitecomb.cli.inspection.text import HOST_COLUMNS, headline, host_cells, show_time, time_taken
from sitecomb.common import urls
from sitecomb.common.model import Reason
from sitecomb.common.units import show_count, show_size
from sitecomb.inspect.report import Report, UrlGroup
from sitecomb.inspect.settings import and_more
from sitecomb.inspect.sizes import Total
from sitecomb.store.queries import UrlStatus

_HOSTS, _TOTALS = 15, 10


class ReportPage:
    """Writes the parts of the page, from top to bottom."""

    def __init__(self, report: Report) -> None:
        self._report, self._status = report, report.status
        self._home = urls.origin(report.status.seeds[0]) if report.status.seeds else ""
        self._results = report.status.reasons.get("result", 0)

    def html(self) -> str:
        seeds = self._status.seeds
        first = decoded(seeds[0].partition("?")[0]) if seeds else "//a site"
        subject = first.partition("//")[2].rstrip("/") + and_more(1, self._status.seed_count)
        style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'sha256-{digest}'; "
        policy += "base-uri 'none'; form-action 'none'"
        lines = [
            "<!doctype html>",
            '<html lang="en">',
            '<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            # The policy does not stop a browser from looking up the hosts of links.
            '<meta http-equiv="x-dns-prefetch-control" content="off">',
            '<meta name="referrer" content="no-referrer">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            tag("title", f"Crawl report: {subject}"),
            f"<style>{style}</style>",
            self._header(subject),
            tag("main", tag("ul", self._totals(), class_="totals"), self._sections()),
            tag("footer", f"Made by sitecomb {__version__}."),
            "</html>\n",
        ]
        return "\n".join(lines)

    def _header(self, subject: str) -> Markup:
        status = self._status
        is_whole = status.condition == "finished" and not status.incomplete
        seeds = [[", " if number else "", link(seed)] for number, seed in enumerate(status.seeds)]
        facts: dict[str, Content] = {
            "Seeds": [seeds, and_more(len(seeds), status.seed_count)],
            "Scope": status.scope,
            "Outputs": ", ".join(status.outputs),
            "Started": show_time(status.started),
            "Until": show_time(status.updated),
            "Took": time_taken(status),
        }
        return tag(
            "header",
            tag("p", "Crawl report", class_="kicker"),
            tag("h1", subject),
            tag("p", headline(status), class_="badge good" if is_whole else "badge"),
            tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in facts.items())),
        )

    def _totals(self) -> Iterator[Markup]:
        report = self._report
        totals = [
            ("sizes", "Results", self._results),
            ("traffic", "Requests", self._status.requests),
            *([("matches", "Matches", report.matches.total)] if report.matches else []),
            ("broken", "Broken links", report.broken_count),
            ("refusals", "Blocked", report.blocked.total),
            ("left-out", "Left out", self._status.urls["skipped"]),
        ]
        for section, label, number in totals:
            kind = "bad" if number and section in ("broken", "refusals") else None
            figure = tag("b", f"{number:,}", class_=kind)
            yield tag("li", tag("a", figure, label, href=f"#{section}"))

    def _sections(self) -> Iterator[Markup]:
        parts = {
            "changes": ("Changes", self._changes()),
            "traffic": ("Requests over time", self._traffic()),
            "sizes": ("Sizes", self._sizes()),
            "matches": ("Matches", self._matches()),
            "broken": ("Broken links", self._broken()),
            "refusals": ("Refusals and blocks", self._refusals()),
            "unusable": ("Could not be read or saved", self._failures(self._report.unusable)),
            "left-out": ("What each rule left out", self._left_out()),
            "hosts": ("Hosts", self._hosts()),
        }
        for name, (title, part) in parts.items():
            if content := list(part):
                yield tag("section", tag("h2", title), content, id=name)

    def _changes(self) -> Iterator[Content]:
        if (found := self._report.changes) is None:
            return
        yield _lead(changes.summary(found))
        rows = [[self._link(row.url), row.change, changes.sizes(row)] for row in found]
        if rows:
            yield table(("URL", "Change", "Size"), rows, "list")
            yield more(len(rows), sum(found.counts[:3]))

    def _traffic(self) -> Iterator[Content]:
        status, report = self._status, self._report
        requests = show_count(status.requests, "request")
        yield _lead(f"{requests} brought {show_size(status.bytes)} in {time_taken(status)}.")
        yield (chart(traffic, status.seconds, report.restarts) for traffic in report.traffic)
        yield more(len(report.traffic), sum(bool(host.requests) for host in status.hosts))

    def _sizes(self) -> Iterator[Content]:
        folders, types, unknown = self._report.sizes
        if not types:
            yield _lead("There are no results.")
            return
        size = show_size(sum(total.bytes for total in types))
        remark = f" The size of {unknown:,} is not known." * bool(unknown)
        yield _lead(f"{show_count(self._results, 'result')}, {size} in all.{remark}")
        site = "/".join(folders[0].name.split("/")[:3])
        site *= all(total.name.startswith(site + "/") for total in folders)
        folders = [total._replace(name=decoded(total.name.removeprefix(site))) for total in folders]
        yield tag("div", _size_table("Folder", folders), _size_table("Type", types), class_="pair")

    def _matches(self) -> Iterator[Content]:
        if (matches := self._report.matches) is None:
            return
        where = f" in {matches.matching:,} of {show_count(matches.searched, 'document')} searched."
        yield _lead(
            show_count(matches.total, "match"), " for ", tag("q", self._status.keyword), where
        )
        for url, (total, found, *_) in matches.best:
            title = tag("h3", self._link(url), tag("span", f"{total:,}", class_="count"))
            places = (tag("small", match.place) if match.place else None for match in found)
            texts = (tag("bdi", m.before, tag("mark", m.words), m.after) for m in found)
            excerpts = [tag("p", pair) for pair in zip(places, texts, strict=True)]
            yield tag("article", title, excerpts, more(len(found), total) if found else "")
        yield more(len(matches.best), matches.matching)

    def _broken(self) -> Iterator[Content]:
        broken, total = self._report.broken, self._report.broken_count
        if not broken:
            yield _lead("None of the URLs that were requested is broken.")
            return
        yield _lead(f"{show_count(total, 'URL')} failed. The most linked come first.")
        rows: list[list[Content]] = []
        for target, pages, count, via in broken:
            redirect = via and tag("p", "by way of ", self._link(via), class_="more")
            sources = self._some(pages, count) if pages else "a seed"
            rows.append([[self._link(target.url), redirect], _cause(target), sources])
        yield table(("URL", "Problem", "Linked from"), rows, "list")
        yield more(len(broken), total)
        if not self._report.has_all_pages:
            yield _lead("The site is large, so other pages may have these links too.")

    def _refusals(self) -> Iterator[Content]:
        status, blocked = self._status, self._report.blocked
        refused = f"{status.refusals:,} of {show_count(status.requests, 'request')}"
        slowed = f"{refused} met a 429, 502 or 503; the crawl backed off each time. "
        count = show_count(blocked.total, "URL") if blocked.total else "No URL"
        yield _lead(slowed * bool(status.refusals), f"{count} stayed blocked.")
        yield from self._failures(blocked)

    def _failures(self, group: UrlGroup) -> Iterator[Content]:
        rows = [
            [self._link(f.url), _cause(f), self._link(f.parent or "a seed")] for f in group.first
        ]
        if rows:
            yield table(("URL", "Problem", "Found on"), rows, "list"), more(len(rows), group.total)

    def _left_out(self) -> Iterator[Content]:
        rows: list[list[Content]] = []
        for name, (total, first, rule) in self._report.skipped.items():
            phrase = _phrase(name).partition(" (see ")[0] if rule else _phrase(name)
            cause = [phrase, tag("div", tag("code", rule)) if rule else None]
            rows.append(
                [cause, show_count(total, "URL"), self._some([f.url for f in first], total)]
            )
        yield table(("Rule", "Left out", "Such as"), rows, "list") if rows else _lead("Nothing.")

    def _hosts(self) -> Iterator[Content]:
        rows = map(host_cells, self._status.hosts[:_HOSTS])
        yield tag("div", table(HOST_COLUMNS, rows, "numbers"), class_="wide")
        yield more(_HOSTS, len(self._status.hosts))

    def _link(self, url: str) -> Markup:
        return link(url, self._home)

    def _some(self, first: list[str], total: int) -> Content:
        return [[tag("div", self._link(url)) for url in first], more(len(first), total)]


def _lead(*content: Content) -> Markup:
    return tag("p", content, class_="lead")


def _phrase(reason: str) -> str:
    phrase = Reason[reason.upper()].phrase
    return phrase[:1].upper() + phrase[1:]


def _cause(failed: UrlStatus) -> Content:
    return [failed.reason and _phrase(failed.reason), " ", tag("small", failed.detail)]


def _size_table(title: str, totals: list[Total]) -> Markup:
    largest, rest = totals[0].bytes or 1, totals[_TOTALS:]
    rows: list[list[Content]] = [
        [name, _bar(size / largest), f"{count:,}", show_size(size)]
        for name, count, size in totals[:_TOTALS]
    ]
    if rest:
        count, size = sum(total.files for total in rest), sum(total.bytes for total in rest)
        rows.append([f"and {len(rest):,} more", None, f"{count:,}", show_size(size)])
    return table((title, "", "Results", "Size"), rows, "numbers sizes")


def _bar(share: float) -> Markup:
    bar = tag("rect", width=f"{max(share, 0.01):.1%}", height="100%", rx=2, class_="sent")
    return tag("svg", bar, class_="bar", aria_hidden="true")
