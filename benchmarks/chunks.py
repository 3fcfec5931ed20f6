"""Check the chunks of the Python and PostgreSQL manuals, and time them beside whole pages.

    python -m benchmarks.chunks

Needs python3.11-doc and postgresql-doc-15. It exits with 1 if it finds a fault.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from tests.support.command import COMMAND
from tests.support.manual_chunks import faults_in

MANUALS = ("/usr/share/doc/python3.11/html", "/usr/share/doc/postgresql-doc-15/html")


def records(manual, *options):
    """Return the records of the manual's pages, and the CPU seconds that they took."""
    before = sum(os.times()[2:4])
    command = [*COMMAND, "text", manual, "--type", "html", "--format", "jsonl", "-q", *options]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return list(map(json.loads, lines)), sum(os.times()[2:4]) - before


def main():
    has_faults = False
    for manual in MANUALS:
        (pages, whole), (chunks, cut) = records(manual), records(manual, "--chunks")
        median = statistics.median(len(chunk["markdown"]) for chunk in chunks)
        print(f"{manual}: {len(pages):,} pages in {whole:.1f} CPU s")
        print(f"  {len(chunks):,} chunks in {cut:.1f} CPU s, of {median:.0f} characters (median)")
        faults = faults_in(pages, chunks, Path("/"))
        print(f"  faults: {dict(faults) or 'none'}")
        has_faults |= bool(faults)
    return has_faults


if __name__ == "__main__":
    sys.exit(main())
