"""Real documents, written by the programs that own their formats."""

import json

import pytest

from sitecomb.documents import may_hold_text, read_text
from sitecomb.extract.markdown import from_document
from sitecomb.outputs.grep.matching import make_matcher
from tests.support import needs


@pytest.fixture
def cases():
    folder = needs.shared("documents")
    expected = json.loads((folder / "expected.json").read_bytes())
    return {folder / name: case for name, case in expected.items()}


def test_every_phrase_is_found_from_the_bytes_alone(cases, subtests):
    for path, case in cases.items():
        with subtests.test(path.name):
            text = read_text(path.read_bytes(), "download", "application/octet-stream")

            assert may_hold_text(path.read_bytes()[:2048])
            assert read_text(str(path), path.name, "") == text
            if case.get("password"):
                assert (text.passages, text.gap) == ([], "locked with a password")
                continue
            whole = "\n\n".join(passage.text for passage in text.passages)
            assert text.gap is None
            for phrase in case["phrases"]:
                assert phrase in " ".join(whole.split())
                assert list(make_matcher(phrase, "default").find(whole)), phrase


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("testWORD.doc", ["\n### Heading Level 3\n", "[Tika](http://tika.apache.org/)"]),
        ("testWORD_various.docx", ["\n- Bullet 2\n", "\n2. Number bullet 2\n", "| Row 2 Col 2 |"]),
        ("testPPT.ppt", ["<!-- slide 1 -->\n\n# Sample Powerpoint Slide\n"]),
        ("testPPT_various.pptx", ["\n- Bullet 2\n", "**Bold** *italic*", "| Row 2 Col 2 |"]),
        ("testEXCEL.xls", ["<!-- sheet 1 -->\n\n## Feuil1\n", "| 14 | 196 |"]),
        ("testRTFVarious.rtf", ["\n- Bullet 2\n", "| Row 2 Col 2 |"]),
    ],
)
def test_markdown_has_the_headings_lists_tables_and_links(name, pieces):
    markdown = from_document(str(needs.shared("documents") / name), name, "").markdown

    assert [piece for piece in pieces if piece not in markdown] == []


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("testWORD.doc", ("Sample Word Document", "Keith Bennett", "2010-11-12")),
        ("testWORD.docx", ("Sample Word Document", "Keith Bennett", "2008-12-11")),
        ("testPPT.ppt", ("Sample Powerpoint Slide", "Keith Bennett", "2007-09-14")),
    ],
)
def test_the_title_author_and_date_are_read(name, stated):
    document = from_document(str(needs.shared("documents") / name), name, "")

    assert (document.title, document.author, document.published) == stated


def test_half_a_file_is_never_passed_off_as_whole(cases):
    halves = {path.name: path.read_bytes()[: path.stat().st_size // 2] for path in cases}

    assert [name for name, half in halves.items() if not read_text(half, name, "").gap] == []


def test_the_command_searches_each_but_those_that_are_locked(cases, sitecomb):
    unlocked = [str(path) for path, case in cases.items() if not case.get("password")]

    run = sitecomb("grep", "-l", "-m", "regex", r"\w", *cases)

    assert (run.code, sorted(run.lines)) == (3, sorted(unlocked))
    assert "locked with a password" in run.err
