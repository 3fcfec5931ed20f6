"""Every kind of source, and how its index keeps up with it."""

import json
import os
import shutil
import signal
import stat

import pytest

import sitecomb as library
from sitecomb.ranking import place
from sitecomb.ranking.index import SearchIndex
from tests.support import needs
from tests.support.articles import PROSE, article
from tests.support.documents import locked_pdf, pdf
from tests.support.waiting import wait_until

FLOATS = "<h2 id=floats>Floats</h2><p>A copper float rides in the well."


@pytest.fixture
def station(site):
    site.html("/", article("Tides", "/gauges.html", "/dues.pdf", "/radar.html"))
    site.html("/gauges.html", article("Gauges", more=FLOATS))
    site.html("/radar.html", article("Radar"))
    return site.file("/dues.pdf", pdf("Agenda", "Pilotage rises"), "application/pdf")


@pytest.fixture
def pages(sitecomb):
    (folder := sitecomb.folder / "pages").mkdir()
    for name in ("Buoys", "Cranes", "Locks"):
        (folder / f"{name.lower()}.html").write_text(article(name))
    return folder


def read_by_an_update(source):
    counts = [0]
    SearchIndex(source).update(lambda done, _total: counts.append(done))
    return counts[-1]


@pytest.mark.parametrize(
    ("command", "source", "anchor"),
    [
        ("get -o saved --convert-links", "saved", "#floats"),
        ("get -o saved --state state", "state", "#floats"),
        ("archive -o saved --format warc,wet,wacz", "saved", "#floats"),
        ("archive -o saved --format wacz", "saved/*.wacz", "#floats"),
        ("text -o saved", "saved", ""),
        ("text -o saved.jsonl", "saved.jsonl", ""),
        ("text --chunks -o saved.parquet", "saved.parquet", "#floats"),
    ],
)
def test_each_kind_of_source(station, sitecomb, command, source, anchor):
    needs.module("pyarrow")
    assert sitecomb(*command.split(), station.url(), "--rate", 0).code == 0
    (path,) = sitecomb.folder.glob(source)

    (floats,), (dues,) = library.search("copper", path), library.search("pilotage", path)

    assert (floats.url, floats.title) == (station.url("/gauges.html") + anchor, "Gauges")
    assert (floats.headings, dues.url) == (["Gauges", "Floats"], station.url("/dues.pdf#page=2"))


def test_a_job_s_folder_gives_each_section_once_and_none_of_its_lists(station, sitecomb):
    tables = "[get]\n[archive]\n[text]\n[grep]\nkeyword = 'copper'"
    (sitecomb.folder / "job.toml").write_text(f"seeds = ['{station.url()}']\nrate = 0\n{tables}")
    assert sitecomb("run", "job.toml").code == 0

    run = sitecomb("search", "copper floats", "crawl", "--format", "json")

    (row,) = json.loads(run.out)
    assert (run.code, row.pop("score") > 0) == (0, True)
    assert row == {
        "url": station.url("/gauges.html#floats"),
        "title": "Gauges",
        "headings": ["Gauges", "Floats"],
        "snippet": "A copper float rides in the well.",
    }


@pytest.mark.parametrize("command", ["get", "archive", "text"])
def test_an_update_reads_only_what_has_changed(station, sitecomb, found, command):
    source = sitecomb.folder / "saved"

    def night(metal):
        station.html("/gauges.html", article("Gauges", more=FLOATS.replace("copper", metal)))
        assert sitecomb(command, station.url(), "-o", "saved", "--rate", 0).code == 0
        return read_by_an_update(source), [m for m in ("copper", "bronze") if found(m, source)]

    night("copper")

    assert night("copper") == (0, ["copper"])
    assert night("bronze") == (1, ["bronze"])
    assert night("copper") == (1, ["copper"])
    assert found("radar", source) == ["radar.html"]
    assert stat.S_IMODE((source / ".sitecomb" / "search").stat().st_mode) == 0o700


def test_a_folder_s_edits_are_followed_and_it_is_not_written_to(pages, found):
    assert found("locks", pages) == ["locks.html"]
    before = (pages / "buoys.html").stat()
    (pages / "buoys.html").write_text(article("Piers"))
    os.utime(pages / "buoys.html", ns=(before.st_atime_ns, before.st_mtime_ns))
    (pages / "locks.html").unlink()
    (pages / "cranes.html").touch()

    assert read_by_an_update(pages) == 1
    assert (found("locks buoys", pages), found("piers", pages)) == ([], ["buoys.html"])
    assert sorted(os.listdir(pages)) == ["buoys.html", "cranes.html"]


