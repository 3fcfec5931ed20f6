"""Time `text` beside trafilatura on the labelled pages, and beside `get` on the JDK manual.

    python -m benchmarks.text [--data FOLDER] [--trafilatura PYTHON] [--rounds N]

Ours is the whole command, from its start to the written file, with nginx on loopback. Theirs is
the time inside `trafilatura.extract` alone. Needs nginx-light and openjdk-17-doc.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.extraction import DATA
from benchmarks.timing import FAST, MANUAL, Cost, Figure, find_nginx, judge, measure, warm_up
from tests.support import nginx
from tests.support.command import COMMAND
from tests.support.extraction import labelled_pages

RIVAL = """
import pathlib, sys, time, trafilatura
pages = [path.read_text("utf-8") for path in pathlib.Path(sys.argv[1]).iterdir()]
start, cpu = time.perf_counter(), time.process_time()
for page in pages:
    trafilatura.extract(page)
print(time.perf_counter() - start, time.process_time() - cpu)
"""
ON_THE_MANUAL = {
    "get": ["get", "--output", "mirror"],
    "text to JSONL": ["text", "--output", "corpus.jsonl"],
    "text to a folder": ["text", "--output", "corpus"],
}
MOST_MB = 150


def median_cost(arguments, rounds):
    """Run the command that often, each time in an empty folder."""
    costs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            command, output, place, *rest = arguments
            line = [*COMMAND, command, output, os.path.join(folder, place), *rest, *FAST]
            # Some of the labelled pages are bot challenges, which are reported.
            costs.append(measure(line, fine=(0, 3)))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def beside_trafilatura(data, python, rounds, scratch):
    pages = scratch / "pages"
    pages.mkdir()
    for number, page in enumerate(labelled_pages(data)):
        (pages / f"{number}.html").write_text(page["html"], "utf-8", errors="replace")
    with nginx.serve(find_nginx(), pages, server="charset utf-8;") as server:
        urls = [server.url(f"/{name}") for name in os.listdir(pages)]
        (scratch / "urls.txt").write_text("\n".join(urls))
        ours = median_cost(
            [*ON_THE_MANUAL["text to JSONL"], "--urls", scratch / "urls.txt"], rounds
        )
    done = subprocess.run([python, "-c", RIVAL, pages], stdout=subprocess.PIPE, check=True)
    seconds, cpu = map(float, done.stdout.split())
    shutil.rmtree(pages)
    yield Figure(f"{len(urls):,} pages: text, s", ours.seconds)
    yield Figure(f"{len(urls):,} pages: trafilatura, s", seconds)
    yield Figure("text / trafilatura, time", ours.seconds / seconds, at_most=0.2)
    yield Figure("text / trafilatura, CPU", ours.cpu / cpu)


def beside_get(rounds):
    with nginx.serve(find_nginx(), MANUAL) as server:
        costs = {
            name: median_cost([*arguments, server.url()], rounds)
            for name, arguments in ON_THE_MANUAL.items()
        }
    get = costs.pop("get")
    yield Figure("JDK manual: get, s", get.seconds)
    for name, cost in costs.items():
        yield Figure(f"JDK manual: {name}, s", cost.seconds)
        yield Figure(f"{name} / get, time", cost.seconds / get.seconds, at_most=2)
        yield Figure(f"{name} / get, CPU", cost.cpu / get.cpu)
        yield Figure(f"{name}, largest process, MB", cost.peak_mb, at_most=MOST_MB)


def figures(arguments, scratch):
    yield from beside_get(arguments.rounds)
    if arguments.data.is_dir():
        yield from beside_trafilatura(
            arguments.data, arguments.trafilatura, arguments.rounds, scratch
        )
    else:
        print(f"The labelled pages are not in {arguments.data}")
    yield Figure("load average, last 5 minutes", os.getloadavg()[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of labelled pages")
    parser.add_argument("--trafilatura", default=sys.executable, help="a Python that has it")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        judge(figures(arguments, Path(scratch)))


if __name__ == "__main__":
    main()
