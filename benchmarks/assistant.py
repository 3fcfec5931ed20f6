"""Time the tools of a running MCP server, and see that it does not grow over 1,000 calls.

    python -m benchmarks.assistant

Needs nginx-light and postgresql-doc-15.
"""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.timing import Figure, find_nginx, judge
from tests.support import nginx
from tests.support.assistant import connected

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
QUERIES = ("wal_level", "create an index without locking", '"foreign key" -trigger', "vacum", "the")
ROUNDS = 250  # of four calls each


def usage(server):
    """Return the megabytes and the open files of the server and its parsers."""
    processes = [server, *server.children(recursive=True)]
    return sum(p.memory_info().rss for p in processes) / 1e6, sum(p.num_fds() for p in processes)


def figures(ask, site):
    while ask("crawl", url=site.url("/"))["state"] == "running":
        pass
    (server,) = (p for p in psutil.Process().children() if "mcp" in p.cmdline())
    pages = itertools.cycle(site.url(f"/{path.name}") for path in MANUAL.glob("sql-drop*.html"))
    queries = itertools.cycle(QUERIES)
    calls = {
        "fetch": lambda: ask("fetch", url=next(pages)),
        "search": lambda: ask("search", query=next(queries)),
        "read": lambda: ask("read", url=next(pages)),
        "sites": lambda: ask("sites"),
    }
    times = {name: [] for name in calls}
    for number in range(25 + ROUNDS):
        if number == 25:
            before, times = usage(server), {name: [] for name in calls}
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(1000 * (time.perf_counter() - start))
    after = usage(server)
    for name, most in {"fetch": 150, "search": 50, "read": None, "sites": None}.items():
        yield Figure(f"{name}, median, ms", statistics.median(times[name]))
        yield Figure(
            f"{name}, 95th percentile, ms", statistics.quantiles(times[name], n=20)[-1], most
        )
    yield Figure("memory after 100 calls, MB", before[0])
    yield Figure("memory after 1,000 more, MB", after[0], at_most=round(1.05 * before[0]))
    yield Figure("open files after 1,000 more", after[1], at_most=before[1])


def main():
    with (
        tempfile.TemporaryDirectory() as library,
        nginx.serve(find_nginx(), MANUAL) as site,
        connected("--library", library, "--allow-private", "--rate", 0) as ask,
    ):
        found = list(figures(ask, site))
    judge(found)


if __name__ == "__main__":
    main()
