"""Measures `grep` on scans, on a very large sheet, and on archives of two sizes.

    python -m benchmarks.documents [ocr] [sheet] [archives]

`ocr` needs the Debian packages debian-reference-en, poppler-utils and tesseract-ocr.
"""

import gzip
import json
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.timing import Figure, judge, measure, warm_up
from tests.support import documents
from tests.support.command import COMMAND

REFERENCE = Path("/usr/share/debian-reference/debian-reference.en.pdf")
PAGES = range(40, 240, 10)
PHRASES_A_PAGE = 10
ROWS = 1_000_000
MEMBERS = 300


def apart(function, *arguments):
    """Build an input in another process, as a command's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def poppler(program, page, *arguments):
    line = [program, "-f", str(page), "-l", str(page), *map(str, arguments)]
    return subprocess.run(line, capture_output=True, check=True).stdout


def write_scan(path):
    pictures = []
    for page in PAGES:
        _, size, _, pixels = poppler("pdftoppm", page, "-r", 200, "-gray", REFERENCE).split(
            b"\n", 3
        )
        pictures.append(documents.Picture(*map(int, size.split()), pixels))
    path.write_bytes(documents.pdf_of_pictures(*pictures))


def phrases():
    """Yield runs of three words, drawn at random from the lines of each page of the original."""
    chance = random.Random(0)
    for number, page in enumerate(PAGES, 1):
        text = poppler("pdftotext", page, REFERENCE, "-").decode()
        runs = sorted(set(re.findall(r"(?<!\S)(?=([A-Za-z]+ [A-Za-z]+ [A-Za-z]+)\s)", text)))
        yield from ((number, run) for run in chance.sample(runs, min(PHRASES_A_PAGE, len(runs))))


def ocr(folder):
    apart(write_scan, scan := folder / "scan.pdf")
    sample, result = list(phrases()), folder / "found.jsonl"
    # One search for every word spares reading the scan again for each phrase.
    options = ["--ocr", "-m", "regex", r"\S+", "--format", "jsonl", "-o", result]
    cost = measure([*COMMAND, "grep", *options, scan])
    matches = json.loads(result.read_text())["matches"]
    found = sum(
        any(m["page"] == page and phrase.lower() in m["snippet"].lower() for m in matches)
        for page, phrase in sample
    )
    yield Figure(f"OCR: share found of {len(sample)} phrases", found / len(sample), at_least=0.95)
    yield Figure("OCR: seconds a page", cost.seconds / len(PAGES))
    yield Figure("OCR: CPU seconds a page", cost.cpu / len(PAGES))


def sheet(folder):
    apart(documents.write_ledger, path := folder / "ledger.xlsx", ROWS)
    cost = measure([*COMMAND, "grep", f"Customer {ROWS}", path])
    yield Figure("a million rows: MB of xlsx", path.stat().st_size / 1e6)
    yield Figure("a million rows: peak MB", cost.peak_mb, at_most=500)
    yield Figure("a million rows: seconds", cost.seconds)
    yield Figure("a million rows: CPU seconds", cost.cpu)


def write_archive(path, count):
    chance = random.Random(0)
    words = [chance.randbytes(4).hex() for _ in range(5_000)]
    members = {f"{n}.txt": " ".join(chance.choices(words, k=2_000)).encode() for n in range(count)}
    members["last.txt"] = b"needle"
    if path.suffix == ".zip":
        path.write_bytes(documents.zipped(members))
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(documents.tarred(members), 1))
    else:
        mails = (documents.mailed("Hi", {n: gzip.compress(c, 1)}) for n, c in members.items())
        path.write_bytes(b"".join(b"From ann Thu Jan  1 00:00:00 2026\n" + m for m in mails))


def archives(folder):
    for ending in ("zip", "tar.gz", "mbox"):
        costs = []
        for count in (MEMBERS, 10 * MEMBERS):
            apart(write_archive, path := folder / f"{count}.{ending}", count)
            costs.append(measure([*COMMAND, "grep", "needle", path]))
        small, large = costs
        yield Figure(f"{ending} of {path.stat().st_size / 1e6:.0f} MB: CPU seconds", large.cpu)
        yield Figure(f"{ending}: peak MB", large.peak_mb)
        yield Figure(f"{ending}: CPU against a tenth of it", large.cpu / small.cpu, at_most=10)
        yield Figure(f"{ending}: memory against that", large.peak_mb / small.peak_mb, at_most=10)


def main():
    parts = {part.__name__: part for part in (ocr, sheet, archives)}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        judge(figure for name in sys.argv[1:] or parts for figure in parts[name](Path(folder)))


if __name__ == "__main__":
    main()
