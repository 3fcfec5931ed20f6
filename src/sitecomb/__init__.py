"""A polite, fast web crawler.

    for page in sitecomb.crawl("https://example.org/docs/", depth=2):
        print(page.url, page.title)

The names in `__all__` are the public API; the modules are not. Each name is imported on first
use, as the command and its parser processes need none of them. Type checkers read `__init__.pyi`.
"""

__version__ = "0.3.0"

_HOMES = {
    "api.calls": (
        *("archive", "check", "crawl", "dry_run", "get"),
        *("grep", "list_files", "map_site", "text"),
    ),
    "api.job": ("Job",),
    "api.keywords": ("Options",),
    "api.page": ("Page",),
    "api.pages": ("Pages",),
    "api.readers": ("Reader",),
    "api.records": ("Output",),
    "api.results": (
        *("Chunk", "Hit", "ListedFile", "MapEntry", "Match"),
        *("Results", "SavedFile", "TextRecord"),
    ),
    "api.summary": ("Failure", "Summary"),
    "assistant.call": ("mcp",),
    "common.errors": ("CrawlError", "OptionError", "SitecombError", "StorageError", "UsageError"),
    "inspect.changes": ("Changes", "UrlChange", "changes"),
    "inspect.report": ("BrokenLink", "Report", "report"),
    "inspect.restore": ("LostVersion", "Restoration", "restore"),
    "inspect.status": ("HostStatus", "Status", "status"),
    "inspect.verify": ("Fault", "Verification", "verify"),
    "inspect.why": ("Explanation", "UrlVersion", "why"),
    "common.model": ("ChangeCounts",),
    "outputs.check.finding": ("Finding",),
    "outputs.mirror.dry_run.results": ("PlannedFile",),
    "ranking.call": ("SearchResults", "search"),
    "ranking.index": ("SearchResult",),
    "replay.server": ("Server", "serve"),
    "store.queries": ("UrlStatus",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sitecomb.{module}"), name)
    raise AttributeError(f"module 'sitecomb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
