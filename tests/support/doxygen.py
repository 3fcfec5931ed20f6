"""A manual built by Debian's Doxygen. Its front page has no link: a script draws the menu."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs, nginx
from tests.support.waiting import PATIENCE

_HEADER = """/** @file */
/** @mainpage Tide station
    The harbour has been measured since the breakwater was built. */
/** @page datums Datums
    Heights are counted from the lowest astronomical ebb. */

/** Measures the sea. */
namespace tide {
/** Any instrument on the quay. */
class Gauge {
public:
    /** Takes a reading. */
    int read();
    /** The last reading. */
    int level;
};
/** A float in a stilling well follows the barnacle line. */
class Float : public Gauge {
public:
    /** Lifts it clear of the water. */
    void raise();
};
/** Turns a reading into a height. */
int height(int reading);
}
"""
TEXTS = [
    "The harbour has been measured since the breakwater was built.",
    "Heights are counted from the lowest astronomical ebb.",
    *("Measures the sea.", "Takes a reading.", "Lifts it clear of the water."),
    "Turns a reading into a height.",
]
_SETTINGS = "PROJECT_NAME=Tides\nGENERATE_LATEX=NO\nHAVE_DOT=NO\nQUIET=YES\n"


def build(home, *settings):
    """Build the manual in `home`, with settings such as `CREATE_SUBDIRS=YES`. Return its folder."""
    (home / "tide.h").write_text(_HEADER)
    done = subprocess.run(
        [needs.program("doxygen"), "-"],
        input=_SETTINGS + "\n".join(settings) + "\n",
        cwd=home,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return home / "html"


def pages(folder):
    """Return the path of each page, but for the frames that show search results."""
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*.html"))
    return {f"/{path}" for path in found if not path.startswith("search/")}


@contextmanager
def doxygen(*settings):
    """Serve the manual with nginx while the block lasts. Yield the server and its pages."""
    with tempfile.TemporaryDirectory(prefix="doxygen") as home:
        Path(home).chmod(0o755)
        folder = build(Path(home), *settings)
        with nginx.serve(needs.program("nginx"), folder) as server:
            yield server, pages(folder)