def test_an_updated_index_ranks_as_a_new_one_does(pages, found):
    (pages / "index.html").write_text("<p><a href=cranes.html>Water heights</a>")
    with_link = found("heights water", pages)
    (pages / "index.html").write_text("<p><a href=locks.html>Water heights</a>")

    updated = found("heights water", pages)

    shutil.rmtree(place.folder_for(pages))
    assert with_link != updated == found("heights water", pages)


def test_the_command_s_text_and_exit_codes(pages, sitecomb):
    (pages / "odd.html").write_text(article("Slip\x1b[2Jway\u202e", more="<p>Use --force."))

    hit, dashed = sitecomb("search", "cranes", "pages"), sitecomb("search", "--force", "pages")
    miss = sitecomb("search", "-quay cranez", "pages", "--format", "json")
    (pages / "secret.pdf").write_bytes(locked_pdf())
    partly = [sitecomb("search", "cranes", "pages", "-q") for _ in range(2)]

    assert (hit.code, hit.lines[:2]) == (0, ["Cranes", os.path.join("pages", "cranes.html")])
    assert "Use --**force**." in dashed.out
    assert not {"\x1b", "\u202e"} & set(dashed.out)
    assert (miss.code, miss.out) == (1, "[]\n")
    assert "Did you mean: -quay Cranes".lower() in miss.err.lower()
    assert [(run.code, run.out, "secret.pdf" in run.err) for run in partly] == [
        (3, hit.out, True)
    ] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tide", "nowhere"], "cannot read nowhere: No such file"),
        (["tide", "https://example.org/"], "save the site with get first"),
        (["tide", ".", "--limit", "0"], "--limit"),
        (["tide"], "Missing argument 'SOURCE...'"),
    ],
)
def test_bad_input_names_its_cause(sitecomb, arguments, cause):
    run = sitecomb("search", *arguments)

    assert (run.code, cause in run.err) == (2, True)


def test_several_sources_are_ranked_together(pages, tmp_path):
    (other := tmp_path / "notes.md").write_text("# Winter\n\nThe cranes rest.")

    results = library.search("cranes", [pages, other, pages])

    assert [each.title for each in results] == ["Cranes", "Winter"]


def _cut(path):
    os.truncate(path, path.stat().st_size // 2)


def _overwrite(path):
    path.write_bytes(os.urandom(path.stat().st_size))


def _overwrite_unseen(path):
    before = path.stat()
    _overwrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*", _overwrite),
        ("seal.json", _cut),
        ("*.idx", _cut),
        ("*.store", os.unlink),
        ("*.term", _overwrite_unseen),
        ("catalog.db", _overwrite_unseen),
    ],
)
def test_a_damaged_index_is_built_again(pages, found, pattern, damage):
    expected = found("cranes", pages)
    files = [path for path in place.folder_for(pages).rglob(pattern) if path.is_file()]
    for path in files:
        damage(path)
    (place.folder_for(pages) / "lock").write_text("no database, " * 100)

    assert files
    assert found("cranes", pages) == expected
    (pages / "cranes.html").unlink()
    assert found("cranes", pages) == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_while_indexing_and_two_searches_at_once(pages, sitecomb, how):
    for number in range(400):
        (pages / f"{number}.html").write_text(article(f"Berth {number}", more=PROSE * 20))
    first = sitecomb.start("search", "berth", "pages")
    wait_until(lambda: any(place.folder_for(pages).glob("*/sections/*.store")))
    first.send_signal(how)
    first.communicate()

    both = [
        sitecomb.start("search", "berth", "pages", "--limit=500", "--format=jsonl") for _ in "ab"
    ]

    printed = [each.communicate()[0] for each in both]
    assert first.returncode != 0
    assert [each.returncode for each in both] == [0, 0]
    assert (printed[0], len(printed[0].splitlines()) >= 400) == (printed[1], True)


def test_a_read_only_source_has_its_index_in_the_cache(station, sitecomb, found, monkeypatch):
    sitecomb("get", station.url(), "-o", "saved", "--rate", 0)
    source, access = sitecomb.folder / "saved", os.access
    # No permission stops root.
    monkeypatch.setattr(os, "access", lambda p, mode: source not in p.parents and access(p, mode))

    assert found("copper", source) == ["gauges.html#floats"]
    assert not (source / ".sitecomb" / "search").exists()
    assert place.folder_for(source).parent == place.cache_folder()


