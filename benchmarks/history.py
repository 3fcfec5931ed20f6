"""What the history behind `sitecomb changes` costs, in CPU time and on disk.

    python -m benchmarks.history [FILES [PAGES]]

A tree of small files is served by nginx. The pages are of the JDK's manual, with a token in each
answer, so that every refresh must compare every page.
"""

import itertools
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import server
from benchmarks.timing import FAST, MANUAL, Figure, find_nginx, judge, measure, warm_up
from tests.support import nginx
from tests.support.command import patched

TABLES = ("versions", "comparisons", "changes", "readings", "texts")
# It adds up the CPU time of the two steps that the history adds to a pass.
TIMED = """
import time
from sitecomb.engine.passes import Pass
def timed(step):
    def run(*arguments, **details):
        start = time.process_time()
        step(*arguments, **details)
        with open({log!r}, "a") as log:
            print(time.process_time() - start, file=log)
    return run
Pass.compare, Pass._accept = timed(Pass.compare), timed(Pass._accept)
"""


def get(url, output, *options):
    """Return the cost of a run, the CPU seconds of those steps, and the bytes of the history."""
    log = output.with_suffix(".log")
    log.write_text("")
    program = patched(TIMED.format(log=str(log)))
    cost = measure([*program, "get", url, *FAST, "-o", output, *options])
    query = "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name IN "
    with closing(sqlite3.connect(output / ".sitecomb/state.db")) as db:
        [size] = db.execute(f"{query}{TABLES}").fetchone()
    return cost, sum(map(float, log.read_text().split())), size


def files(scratch, count):
    for number in range(count):
        path = scratch / f"tree/pub/{number // 500:03}/measurements-{number:06}.dat"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n")
    with nginx.serve(find_nginx(), scratch / "tree", server="autoindex on;") as site:
        first, first_own, size = get(site.url("/pub/"), scratch / "files")
        _, own, _ = get(site.url("/pub/"), scratch / "files")
    yield Figure("files: share of a first get's CPU, %", 100 * first_own / first.cpu, at_most=3)
    yield Figure("files: CPU seconds of a refresh", own, at_most=1.5)
    yield Figure("files: bytes on disk a URL", size / count)


def pages(scratch, count):
    paths = sorted(MANUAL.glob("java.base/**/*.html"))[:count]
    index = "".join(f'<a href="/{number}.html">page</a>' for number in range(len(paths))).encode()
    tokens = itertools.count()

    def content(path):
        if not (name := path[1:].removesuffix(".html")).isdecimal():
            return index if path == "/" else None
        return paths[int(name)].read_bytes() + b"<!-- %d -->" % next(tokens)

    with server.serve(content) as site:
        runs = [get(site.url("/"), scratch / "pages", "--depth", "1") for _ in range(3)]
    for name, (cost, *_) in zip(("first get", "first refresh", "later refresh"), runs, strict=True):
        yield Figure(f"pages: CPU ms a page, {name}", 1000 * cost.cpu / len(paths))
    yield Figure(
        "pages: kB of HTML a page", sum(p.stat().st_size for p in paths) / len(paths) / 1e3
    )
    yield Figure("pages: kB on disk a page", runs[-1][2] / len(paths) / 1e3)


def main(file_count=100_000, page_count=500):
    warm_up()
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        figures = [*files(Path(name), file_count), *pages(Path(name), page_count)]
    judge(figures)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
