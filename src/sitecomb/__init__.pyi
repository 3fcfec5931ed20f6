from sitecomb.api.calls import archive, check, crawl, dry_run, get, grep, list_files, map_site, text
from sitecomb.api.job import Job
from sitecomb.api.keywords import Options
from sitecomb.api.page import Page
from sitecomb.api.pages import Pages
from sitecomb.api.readers import Reader
from sitecomb.api.records import Output
from sitecomb.api.results import (
    Chunk,
    Hit,
    ListedFile,
    MapEntry,
    Match,
    Results,
    SavedFile,
    TextRecord,
)
from sitecomb.api.summary import Failure, Summary
from sitecomb.assistant.call import mcp
from sitecomb.common.errors import CrawlError, OptionError, SitecombError, StorageError, UsageError
from sitecomb.common.model import ChangeCounts
from sitecomb.inspect.changes import Changes, UrlChange, changes
from sitecomb.inspect.report import BrokenLink, Report, report
from sitecomb.inspect.restore import LostVersion, Restoration, restore
from sitecomb.inspect.status import HostStatus, Status, status
from sitecomb.inspect.verify import Fault, Verification, verify
from sitecomb.inspect.why import Explanation, UrlVersion, why
from sitecomb.outputs.check.finding import Finding
from sitecomb.outputs.mirror.dry_run.results import PlannedFile
from sitecomb.ranking.call import SearchResults, search
from sitecomb.ranking.index import SearchResult
from sitecomb.replay.server import Server, serve
from sitecomb.store.queries import UrlStatus

__version__: str
__all__ = [
    "BrokenLink",
    "ChangeCounts",
    "Changes",
    "Chunk",
    "CrawlError",
    "Explanation",
    "Failure",
    "Fault",
    "Finding",
    "Hit",
    "HostStatus",
    "Job",
    "ListedFile",
    "LostVersion",
    "MapEntry",
    "Match",
    "OptionError",
    "Options",
    "Output",
    "Page",
    "Pages",
    "PlannedFile",
    "Reader",
    "Report",
    "Restoration",
    "Results",
    "SavedFile",
    "SearchResult",
    "SearchResults",
    "Server",
    "SitecombError",
    "Status",
    "StorageError",
    "Summary",
    "TextRecord",
    "UrlChange",
    "UrlStatus",
    "UrlVersion",
    "UsageError",
    "Verification",
    "archive",
    "changes",
    "check",
    "crawl",
    "dry_run",
    "get",
    "grep",
    "list_files",
    "map_site",
    "mcp",
    "report",
    "restore",
    "search",
    "serve",
    "status",
    "text",
    "verify",
    "why",
]  # fmt: skip
