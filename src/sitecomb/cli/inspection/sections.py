"""The parts of the report, from top to bottom."""

from collections.abc import Iterator

from sitecomb import urls
from sitecomb.cli.inspection.broken import BROKEN, REFUSED, BrokenLink
from sitecomb.cli.inspection.chart import chart
from sitecomb.cli.inspection.findings import LISTED, Findings
from sitecomb.cli.inspection.markup import Content, Markup, decoded, link, more, table, tag
from sitecomb.cli.inspection.overview import HOST_COLUMNS, show_time
from sitecomb.cli.inspection.rules import rule_for
from sitecomb.cli.inspection.sizes import ROWS, Heap
from sitecomb.cli.wording import and_more
from sitecomb.model import UNUSABLE, Reason, Verdict
from sitecomb.outputs.grep import Found
from sitecomb.store.queries import Ended
from sitecomb.units import show_count, show_duration, show_size

_HOSTS = 15


class Sections:
    def __init__(self, findings: Findings) -> None:
        self._found, self._overview = findings, findings.overview
        self._job_info = job_info = findings.overview.job_info
        self._home = urls.origin(job_info.seeds[0]) if job_info.seeds else ""
        first = decoded(job_info.seeds[0].partition("?")[0]) if job_info.seeds else "//a site"
        self.subject = first.partition("//")[2].rstrip("/") + and_more(1, job_info.seed_count)

    def header(self) -> Markup:
        overview, job_info = self._overview, self._job_info
        is_whole = overview.condition == "finished" and not overview.is_incomplete
        seeds = [[", " if number else "", link(seed)] for number, seed in enumerate(job_info.seeds)]
        facts: dict[str, Content] = {
            "Seeds": [seeds, and_more(len(seeds), job_info.seed_count)],
            "Scope": overview.scope,
            "Outputs": ", ".join(job_info.outputs),
            "Started": show_time(overview.history.started),
            "Until": show_time(overview.history.updated),
            "Took": overview.time_taken,
        }
        return tag(
            "header",
            tag("p", "Crawl report", class_="kicker"),
            tag("h1", self.subject),
            tag("p", overview.headline, class_="badge good" if is_whole else "badge"),
            tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in facts.items())),
        )

    def body(self) -> Iterator[Markup]:
        yield tag("ul", self._totals(), class_="totals")
        parts = {
            "traffic": ("Requests over time", self._traffic()),
            "sizes": ("Sizes", self._sizes()),
            "matches": ("Matches", self._matches()),
            "broken": ("Broken links", self._broken()),
            "refusals": ("Refusals", self._refusals()),
            "unusable": (
                "Could not be read or saved",
                self._failures(self._found.unusable, UNUSABLE),
            ),
            "left-out": ("What each rule left out", self._left_out()),
            "hosts": ("Hosts", self._hosts()),
        }
        for name, (title, part) in parts.items():
            if content := list(part):
                yield tag("section", tag("h2", title), content, id=name)

    def _totals(self) -> Iterator[Markup]:
        found, overview = self._found, self._overview
        totals = [
            ("sizes", "Results", overview.reasons[Reason.RESULT]),
            ("traffic", "Requests", overview.load.requests),
            *([("matches", "Matches", found.matches.total)] if found.matches else []),
            ("broken", "Broken links", found.count(BROKEN)),
            ("refusals", "Refused", found.count(REFUSED)),
            ("left-out", "Left out", overview.verdicts[Verdict.SKIPPED]),
        ]
        for section, label, number in totals:
            kind = "bad" if number and section in ("broken", "refusals") else None
            yield tag(
                "li", tag("a", tag("b", f"{number:,}", class_=kind), label, href=f"#{section}")
            )

    def _traffic(self) -> Iterator[Content]:
        load, restarts = self._overview.load, self._overview.history.restarts
        requests = show_count(load.requests, "request")
        yield _lead(f"{requests} brought {show_size(load.bytes)} in {self._overview.time_taken}.")
        for traffic in self._found.traffic:
            step = show_duration(traffic.seconds).removesuffix(" 0 min")
            keys = {
                "sent": "requests a second" + f", averaged over {step}" * (traffic.seconds > 1),
                "refused": "refused" * any(stretch.refusals for stretch in traffic.stretches),
                "pace": "allowed pace" * traffic.is_paced,
                "restart": "resumed" * bool(restarts),
            }
            legend = [tag("span", text, class_=f"key {k}") for k, text in keys.items() if text]
            unpaced = None if traffic.is_paced else tag("span", "no limit on the pace")
            caption = tag("figcaption", tag("b", traffic.host), legend, unpaced)
            yield tag("figure", caption, chart(traffic, restarts))
        asked = sum(bool(host.load.requests) for host in self._overview.hosts)
        yield more(len(self._found.traffic), asked)

    def _sizes(self) -> Iterator[Content]:
        sizes = self._found.sizes
        if not sizes.types:
            yield _lead("There are no results.")
            return
        results = show_count(self._overview.reasons[Reason.RESULT], "result")
        total = show_size(sum(heap.bytes for _, heap in sizes.types))
        unknown = f" The size of {sizes.unknown:,} is not known." * bool(sizes.unknown)
        yield _lead(f"{results}, {total} in all.{unknown}")
        site = urls.origin(sizes.base) if sizes.base else ""
        folders = [(decoded(name.removeprefix(site)), heap) for name, heap in sizes.folders]
        yield tag("div", _heaps("Folder", folders), _heaps("Type", sizes.types), class_="pair")

    def _matches(self) -> Iterator[Content]:
        matches = self._found.matches
        if matches is None:
            return
        searched = show_count(matches.searched, "document")
        total = show_count(matches.total, "match")
        keyword = tag("q", self._job_info.options.get("keyword"))
        yield _lead(total, " for ", keyword, f" in {matches.matching:,} of {searched} searched.")
        yield (self._document(url, found) for url, found in matches.best)
        yield more(len(matches.best), matches.matching)

    def _document(self, url: str, found: Found) -> Markup:
        excerpts = [
            tag(
                "p",
                tag("small", match.place) if match.place else None,
                tag("bdi", match.before, tag("mark", match.words), match.after),
            )
            for match in found.matches
        ]
        title = tag("h3", link(url, self._home), tag("span", f"{found.total:,}", class_="count"))
        return tag("article", title, excerpts, more(len(excerpts), found.total) if excerpts else "")

    def _broken(self) -> Iterator[Content]:
        links, total = self._found.broken.links[:LISTED], self._found.count(BROKEN)
        if not links:
            yield _lead("None of the URLs that were requested is broken.")
            return
        yield _lead(f"{show_count(total, 'URL')} could not be had. The most linked come first.")
        rows = ([self._target(b), _cause(b.target), self._pages(b)] for b in links)
        yield table(("URL", "Problem", "Linked from"), rows, "list")
        yield more(len(links), total)
        if not self._found.broken.has_all_pages:
            yield _lead("The site is large, so other pages may have these links too.")

    def _target(self, broken: BrokenLink) -> Content:
        via = broken.via and tag("p", "by way of ", link(broken.via, self._home), class_="more")
        return [link(broken.target.url, self._home), via]

    def _pages(self, broken: BrokenLink) -> Content:
        pages = [tag("div", link(page, self._home)) for page in broken.pages]
        return [pages or "a seed", more(len(pages), broken.page_count)]

    def _refusals(self) -> Iterator[Content]:
        load, refused = self._overview.load, self._found.count(REFUSED)
        slowed = (
            f"{load.refusals:,} of {show_count(load.requests, 'request')} met a 429, 502 or 503"
        )
        yield _lead(
            f"{slowed}; the crawl backed off each time. " * bool(load.refusals),
            f"Access to {show_count(refused, 'URL')} was refused for good."
            if refused
            else "No URL was refused for good.",
        )
        yield from self._failures(self._found.refused, REFUSED)

    def _failures(self, failures: list[Ended], reasons: tuple[Reason, ...]) -> Iterator[Content]:
        if failures:
            rows = (
                [link(f.url, self._home), _cause(f), link(f.parent or "a seed", self._home)]
                for f in failures
            )
            yield table(("URL", "Problem", "Found on"), rows, "list")
            yield more(len(failures), self._found.count(reasons))

    def _left_out(self) -> Iterator[Content]:
        rows: list[list[Content]] = []
        for reason, examples in self._found.left_out.items():
            rule, number = rule_for(reason, self._job_info), self._overview.reasons[reason]
            phrase = reason.phrase.partition(" (see ")[0] if rule else reason.phrase
            cause = [_sentence(phrase), tag("div", tag("code", rule)) if rule else None]
            shown = [tag("div", link(example.url, self._home)) for example in examples]
            rows.append([cause, show_count(number, "URL"), [shown, more(len(shown), number)]])
        yield table(("Rule", "Left out", "Such as"), rows, "list") if rows else _lead("Nothing.")

    def _hosts(self) -> Iterator[Content]:
        hosts = self._overview.hosts
        rows = (host.cells for host in hosts[:_HOSTS])
        yield tag("div", table(HOST_COLUMNS, rows, "numbers"), class_="wide")
        yield more(_HOSTS, len(hosts))


def _lead(*content: Content) -> Markup:
    return tag("p", content, class_="lead")


def _sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def _cause(ended: Ended) -> Content:
    return [_sentence(ended.reason.phrase), " ", tag("small", ended.detail)]


def _heaps(title: str, heaps: list[tuple[str, Heap]]) -> Markup:
    largest, rest = heaps[0][1].bytes or 1, [heap for _, heap in heaps[ROWS:]]
    rows: list[list[Content]] = [
        [name, _bar(heap.bytes / largest), f"{heap.files:,}", show_size(heap.bytes)]
        for name, heap in heaps[:ROWS]
    ]
    if rest:
        files, size = sum(heap.files for heap in rest), sum(heap.bytes for heap in rest)
        rows.append([f"and {len(rest):,} more", None, f"{files:,}", show_size(size)])
    return table((title, "", "Results", "Size"), rows, "numbers heaps")


def _bar(share: float) -> Markup:
    bar = tag("rect", width=f"{max(share, 0.01):.1%}", height="100%", rx=2, class_="sent")
    return tag("svg", bar, class_="bar", aria_hidden="true")
