"""Score and time the layout of PDFs, beside liteparse's and pdf-inspector's if they are installed.

    python -m benchmarks.pdf [--languages en fr ja] [--pages N] [PDF ...]

The Debian Reference (debian-reference-en and so on) comes as a PDF and as HTML, which says what the
headings, rows and paragraphs are. Text is compared by its letters and digits. About a sixth of the
paragraphs cannot match, as the HTML edition spells out its cross-references.

Each further PDF is checked for letters that its lines have and its layout lacks. `--pages` repeats
the English book to that length, for the memory that `text` then takes.
"""

import argparse
import importlib.util
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import pypdfium2
import turbohtml
from markdown_it import MarkdownIt

from sitecomb.documents.readers.pdf.layout import document as layout
from sitecomb.documents.readers.pdf.layout.signs import key_of
from sitecomb.extract.markdown.document import from_document

BOOK = Path("/usr/share/debian-reference")
PEAK = """
import resource, sys
from sitecomb.extract.markdown.document import from_document
from_document(sys.argv[1], "a.pdf", "")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def ours(path):
    return from_document(path, "a.pdf", "").markdown


def liteparse(path):
    import liteparse

    parser = liteparse.LiteParse(ocr_enabled=False, quiet=True, output_format="markdown")
    return parser.parse(path).text


def pdf_inspector(path):
    import pdf_inspector

    return pdf_inspector.process_pdf(path).markdown


def parse_xhtml(path):
    # In HTML, <a/> would stay open around the paragraphs that follow.
    return turbohtml.parse(
        re.sub(r"<(a|div|span|td|p)( [^<>]*)?/>", r"<\1\2></\1>", path.read_text())
    )


def keys(trees, selector):
    return [key_of(node.text) for tree in trees for node in tree.select(selector)]


def rows(trees, selector):
    found = (row for tree in trees for row in tree.select(selector))
    return {tuple(filter(None, keys([row], "td, th"))) for row in found}


def scores(markdown, language):
    pages = {path.name: parse_xhtml(path) for path in BOOK.glob(f"*.{language}.html")}
    chapters = [tree for name, tree in pages.items() if name.startswith("ch")]
    markdown = re.sub(r"<!--.*?-->", "", markdown)
    made = [turbohtml.parse(MarkdownIt().enable("table").render(markdown))]

    wanted = set(keys(chapters, "h2.title, h3.title, h4.title"))
    allowed = tuple(keys(pages.values(), "h1, h2, h3, h4, h5, th"))
    found = keys(made, "h1, h2, h3, h4, h5, h6")
    recall = len(wanted.intersection(found)) / len(wanted)
    precision = sum(any(title.endswith(each) for title in allowed) for each in found) / len(found)

    true_rows = rows(chapters, ".table-contents tbody tr")
    whole = keys(made, "body")[0]
    prose = [p.text for tree in chapters for p in tree.select("div.section > p")]
    long = {key_of(text) for text in prose if len(text) > 150}
    return (
        2 * recall * precision / (recall + precision),
        len(true_rows & rows(made, "tr")) / len(true_rows),
        sum(text in whole for text in long) / len(long),
    )


def compare(language):
    path = str(BOOK / f"debian-reference.{language}.pdf")
    with pypdfium2.PdfDocument(path) as book:
        count = len(book)
    others = [
        each for each in (liteparse, pdf_inspector) if importlib.util.find_spec(each.__name__)
    ]
    for convert in (ours, *others):
        started = time.process_time()
        markdown = convert(path)
        cost = 1000 * (time.process_time() - started) / count
        shown = "headings {:.3f}, rows {:.3f}, paragraphs {:.3f}".format(
            *scores(markdown, language)
        )
        print(f"{language} {convert.__name__:14} {shown}, {cost:.1f} ms a page")


def count_lost_letters(paths):
    pages = lost = 0
    for path in paths:
        laid_out = from_document(path, "a.pdf", "").pages
        with mock.patch.object(layout, "_drafts", return_value={}):
            plain = from_document(path, "a.pdf", "").pages
        for before, after in zip(plain, laid_out, strict=True):
            pages += 1
            lost += sum(n for c, n in (Counter(before) - Counter(after)).items() if c.isalpha())
    print(f"{lost} letters lost on {pages:,} pages of {len(paths)} files")


def measure_memory(count):
    with tempfile.TemporaryDirectory() as folder, pypdfium2.PdfDocument.new() as long:
        with pypdfium2.PdfDocument(BOOK / "debian-reference.en.pdf") as book:
            long.import_pages(book, [index % len(book) for index in range(count)])
        long.save(path := f"{folder}/long.pdf")
        done = subprocess.run([sys.executable, "-c", PEAK, path], capture_output=True, check=True)
    print(f"{count:,} pages take {int(done.stdout):,} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--languages", nargs="*", default=["en", "fr", "ja"])
    parser.add_argument("--pages", type=int)
    parser.add_argument("files", nargs="*")
    asked = parser.parse_args()
    if asked.pages:
        measure_memory(asked.pages)
    for language in asked.languages:
        compare(language)
    if asked.files:
        count_lost_letters(asked.files)


if __name__ == "__main__":
    main()
