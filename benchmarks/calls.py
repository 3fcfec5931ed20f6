"""Count the calls that a run makes for each URL, in all its processes.

    python -m benchmarks.calls [SOURCE ...]

Each SOURCE is the `src` folder of a checkout, and the default is this one's. Unlike a time, a count
hardly moves on a busy machine. It includes built-in functions, but is blind to the work within
them, such as parsing and SQL. Needs the Debian packages nginx-light and openjdk-17-doc.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import MANUAL, environment, find_nginx
from tests.support import nginx

HERE = Path(__file__).parent
PAGES = "java.sql.rowset", "java.naming"
SMALL_FILES = 500
# With more connections, timing would decide how many answers one turn of the loop takes.
SINGLY = "--rate", "0", "--connections", "1"


class Calls(NamedTuple):
    at_work: int
    in_imports: int


def calls(source, *arguments):
    with tempfile.TemporaryDirectory() as counts:
        path = os.pathsep.join(map(str, [HERE / "counting", source]))
        run = subprocess.run(
            [sys.executable, "-P", "-m", "sitecomb", *map(str, arguments), *SINGLY, "--quiet"],
            env=environment() | {"PYTHONPATH": path, "CALL_COUNTS": counts},
            capture_output=True,
            text=True,
        )
        if run.returncode:
            sys.exit(f"{run.args} exited with {run.returncode}:\n{run.stderr[-2000:]}")
        processes = [struct.unpack("2Q", file.read_bytes()) for file in Path(counts).iterdir()]
        return Calls(*map(sum, zip(*processes, strict=True)))


def count(source, manual, listing):
    """Yield each figure. Those for each URL leave out imports, and what a run on one page takes."""
    page = manual.url("/index.html")
    seeds = [manual.url(f"/{module}/module-summary.html") for module in PAGES]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        yield "grep of one page, in all", sum(calls(source, "grep", "java", "--depth", "0", page))
        for what, command, urls in [
            ("get", "get", seeds),
            ("refresh", "get", seeds),
            ("archive", "archive", seeds),
            ("get from a listing", "get", [listing.url("/")]),
        ]:
            server = manual if urls is seeds else listing
            one, many = (scratch / f"{command}-{server.folder}-{each}" for each in ("one", "many"))
            options = [command, "--external", "none", "--output"]
            start = calls(source, *options, one, "--depth", "0", urls[0]).at_work
            before = len(server.log)
            whole = calls(source, *options, many, *urls).at_work
            yield f"{what}, for each URL", (whole - start) // (len(server.log) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*", type=Path, metavar="SOURCE")
    sources = parser.parse_args().sources or [HERE.parent / "src"]
    program = find_nginx()
    with tempfile.TemporaryDirectory() as files:
        for number in range(SMALL_FILES):
            Path(files, f"{number}.csv").write_text(f"number\n{number}\n")
        with (
            nginx.serve(program, MANUAL) as manual,
            nginx.serve(program, files, server="autoindex on;") as listing,
        ):
            for source in sources:
                print(source)
                for what, number in count(source.resolve(), manual, listing):
                    print(f"  {what:36}{number:10,}", flush=True)


if __name__ == "__main__":
    main()
