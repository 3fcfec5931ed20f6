"""Memory, pace, Ctrl-C and resuming on a generated site, and `list` on a large tree of folders.

    python -m benchmarks.scale [--urls N] [--only get|list]

A million URLs need about 6 GB of temporary space.
"""

import argparse
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.server import serve
from benchmarks.timing import FAST, Figure, judge, measure, running, warm_up
from tests.support.command import COMMAND

MOST_MB = 250
FOLDERS, FILES_IN_EACH = 500, 1_000
INTERRUPTED_AT = 0.85
PROSE = "<p>A paragraph that stands for the text of a page, and is much like the next.</p>" * 20


def page(count, path):
    """Each page leads to one new page and five earlier ones, so all tenths do like work.

    Only the first pages lead to more. They open a queue of a fiftieth of the site.
    """
    if not path.endswith(".html"):
        return None
    number, width = int(path.rpartition("/")[2].removesuffix(".html")), count // 50
    targets = [*range(10 * number + 1, min(10 * number + 11, width)), number + width]
    targets += [hash((number, salt)) % (number + 1) for salt in range(5)]
    links = "".join(f'<a href="/{n % 997}/{n}.html">{n}</a>' for n in targets if 0 < n < count)
    return f"<!doctype html><title>Page {number}</title>{PROSE}{links}".encode()


def listing(path):
    """As nginx writes it."""
    if not path.endswith("/"):
        return None
    if path == "/":
        entries = [(f"folder-{n}/", "-") for n in range(FOLDERS)]
    else:
        entries = [(f"{path[8:-1]}-file-{n}.zip", 1_000 + n) for n in range(FILES_IN_EACH)]
    rows = "".join(
        f'<a href="{name}">{name}</a>{"":{51 - len(name)}}01-Mar-2024 12:00{size:>20}\r\n'
        for name, size in entries
    )
    return (
        f"<html><head><title>Index of {path}</title></head><body><h1>Index of {path}</h1>"
        f'<hr><pre><a href="../">../</a>\r\n{rows}</pre><hr></body></html>'
    ).encode()


def mirror(scratch, count):
    with serve(partial(page, count)) as server:
        command = [*COMMAND, "get", *FAST, "--output", scratch / "site", server.url("/0.html")]
        times = server.asked_at
        with running(command) as run:
            while len(times) < INTERRUPTED_AT * count:
                if run.process.poll() is not None:
                    sys.exit(f"the crawl ended after {len(times):,} requests")
                time.sleep(0.05)
            run.process.send_signal(signal.SIGINT)
            interrupted_at = time.perf_counter()
            first = run.wait(fine=(130,))
            stopping = time.perf_counter() - interrupted_at
        before = len(times)
        with running(command) as run:
            second = run.wait()
        resuming = times[before] - run.started_at
    saved = sum(1 for _ in (scratch / "site").rglob("*.html"))
    if saved != count:
        sys.exit(f"{saved:,} of {count:,} pages were saved")
    tenth = count // 10
    early, late = tenth / (times[tenth] - times[0]), tenth / (times[-1] - times[-1 - tenth])
    return [
        Figure(f"get of {count:,} URLs: seconds", first.seconds + second.seconds),
        Figure("  peak MB", max(first.peak_mb, second.peak_mb), MOST_MB),
        Figure("  URLs a second, first tenth", early),
        Figure("  URLs a second, last tenth", late),
        Figure("  last tenth over first", late / early, at_least=0.7),
        Figure("  seconds to stop on Ctrl-C", stopping, 3),
        Figure("  seconds to a resume's first request", resuming, 3),
        Figure("  pages fetched twice", len(times) - count - 2),
    ]


def large_list(scratch):
    count, result = FOLDERS * FILES_IN_EACH, scratch / "list.txt"
    with serve(listing) as server:
        cost = measure([*COMMAND, "list", *FAST, "--output", result, server.url()])
    with result.open() as lines:
        if (listed := sum(1 for _ in lines)) != count:
            sys.exit(f"{listed:,} of {count:,} files were listed")
    return [
        Figure(f"list of {count:,} files: seconds", cost.seconds, 30),
        Figure("  CPU seconds", cost.cpu),
        Figure("  peak MB", cost.peak_mb, MOST_MB),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--urls", type=int, default=100_000, metavar="N")
    parser.add_argument("--only", choices=("get", "list"))
    options = parser.parse_args()
    if options.urls < 20_000:
        parser.error("--urls must be at least 20000")
    warm_up()
    with tempfile.TemporaryDirectory(prefix="scale") as folder:
        # A child's peak memory starts at its parent's, which the record of requests raises.
        figures = [] if options.only == "get" else large_list(Path(folder))
        figures += [] if options.only == "list" else mirror(Path(folder), options.urls)
    judge(figures)


if __name__ == "__main__":
    main()
