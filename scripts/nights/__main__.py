"""Refresh a mirror of a changing, failing site for many nights, and count the broken promises.

    python -m scripts.nights --nights 1000 --seed 1

It exits with 1 if there are any. To look into one, run its seed again with `--stop --keep DIR`.
The seed fixes the edits and faults; the clock in the pages and the instant of a kill are real.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from scripts.nights.nightly import Options, run


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m scripts.nights",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--nights", type=int, default=1000, metavar="N")
    add("--seed", type=int, default=1, metavar="N")
    add("--stop", action="store_true", help="stop after the first night with a violation")
    add("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it there")
    add("--examples", type=int, default=3, metavar="N", help="nights shown in full for each kind")
    add("--connections", type=int, default=1, metavar="N", help="over 1, a seed repeats less well")
    add("--no-versions", dest="versions", action="store_false", help="skip `restore` and `why`")
    arguments = vars(parser.parse_args())
    kept = arguments.pop("keep")
    if kept and kept.exists():
        parser.error(f"{kept} exists already")
    # Without bytecode, each of several thousand commands would compile the package anew.
    os.environ.update(NETRC=os.devnull, PYTHONDONTWRITEBYTECODE="")
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        report = run(Options(**arguments), folder, sys.stdout)
    return 1 if report.violations else 0


if __name__ == "__main__":
    sys.exit(main())
