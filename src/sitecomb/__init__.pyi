from sitecomb.api.calls import archive, crawl, get, grep, list_files, map_site
from sitecomb.api.job import Job
from sitecomb.api.keywords import Options
from sitecomb.api.page import Page
from sitecomb.api.pages import Pages
from sitecomb.api.readers import Reader
from sitecomb.api.records import Output
from sitecomb.api.results import Hit, ListedFile, MapEntry, Match, Results, SavedFile
from sitecomb.api.summary import Failure, Summary
from sitecomb.errors import CrawlError, OptionError, SitecombError, StorageError, UsageError

__version__: str
__all__ = [
    "CrawlError",
    "Failure",
    "Hit",
    "Job",
    "ListedFile",
    "MapEntry",
    "Match",
    "OptionError",
    "Options",
    "Output",
    "Page",
    "Pages",
    "Reader",
    "Results",
    "SavedFile",
    "SitecombError",
    "StorageError",
    "Summary",
    "UsageError",
    "archive",
    "crawl",
    "get",
    "grep",
    "list_files",
    "map_site",
]