def test_the_index_of_a_source_that_is_gone_leaves_the_cache(pages, found, tmp_path):
    found("cranes", pages)
    index, moved = place.folder_for(pages), pages.rename(tmp_path / "moved")

    assert (index.exists(), found("cranes", moved), index.exists()) == (
        True,
        ["cranes.html"],
        False,
    )


def test_a_small_source_ranks_by_the_rarity_of_words_in_all(pages, tmp_path, found):
    for number in range(30):
        (pages / f"{number}.html").write_text(f"<p>Berth {number} is {'tidal' * (number < 3)}")
    (other := tmp_path / "notes.md").write_text("A walrus sleeps on the pontoon.")

    assert found("tidal walrus pontoon", [pages, other])[0] == "notes.md"
    assert library.search("tidal pontoon", [pages, other]).suggestion is None
    assert library.search("tidol pontoun", [pages, other]).suggestion == "tidal pontoon"


def test_a_word_that_one_source_has_is_not_misspelt(tmp_path):
    for name, words in (("a.md", "boat mast"), ("b.md", "coat mist")):
        (tmp_path / name).write_text(words)

    assert library.search("boat mist", [tmp_path / "a.md", tmp_path / "b.md"]).suggestion is None


def test_ctrl_c_keeps_what_has_been_read(pages, found):
    for number in range(300):
        (pages / f"{number}.html").write_text(article(f"Berth {number}", more=PROSE * 20))

    def interrupt(done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.search("berth", pages, progress=interrupt)

    assert read_by_an_update(pages) < 303
    assert len({each.partition("#")[0] for each in found("berth", pages, limit=500)}) == 300


def test_a_corpus_s_own_fields_are_searched(tmp_path, found):
    corpus, row = tmp_path / "rows.jsonl", {"url": "http://example.org/shop", "aliases": []}
    row |= {"type": "text/html", "markdown": "Rope", "text": "Rope"}
    for sku in ("zx99", "qq11"):
        corpus.write_text(json.dumps(row | {"sku": sku}))

        assert found(sku, corpus) == ["shop"]


def test_an_old_price_is_struck_out_in_an_excerpt(tmp_path):
    (page := tmp_path / "rope.html").write_text("<p>Rope costs <del>£90</del> £45")

    assert library.search("rope", page)[0].snippet == "Rope costs ~~£90~~ £45"


def test_without_a_cache_the_index_is_temporary(pages, tmp_path, found, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(place, "cache_folder", lambda: tmp_path / "file" / "search")

    assert found("cranes", pages) == ["cranes.html"]


def test_a_table_is_read_once_pyarrow_is_installed(sitecomb, pages, monkeypatch):
    needs.module("pyarrow")
    assert sitecomb("text", "pages", "-o", "pages.parquet").code == 0
    with monkeypatch.context() as patch:
        for module in ("ranking.listing", "saved.corpus"):
            patch.setattr(f"sitecomb.{module}.find_spec", lambda _name: None)
        assert not library.search("cranes", sitecomb.folder / "pages.parquet").is_complete

    assert library.search("cranes", sitecomb.folder / "pages.parquet").is_complete


def test_a_state_that_cannot_be_read_is_named(station, sitecomb):
    assert sitecomb("get", station.url(), "-o", "saved", "--state", "state").code == 0
    (sitecomb.folder / "state" / "state.db").write_bytes(b"\0" * 8192)

    assert sitecomb("search", "float", "state").code == 3


def test_an_archive_that_is_still_open_is_named(pages):
    (pages / ".sitecomb").mkdir()
    (unfinished := pages / ".sitecomb" / "night.warc.gz.open").write_bytes(b"\x1f\x8b")

    assert list(library.search("cranes", pages).unread) == [str(unfinished)]


def test_grep_too_names_an_archive_that_is_still_being_written(pages, sitecomb):
    (pages / ".sitecomb").mkdir()
    (pages / ".sitecomb" / "night.warc.gz.open").write_bytes(b"\x1f\x8b")

    run = sitecomb("grep", "albatross", "pages")

    assert (run.code, "night.warc.gz.open" in run.err) == (3, True)
