"""Score and time main-content extraction, beside trafilatura's if that is installed.

    python -m benchmarks.extraction [--data FOLDER] [--pages N] [--cache FILE]

The labelled pages are those of the held-out sites, on which nothing was trained. The manuals are
the Debian packages in PACKAGES. Our time is that of `extract`; trafilatura's includes its parse, so
ours is printed with the parse too.
"""

import argparse
import hashlib
import importlib.util
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from sitecomb.extract.main_content import extract, metadata
from tests.support.extraction import (
    HELD_OUT,
    MANUALS,
    code_of,
    f1,
    labelled_pages,
    text_of,
    tree_of,
    words,
)

PACKAGES = "python3.11-doc postgresql-doc-15 openjdk-17-doc debian-handbook"
DATA = Path(__file__).parents[2] / "shared" / "data" / "main-content"
FIELDS = ("title", "author", "date")


def ours(html):
    marks = [time.process_time()]
    tree = tree_of(html)
    marks.append(time.process_time())
    found = metadata(tree)
    marks.append(time.process_time())
    content = extract(tree)
    marks.append(time.process_time())
    return {
        **dict(zip(FIELDS, found, strict=False)),
        "code": code_of(content),
        "text": text_of(content),
        "parse": marks[1] - marks[0],
        "metadata": marks[2] - marks[1],
        "seconds": marks[3] - marks[2],
    }


class Rival:
    """Trafilatura's results, kept in a file between runs if one is named."""

    def __init__(self, cache):
        self.cache = cache
        self.known = json.loads(cache.read_text()) if cache and cache.exists() else {}
        self.is_installed = importlib.util.find_spec("trafilatura") is not None

    def result(self, html, *, is_manual):
        key = hashlib.sha256(html).hexdigest()
        if key not in self.known and self.is_installed:
            import trafilatura

            start = time.process_time()
            found = {"text": trafilatura.extract(html) or ""}
            found["seconds"] = time.process_time() - start
            if is_manual:
                found["code"] = trafilatura.extract(html, output_format="markdown") or ""
            else:
                stated = trafilatura.extract_metadata(html)
                found |= {field: getattr(stated, field, None) for field in FIELDS}
            self.known[key] = found
        return self.known.get(key)

    def save(self):
        if self.cache:
            self.cache.write_text(json.dumps(self.known))


def row(name, count, *figures):
    cells = "".join(f"{'-' if each is None else format(each, '.3f'):>13}" for each in figures)
    print(f"{name:22}{count:6}{cells}")


def heading(name, *columns):
    print(f"\n{name:22}{'count':>6}" + "".join(f"{column:>13}" for column in columns))


def average(results, measure, *others):
    """Return the mean of a measure over the results, or None if any is missing."""
    return mean(map(measure, results, *others)) if results and all(results) else None


def milliseconds(results, *keys):
    return average(results, lambda result: 1000 * sum(result[key] for key in keys))


def score(results, texts):
    return average(results, lambda result, text: f1(result["text"], text), texts)


def report_labelled(folder, rival):
    groups = defaultdict(list)
    for page in labelled_pages(folder):
        if page["part"] == HELD_OUT:
            html = page.pop("html").encode()
            entry = (page, ours(html), rival.result(html, is_manual=False))
            groups["all"].append(entry)
            groups[page["type"]].append(entry)
    heading("F1, held-out sites", "sitecomb", "trafilatura")
    for kind, entries in sorted(groups.items()):
        pages, *tools = zip(*entries, strict=True)
        labels = [page["content"] for page in pages]
        row(kind, len(pages), *(score(results, labels) for results in tools))

    pages, mine, theirs = zip(*groups["all"], strict=True)
    heading("CPU ms a page", "extract", "with parse", "metadata", "trafilatura")
    times = [("seconds",), ("seconds", "parse"), ("metadata",)]
    row(
        "all",
        len(pages),
        *(milliseconds(mine, *keys) for keys in times),
        milliseconds(theirs, "seconds"),
    )

    heading("Same as the label", "sitecomb", "trafilatura")
    for field in FIELDS:
        for name, is_labelled in ((field, True), (f"no {field}", False)):
            if chosen := [each for each in groups["all"] if bool(each[0][field]) == is_labelled]:
                pages, *tools = zip(*chosen, strict=True)
                row(name, len(pages), *(agreement(results, pages, field) for results in tools))


def agreement(results, pages, field):
    def is_same(result, page):
        return words(result[field] or "") == words(page[field] or "")

    return average(results, is_same, pages)


def share_whole(results, codes):
    if not all(results) or not any(codes):
        return None
    pairs = zip(results, codes, strict=True)
    return mean(code in result["code"] for result, blocks in pairs for code in blocks)


def report_manuals(count, rival):
    heading("Manuals", "F1", "trafilatura", "code whole", "trafilatura", "ms", "trafilatura")
    for name, manual in MANUALS.items():
        if not (pages := manual.sample(count)):
            print(f"{name:22}is missing: install {PACKAGES}")
            continue
        codes = [code_of(manual.expected(page)) for page in pages]
        texts = [text_of(manual.expected(page)) for page in pages]
        tools = (
            [ours(page) for page in pages],
            [rival.result(page, is_manual=True) for page in pages],
        )
        row(
            name,
            len(pages),
            *(score(results, texts) for results in tools),
            *(share_whole(results, codes) for results in tools),
            *(milliseconds(results, "seconds") for results in tools),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of labelled pages")
    parser.add_argument("--pages", type=int, default=60, help="how many of each manual")
    parser.add_argument("--cache", type=Path, help="a file that keeps trafilatura's results")
    arguments = parser.parse_args()
    rival = Rival(arguments.cache)
    extract(tree_of("<p>The first page loads the model."))
    if arguments.data.is_dir():
        report_labelled(arguments.data, rival)
    else:
        print(f"The labelled pages are not in {arguments.data}")
    report_manuals(arguments.pages, rival)
    rival.save()


if __name__ == "__main__":
    main()
