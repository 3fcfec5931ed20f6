"""Takes from a crawl's state what `serve` says about the saved results."""

from collections import defaultdict
from dataclasses import dataclass, field

from sitecomb.common import urls
from sitecomb.common.model import Reason, Role, Verdict
from sitecomb.store import notes
from sitecomb.store.queries import UrlStatus
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import RunHistory
from sitecomb.store.versions import ComparedPass

_NOT_FETCHED = f"""
SELECT url, reason, detail FROM urls u WHERE (verdict = {Verdict.FAILED:d} OR reason = 'ROBOTS')
AND EXISTS (SELECT 1 FROM documents d WHERE d.url = u.url)"""
_STARTING_POINTS = f"""
SELECT url FROM urls WHERE role >= {Role.FORWARDED:d}
UNION SELECT url FROM documents WHERE is_listing = 1"""
_EMBEDDED_PAGES = f"""
SELECT u.url FROM urls u JOIN documents d ON d.url = u.url
WHERE u.role = {Role.ASSET:d} AND d.family = 'page'"""
_CRAWLS = "SELECT v.url, shape, family FROM versions v LEFT JOIN documents d ON d.url = v.url"


@dataclass(frozen=True, kw_only=True)
class CrawlFacts:
    """Holds them. A source with no state has none."""

    passes: list[ComparedPass] = field(default_factory=list)
    is_finished: bool = True
    updated: float = 0.0
    gone: frozenset[str] = frozenset()
    not_fetched: dict[str, UrlStatus] = field(default_factory=dict)  # by the current pass
    crawled: frozenset[str] = frozenset()  # origins that were wanted for their own sake
    embedded_pages: frozenset[str] = frozenset()  # saved only as parts of other pages
    # Commands with different seeds or options may fill one folder. These name each origin's.
    crawls: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot) -> "CrawlFacts":
        state, stream = snapshot.state, snapshot.state.db.stream
        crawls, with_pages = defaultdict[str, set[str]](set), set[str]()
        for url, shape, family in stream(_CRAWLS):
            if urls.is_web(url):
                crawls[urls.origin(url)].add(shape)
            if family == "page":
                with_pages.add(shape)
        crawled = {urls.origin(url) for (url,) in stream(_STARTING_POINTS) if urls.is_web(url)}
        crawled.update(origin for origin, each in crawls.items() if with_pages.isdisjoint(each))
        gone = stream("SELECT url FROM versions WHERE is_gone = 1")
        return cls(
            gone=frozenset(url for (url,) in gone),
            passes=state.versions.comparisons(),
            is_finished=state.get(notes.IS_FINISHED),
            updated=RunHistory.of(state).updated or 0.0,
            not_fetched={
                url: UrlStatus.of(url, Reason[name], detail)
                for url, name, detail in stream(_NOT_FETCHED)
            },
            crawled=frozenset(crawled),
            embedded_pages=frozenset(url for (url,) in stream(_EMBEDDED_PAGES)),
            crawls=dict(crawls),
        )


def stored_text(snapshot: Snapshot, url: str, sha256: str) -> str | None:
    """Return the text that the history of changes keeps of one of a URL's bodies."""
    query = (
        "SELECT old_text FROM changes WHERE url = ? AND old_sha256 = ? "
        "UNION SELECT text FROM changes WHERE url = ? AND sha256 = ?"
    )
    digests = snapshot.state.db.execute(query, (url, sha256) * 2).fetchall()
    return next(filter(None, (snapshot.state.versions.text(each) for (each,) in digests)), None)
