"""Score `search` by two manuals' own indexes, and time it on the JDK manual.

    python -m benchmarks.search [--scorer FILE] [--only quality|speed|growth]

The scorer needs lxml. The rest needs nginx-light, openjdk-17-doc, postgresql-doc-15 and
python3.11-doc.
"""

import argparse
import os
import runpy
import shutil
import statistics
import tempfile
import time
import urllib.parse
import urllib.request
from functools import partial
from pathlib import Path

import sitecomb
from benchmarks.timing import FAST, MANUAL, Figure, find_nginx, judge, measure, warm_up
from sitecomb.ranking.index import SearchIndex
from tests.support import nginx
from tests.support.command import COMMAND

SCORER = Path(__file__).parents[2] / "shared" / "tools" / "score_search.py"
LEAST_SCORES = {"postgresql-doc-15": 0.76, "python3.11": 0.90}
QUERIES = (
    *("string", "the", "HashMap.computeIfAbsent", "read a file line by line", "thread pool size"),
    *('"thread safe" -deprecated', "concurent hashmap", "how do I parse a date with a time zone"),
)


def quality(scorer, folder):
    tool = runpy.run_path(str(scorer))
    for name, least in LEAST_SCORES.items():
        root, corpus = Path("/usr/share/doc", name, "html"), folder / name
        asked = tool["questions"](tool["index_entries"](root), tool["copy_pages"](root, corpus))
        index = SearchIndex(corpus)
        found = (index.search(query).results for query, _ in asked)
        pages = [[os.path.relpath(r.url.partition("#")[0], corpus) for r in each] for each in found]
        yield Figure(f"mean reciprocal rank, {name}", tool["mrr"](asked, pages), at_least=least)


def run(*arguments):
    return measure([*COMMAND, *map(str, arguments), "--quiet"], fine=(0, 1))


def speed(folder):
    mirror = folder / "mirror"
    with nginx.serve(find_nginx(), MANUAL) as server:
        run("get", server.url(), "--output", mirror, *FAST)
    text = run("text", mirror, "--output", folder / "corpus.jsonl")
    first = run("search", "string", mirror)
    yield Figure("text, s", text.seconds)
    yield Figure("first search, s", first.seconds)
    yield Figure("first search / text, time", first.seconds / text.seconds, at_most=1.3)
    yield Figure("first search / text, CPU", first.cpu / text.cpu)
    yield Figure("first search, largest process, MB", first.peak_mb, at_most=300)
    files = (mirror / ".sitecomb" / "search").rglob("*")
    yield Figure("index, MB", sum(each.stat().st_size for each in files) / 1e6)
    later = [run("search", query, mirror).seconds for query in QUERIES]
    yield Figure("later search, median, s", statistics.median(later))
    yield Figure("later search, slowest, s", max(later), at_most=0.3)
    served = in_serve(mirror)
    yield Figure("in serve, median, ms", statistics.median(served))
    yield Figure("in serve, slowest, ms", max(served), at_most=30)
    page = next(mirror.rglob("HashMap.html"))
    page.write_bytes(page.read_bytes().replace(b"Hash table", b"Albatross table"))
    yield Figure("after one edit, s", run("search", "albatross", mirror).seconds, at_most=2)
    yield Figure("it is found", len(sitecomb.search("albatross", mirror)), at_least=1)


def in_serve(mirror):
    """Return the median milliseconds of each query's page."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def timed(url):
        start = time.perf_counter()
        with opener.open(url) as answer:
            answer.read()
        return 1000 * (time.perf_counter() - start)

    with sitecomb.serve(mirror) as server:
        urls = (f"{server.url}_sitecomb/search?q={urllib.parse.quote(q)}" for q in QUERIES)
        return [statistics.median(timed(url) for _ in range(5)) for url in urls]


def growth(folder):
    """Index the manual's pages once, and then ten hard-linked copies of them."""
    pages = shutil.ignore_patterns("*.js", "*.css", "*.png", "*.svg")
    shutil.copytree(MANUAL, one := folder / "one", ignore=pages, ignore_dangling_symlinks=True)
    for number in range(10):
        shutil.copytree(one, folder / "ten" / str(number), copy_function=os.link)
    small, large = (run("search", "string", folder / name) for name in ("one", "ten"))
    yield Figure("ten times the input, CPU", large.cpu / small.cpu, at_most=11)
    yield Figure("ten times the input, largest process, MB", large.peak_mb)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scorer", type=Path, default=SCORER, help="the file score_search.py")
    parser.add_argument("--only", choices=["quality", "speed", "growth"])
    arguments = parser.parse_args()
    parts = {"quality": partial(quality, arguments.scorer), "speed": speed, "growth": growth}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = os.path.join(scratch, "cache")
        warm_up()
        chosen = (part for name, part in parts.items() if arguments.only in (None, name))
        judge(figure for part in chosen for figure in part(Path(scratch)))


if __name__ == "__main__":
    main()
