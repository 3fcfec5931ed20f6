"""A real Datasette, which .ci/apps installs. Start it inside `namespace.loopback_only()`.

It shows one table of 255 boats, 100 to a page. Every column can be sorted by, four are offered as
facets, and every view links to its own JSON, CSV and SQL.
"""

import random
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.application import Application
from tests.support.nginx import listening
from tests.support.wikis import APPS

_FACETS = {
    "kind": ("ketch", "sloop", "trawler", "ferry", "tug"),
    "port": ("Aberdeen", "Bergen", "Cork", "Dieppe", "Esbjerg", "Falmouth", "Gdynia"),
    "hull": ("steel", "wood", "glass fibre"),
    "built": tuple(range(1990, 2002)),
}
_FIRST = "Amber Bold Calm Dark Early Fair Grey High Idle Jolly Keen Lone Merry North Old Proud Red"
_SECOND = "Auk Bream Crane Dawn Eider Fulmar Gull Heron Isle Jade Kite Lark Mist Nymph Otter"
NAMES = [f"{first} {second}" for first in _FIRST.split() for second in _SECOND.split()]
# What only a row's own page has.
ROW_TITLES = [f">boats: {number}</h1>" for number in range(1, len(NAMES) + 1)]
ROW_PAGES = {f"/harbour/boats/{number}": name for number, name in enumerate(NAMES, 1)}


def _rows():
    for number, name in enumerate(NAMES, 1):
        chance = random.Random(name)
        yield number, name, *map(chance.choice, _FACETS.values()), chance.randrange(60, 900) / 10


class Datasette(Application):
    """A running Datasette."""

    LOG_LINE = r'"(?P<method>[A-Z]+) (?P<path>\S+) HTTP/[\d.]+" (?P<status>\d{3})'


@contextmanager
def datasette():
    """Run Datasette for as long as the block lasts."""
    program = needs.folder(APPS / "datasette") / "bin/python"
    with tempfile.TemporaryDirectory(prefix="datasette") as home:
        site = Datasette(Path(home))
        with closing(sqlite3.connect(site.home / "harbour.db")) as db, db:
            columns = "id INTEGER PRIMARY KEY, name, kind, port, hull, built INTEGER, length REAL"
            db.execute(f"CREATE TABLE boats ({columns})")
            db.executemany("INSERT INTO boats VALUES (?, ?, ?, ?, ?, ?, ?)", _rows())
        command = [program, "-u", "-m", "datasette", "harbour.db", "--port", str(site.port)]
        # By default, a busy machine would be offered fewer facets.
        for limit in ("facet_suggest_time_limit_ms", "facet_time_limit_ms", "sql_time_limit_ms"):
            command += ["--setting", limit, "20000"]
        with (
            (site.home / "server.log").open("w") as log,
            listening(command, site.port, cwd=home, stdout=log, stderr=subprocess.STDOUT),
        ):
            yield site
