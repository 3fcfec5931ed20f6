import re
from urllib.parse import unquote

import yaml

from tests.support import documents
from tests.support.articles import article
from tests.support.command import files_in


def links_in(path):
    return re.findall(r"\]\((.*?)\)", path.read_text(encoding="utf-8"))


def test_links_lead_to_the_files_through_redirects_and_aliases(manual, sitecomb, text):
    assert text(manual.url(), "-o", "corpus").code == 0

    folder = sitecomb.folder / "corpus" / manual.folder
    assert sorted(files_in(folder)) == ["about.md", "guide/gauges.md", "index.md"]
    assert links_in(folder / "index.md") == [
        "guide/gauges.md#floats",
        "guide/gauges.md",
        "about.md",
    ]
    assert links_in(folder / "guide/gauges.md") == [
        *("../about.md", manual.url("/gone.html"), "../index.md")
    ]
    header = yaml.safe_load((folder / "about.md").read_text().split("---\n")[1])
    assert (header["title"], header["aliases"]) == ("About", [manual.url("/about.html?from=home")])


def test_awkward_names_get_files_of_their_own_inside_the_folder(site, sitecomb, text):
    paths = ["/a", "/a.html", "/A.html", "/a.md/b", "/a%20(1)%23.html", "/%2e%2e%2fx", "/con"]
    paths += ["/" + "é" * 200, "/a?id=1"]
    site.html("/", article("Home", *paths, "/a.pdf")).file("/a.pdf", documents.pdf("Report"))
    site.fallback = lambda handler: handler.reply(article(f"Page {handler.path}"))
    site.robots("")

    assert text(site.url(), "-o", "corpus").code == 0

    folder = sitecomb.folder / "corpus" / site.folder
    targets = [folder / unquote(link) for link in links_in(folder / "index.md")]
    assert len({str(target).lower() for target in targets}) == len(paths) + 1
    assert all(target.is_file() and folder in target.resolve().parents for target in targets)
    assert all(name.endswith(".md") for name in files_in(sitecomb.folder / "corpus"))


def test_a_refresh_rewrites_only_what_differs_and_spares_an_edit(manual, sitecomb, text):
    text(manual.url(), "-o", "corpus")
    folder = sitecomb.folder / "corpus" / manual.folder
    home = (folder / "index.md").stat()
    (folder / "about.md").write_text("my notes")
    manual.html("/gone.html", article("Back"))
    manual.log.clear()

    run = text(manual.url(), "-o", "corpus")

    assert run.code == 0
    assert [r.path for r in manual.log if r.status == 200] == ["/gone.html"]
    assert "../gone.md" in links_in(folder / "guide/gauges.md")
    assert (folder / "index.md").stat().st_ino == home.st_ino
    assert (folder / "about.md").read_text() == "my notes"
    assert f"kept your {manual.folder}/about.md" in run.err


def test_a_page_that_fails_keeps_its_file_and_the_links_to_it(manual, sitecomb, text):
    text(manual.url(), "-o", "corpus")
    before = files_in(sitecomb.folder / "corpus")
    manual.status("/about.html", 500).status("/about.html?from=home", 500)

    run = text(manual.url(), "-o", "corpus", "--retries", 0)

    after = files_in(sitecomb.folder / "corpus")
    about, gauges = (f"{manual.folder}/{name}.md" for name in ("about", "guide/gauges"))
    assert (run.code, sorted(after)) == (3, sorted(before))
    assert (after[about], after[gauges]) == (before[about], before[gauges])


def test_a_page_that_has_become_a_duplicate_loses_its_file(site, sitecomb, text):
    site.html("/", article("Home", "a", "bb")).html("/a", article("A")).html("/bb", article("B"))
    text(site.url(), "-o", "corpus")
    site.html("/bb", article("A"))

    text(site.url(), "-o", "corpus", "--trust-changes")

    folder = sitecomb.folder / "corpus" / site.folder
    assert sorted(files_in(folder)) == ["a.md", "index.md"]
    assert links_in(folder / "index.md") == ["a.md", "a.md"]


def test_the_ending_says_whether_it_is_a_folder(manual, sitecomb, text):
    for place in ("all.md", "pages.md/"):
        text(manual.url(), "-o", place)

    assert (sitecomb.folder / "all.md").read_text().count("\nurl: ") == 3
    assert len(files_in(sitecomb.folder / "pages.md")) == 3
