"""`--ocr`, with the real Tesseract unless a test is about its failures."""

import json
import os
import sys

import pytest

import sitecomb as api
from tests.support import documents as make
from tests.support import needs
from tests.support.documents import Picture, pdf_of_pictures

pytestmark = pytest.mark.usefixtures("tesseract")
WORDS = "The harbour master signed the order"


@pytest.fixture
def tesseract():
    return needs.tesseract()


@pytest.fixture(scope="module")
def picture():
    return Picture.of_text(WORDS)


def search(sitecomb, keyword, *arguments, **details):
    """Return the exit code, each match's file and place, and the reasons for what is unsearched."""
    run = sitecomb("grep", "--rate", 0, "--format", "json", keyword, *arguments, **details)
    report = json.loads(run.out)
    found = [(r["url"].split("/")[-1], m["place"]) for r in report["results"] for m in r["matches"]]
    for match in (m for r in report["results"] for m in r["matches"]):
        assert match.get("ocr", False) == (match["place"] or "").endswith("OCR")
    return run.code, sorted(found), [entry["reason"] for entry in report["unsearched"]]


def with_program(folder, code):
    """Return an environment in which this stands in for Tesseract."""
    listing = "import sys\nif '--list-langs' in sys.argv: print('eng'); sys.exit()"
    (folder / "tesseract").write_text(f"#!{sys.executable}\n{listing}\n{code}")
    (folder / "tesseract").chmod(0o755)
    return os.environ | {"PATH": str(folder)}


def test_only_scanned_pages_are_read_and_their_matches_are_marked(site, sitecomb, picture):
    site.file("/a.pdf", pdf_of_pictures("A typed harbour", picture, stamp="Copy for the harbour"))
    line = ["harbour", site.url("/a.pdf"), "--state", "state"]
    typed = [("a.pdf", "page 1"), ("a.pdf", "page 2")]

    assert search(sitecomb, *line) == (3, typed, ["scanned: no text on page 2, try --ocr"])
    for status in (200, 304):
        assert search(sitecomb, *line, "--ocr") == (0, [*typed, ("a.pdf", "page 2, OCR")], [])
        assert site.log[-1].status == status


def test_pictures_are_read_wherever_they_are(site, sitecomb, picture):
    blank = Picture(8, 8, b"\xff" * 64)
    files = {
        "a.tif": make.tiff(Picture.of_text("Nothing of note here"), picture, blank),
        "b.zip": make.zipped({"c.png": picture.png()}),
        "d.docx": make.with_members(make.docx(), {"word/media/e.png": picture.png()}),
    }
    links = "".join(f"<a href={name}>file</a>" for name in files)
    site.html("/", f"<img src=shown><script src=a.js></script>{links}")
    for name, body in (files | {"shown": picture.png(), "a.js": WORDS}).items():
        site.file(f"/{name}", body)

    assert search(sitecomb, "harbour master", site.url(), "--ocr") == (
        0,
        [
            ("a.tif", "page 2, OCR"),
            ("b.zip", "b.zip!/c.png, OCR"),
            ("d.docx", "d.docx!/word/media/e.png, OCR"),
            ("shown", "OCR"),
        ],
        [],
    )


def test_another_language_reads_the_scan_again(site, sitecomb):
    needs.tesseract("fra")
    site.file("/a.png", Picture.of_text("Le garçon a reçu la leçon à côté du château").png())
    line = ["reçu la leçon à côté", site.url("/a.png"), "--ocr", "--state", "state"]

    assert search(sitecomb, *line)[0] == 1
    assert search(sitecomb, *line, "--language", "french") == (0, [("a.png", "OCR")], [])


def test_text_and_python_take_the_option(tmp_path, picture):
    (tmp_path / "a.pdf").write_bytes(pdf_of_pictures(picture))

    (record,) = api.text(tmp_path / "a.pdf", ocr=True)
    (hit,) = api.grep("harbour", tmp_path / "a.pdf", ocr=True)

    assert hit.matches[0].ocr
    assert record.markdown == f"<!-- page 1, OCR -->\n\n{WORDS}"


def test_what_is_missing_is_said_before_any_request(site, sitecomb, tmp_path):
    line = ["grep", "a", site.url(), "--ocr"]

    no_program = sitecomb(*line, env=os.environ | {"PATH": str(tmp_path)})
    no_language = sitecomb(*line, "--language", "zh", env=with_program(tmp_path, ""))

    assert (no_program.code, no_language.code, site.log) == (2, 2, [])
    assert "not on PATH" in no_program.err
    assert "tesseract-ocr-chi-sim" in no_language.err


def test_a_damaged_picture_is_reported(sitecomb, picture):
    (sitecomb.folder / "a.png").write_bytes(picture.png()[:200])
    (sitecomb.folder / "b.tif").write_bytes(make.tiff(picture)[:200])

    code, _, reasons = search(sitecomb, "harbour", "./", "--ocr")

    assert (code, [reason[:10] for reason in reasons]) == (3, ["OCR failed"] * 2)


def test_a_slow_scan_outlasts_the_deadline_and_a_hung_page_costs_itself(
    sitecomb, tmp_path, picture
):
    (sitecomb.folder / "a.pdf").write_bytes(pdf_of_pictures(picture, picture))
    limits = "from sitecomb.common import limits as L; L.PARSE_SECONDS = 5; L.OCR_SECONDS = 6"
    (tmp_path / "sitecustomize.py").write_text(limits)
    hangs_once = (
        "import os, time\n"
        "if not os.path.exists('seen'): open('seen', 'w'); time.sleep(60)\n"
        "print('harbour')"
    )
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = with_program(tmp_path, hangs_once) | {"PYTHONPATH": paths}

    assert search(sitecomb, "harbour", "./a.pdf", "--ocr", env=environment) == (
        3,
        [("a.pdf", "page 2, OCR")],
        ["page 1: OCR did not end within 6 s"],
    )
