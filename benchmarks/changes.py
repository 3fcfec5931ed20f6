"""Whether `changes` names every planted edit on real applications, and nothing else.

    python -m benchmarks.changes [redmine] [fossil] [hugo] [--wait SECONDS] [--keep DIR]

Each site is mirrored, refreshed twice, edited, and refreshed twice more. A request is extra if it
repeats one, or if the pass before did not make it. A row is unexplained if its URL shows no edit.

It needs Debian's redmine, redmine-sqlite, fossil, hugo and nginx, and the right to make a network
namespace.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.timing import Figure, judge
from tests.support import namespace
from tests.support.command import Command
from tests.support.fossil import fossil
from tests.support.hugo import hugo
from tests.support.redmine import redmine
from tests.support.watching import watch

SITES = {"redmine": redmine, "fossil": fossil, "hugo": hugo}
COLUMNS = ("exit", "requests", "extra", "rows", "missed", "unexplained")
MOST_LISTED = 8


def show(one, origin):
    """Print a pass's line of the table, and below it what went wrong."""
    counts = (one.code, len(one.requested), one.extra)
    counts += (len(one.rows), len(one.missed), len(one.unexplained))
    print(f"  {one.name:12}" + "".join(f"{count:13}" for count in counts))
    details = {
        "missed": [edit.kind for edit in one.missed],
        "has a row, but is not in its diff": [edit.kind for edit in one.not_in_diff],
        "unexplained": [f"{row['change']} {row['url']}" for row in one.unexplained],
        "no row, but shows an edit made elsewhere": one.unreported,
        "differs beyond the known noise": one.unsteady,
    }
    for what, items in details.items():
        if items:
            more = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
            print(f"      {what}: {', '.join(items[:MOST_LISTED]).replace(origin, '')}{more}")
    sys.stdout.flush()


def keep(one, folder):
    """Write a pass's summary, requests and rows beside the mirror."""
    rows = [
        f"{json.dumps(row | {'diff': None})}\n{row['diff'] or ''}".rstrip("\n") for row in one.rows
    ]
    text = "\n".join([one.said, *one.requested, "", *rows, ""])
    (folder / f"{one.name.replace(' ', '-')}.txt").write_text(text)


def figures(name, folder, wait):
    passes = []
    print(f"{name:14}" + "".join(f"{column:>13}" for column in COLUMNS), flush=True)
    with namespace.loopback_only(), SITES[name]() as site:
        for one in watch(Command(folder), site, wait):
            show(one, site.origin)
            keep(one, folder)
            passes.append(one)
    first, refresh, second, edited, last = passes
    found = len(edited.planted) - len(edited.missed)
    clean = sum(not one.unexplained for one in passes[1:])
    size = len(first.requested)
    return [
        Figure(f"{name}: planted edits found", found, at_least=len(edited.planted)),
        Figure("refreshes with no unexplained row", clean, at_least=len(passes) - 1),
        Figure("passes with exit code 0", sum(not p.code for p in passes), at_least=len(passes)),
        Figure("share of extra requests, first refresh", refresh.extra / size, 0.1),
        Figure("the same, later and with no edit", max(second.extra, last.extra) / size, 0.02),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(SITES)}")
    parser.add_argument(
        "--wait",
        type=float,
        default=65,
        metavar="SECONDS",
        help="between passes; the default of 65 lets an age in minutes move",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="keep each mirror, and each pass's rows, in DIR/NAME",
    )
    options = parser.parse_args()
    names = list(dict.fromkeys(options.names or SITES))
    for name in names:
        if name not in SITES:
            parser.error(f"{name} is not one of {', '.join(SITES)}")
        if options.keep and (options.keep / name).exists():
            parser.error(f"{options.keep / name} exists, and the first pass needs a new folder")
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[variable]
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            folder = (options.keep or Path(scratch)) / name
            folder.mkdir(parents=True)
            try:
                results += figures(name, folder, options.wait)
            except pytest.skip.Exception as lack:
                sys.exit(f"{name}: {lack}")
    judge(results)


if __name__ == "__main__":
    main()
