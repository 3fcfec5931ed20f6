import pytest

from tests.support.articles import article
from tests.support.command import files_in

NAMES = ("a", "b", "c", "d", "e", "f", "g")


@pytest.fixture
def harbour(site):
    site.html("/", article("Home", *NAMES))
    for name in NAMES:
        site.html(f"/{name}", article(f"Berth {name}"))
    return site


def stems(folder):
    return sorted(path.stem for path in folder.rglob("*.md"))


def test_only_the_unedited_files_of_pages_that_are_gone_go(harbour, text, sitecomb):
    arguments = harbour.url(), "-o", "corpus", "--delete"
    assert text(*arguments).code == 0
    (edited,) = (sitecomb.folder / "corpus").rglob("b.md")
    edited.write_text("my notes")
    harbour.status("/a", 404).status("/b", 404).status("/c", 410)
    # One has lost its link and is gone, and another has only lost its link.
    harbour.html("/", article("Home", *"abefg"))

    run = text(*arguments)

    assert (run.code, stems(sitecomb.folder / "corpus")) == (0, ["b", "d", "e", "f", "g", "index"])
    assert "2 deleted" in run.err
    assert f"({harbour.url('/a')})" in edited.with_name("index.md").read_text()


def test_nothing_goes_on_a_bad_night_or_over_the_limit(harbour, text, sitecomb):
    arguments = harbour.url(), "-o", "corpus", "--delete", "--retries", 0
    text(*arguments)
    harbour.status("/a", 503)
    bad_night = text(*arguments)
    harbour.status("/a", 404).status("/b", 404)

    limited = text(*arguments, "--max-delete", 1)

    assert (bad_night.code, limited.code) == (3, 3)
    assert stems(sitecomb.folder / "corpus") == [*NAMES, "index"]


def test_a_file_goes_with_its_local_source_and_another_source_s_stay(text, sitecomb):
    for folder in ("pages", "others"):
        (sitecomb.folder / folder).mkdir()
        for name in NAMES[:3]:
            (sitecomb.folder / folder / f"{name}.html").write_text(article(f"{folder} {name}"))
        assert text(folder, "-o", "corpus").code == 0
    (sitecomb.folder / "pages" / "a.html").unlink()

    run = text("pages", "-o", "corpus", "--delete")

    left = [name for name in files_in(sitecomb.folder / "corpus") if name.endswith(".md")]
    assert (run.code, sorted(left)) == (
        0,
        ["others/a.md", "others/b.md", "others/c.md", "pages/b.md", "pages/c.md"],
    )
