"""Which stretch of a section an excerpt shows, and whether it says that more follows."""

import pytest

import sitecomb
from tests.support.articles import PROSE
from tests.support.documents import pdf

FILLER = f" {PROSE}" * 3


@pytest.mark.parametrize(
    ("query", "early", "late"),
    [
        ("petrel north quay", "The north quay.", "A petrel"),
        ('"ferry" north quay', "The north quay.", "A ferry"),
        ('"north quay"', "The quay is north.", "The north quay"),
        ("north_quay", "The quay is north.", "Set north_quay"),
        ("TideLog north", "The tidelogs lie north.", "Set TideLog"),
    ],
)
def test_an_excerpt_shows_what_is_rare_or_required(tmp_path, query, early, late):
    for number in range(5):
        (tmp_path / f"{number}.md").write_text(f"Ferry {number} lies north of a quay.")
    (tmp_path / "log.md").write_text(f"# Log\n\n{early}{FILLER} {late}.{FILLER}")

    (log,) = (each for each in sitecomb.search(query, tmp_path) if each.title == "Log")

    assert late in log.snippet


@pytest.mark.parametrize(("name", "lookalike"), [("Munro", ""), ("TideLog", "Tidelogs.")])
def test_some_result_has_the_rarest_word(tmp_path, name, lookalike):
    common = "".join(f"<h2>Tide gauge {n}</h2><p>A tide gauge, number {n}." for n in range(80))
    other = "".join(f"<h2>Pier {n}</h2><p>It is long." for n in range(400))
    rare = f"<h2>Makers</h2><p>{FILLER * 3} {name} made one."
    first = f"<h2>Tide gauge</h2><p>A tide gauge. {lookalike}"
    (tmp_path / "all.html").write_text(f"<h1>Coast</h1>{first}{common}{other}{rare}")

    results = sitecomb.search(f"{name} tide gauge", tmp_path, limit=3)

    assert [name in each.snippet for each in results] == [False, False, True]
    assert results[1].score >= results[2].score
    assert name not in sitecomb.search(f"{name} tide gauge -made", tmp_path, limit=3)[2].snippet


@pytest.mark.parametrize(
    ("after", "goes_on"),
    [
        ("", False),
        ("<h2>Radar</h2><p>It is still.", False),
        ("<h2>Floats</h2><p>Others are of tin.", False),
        ("<h3>Care</h3><p>Oil it.", True),
        ("<dl><dt id=round>round<dd>For wells.<dt id=flat>flat<dd>For rivers.</dl>", True),
        (f"<p>{PROSE * 11}" * 3, True),
    ],
    ids=["end", "sibling", "twin", "subsection", "terms", "later part"],
)
def test_an_ellipsis_says_that_the_section_goes_on(tmp_path, after, goes_on):
    page = f"<main><h1>Gauges</h1><h2>Floats</h2><p>Some are of copper:{after}</main>"
    (tmp_path / "no #1.html").write_text(page)

    assert sitecomb.search("copper", tmp_path)[0].snippet.endswith(" …") == goes_on


def test_a_page_of_a_pdf_ends_its_section(tmp_path):
    (tmp_path / "dues.pdf").write_bytes(pdf("Pilotage rises", "Towage falls"))

    assert sitecomb.search("pilotage", tmp_path)[0].snippet == "Pilotage rises"
