import asyncio
import pickle
from datetime import timedelta
from pathlib import Path

import pytest

import sitecomb as api
from tests.support.command import files_in
from tests.support.jobs import timeless


@pytest.fixture
def small(site):
    site.html("/", '<img src="a.png"><a href="n.txt">notes</a> <a href="gone">the tide</a>')
    return site.file("/a.png", b"\x89PNG", "image/png").file("/n.txt", "High tide", "text/plain")


def test_list_files_gives_the_files_and_writes_a_list(small):
    files = api.list_files(small.url(), rate=0, type="txt", probe=True, output="urls.txt")

    assert files == [(small.url("/n.txt"), 9, True, None, "text/plain")]
    assert Path("urls.txt").read_text() == small.url("/n.txt") + "\n"
    assert files.summary.is_complete


def test_get_gives_the_files_of_this_crawl_alone(small, other_site):
    api.get(other_site.page("/").url(), rate=0)

    (file,) = api.get(small.url(), rate=0, type="txt")

    assert (file.url, file.path.read_text()) == (small.url("/n.txt"), "High tide")


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({"layout": "type"}, "txt/n.txt"),
        ({"path_template": "a/{name}", "sidecar_path": "{file}.x"}, "a/n.txt"),
    ],
)
def test_get_gives_each_file_once_in_the_layout_asked_for(small, options, path):
    api.get(small.url("/n.txt"), rate=0)

    files = api.get(small.url("/n.txt"), rate=0, **options)

    assert [file.path for file in files] == [Path("downloads", path)]


def test_grep_searches_a_site_or_a_folder(small, tmp_path):
    (tmp_path / "local.txt").write_text("low tide")

    (hit,) = api.grep("high TIDE", small.url(), rate=0)

    assert (hit.url, hit.total, hit.counts) == (small.url("/n.txt"), 1, {"high TIDE": 1})
    assert hit.matches == [
        api.Match(
            text="High tide",
            snippet="High tide",
            page=None,
            place=None,
            term="high TIDE",
            ocr=False,
        )
    ]
    assert [hit.url for hit in api.grep("tide", Path("local.txt"))] == ["local.txt"]


def test_map_site_gives_each_pages_assets(small):
    (entry,) = api.map_site(small.url(), rate=0)

    assert entry == (small.url(), [small.url("/a.png")], [], {})


def test_archive_takes_assets_from_other_hosts(site, other_site):
    site.html("/", f'<img src="{other_site.file("/a.png").url("/a.png")}">')

    summary = api.archive(site.url(), rate=0)

    assert summary.reasons == {"result": 2}
    assert list(Path("archive").rglob("*.warc.gz"))


def written(folder):
    files = {name: content for name, content in files_in(folder).items() if ".sitecomb" not in name}
    return files | {name: timeless(files[name].decode()) for name in files.keys() & {"grep.json"}}


def test_a_job_writes_what_the_command_does(small, sitecomb, tmp_path):
    toml = f'seeds = ["{small.url()}"]\nrate = 0\n[list]\n[get]\n[grep]\nkeyword = "tide"\n[map]\n'
    (sitecomb.folder / "job.toml").write_text(toml)
    (tmp_path / "job.toml").write_text(toml)
    tables = {"list": {}, "get": {}, "grep": {"keyword": "tide"}, "map": {}}

    sitecomb("run", "job.toml")
    api.Job.load("job.toml").run()
    asyncio.run(api.Job(small.url(), rate=0, output="built", state=None, **tables).run_async())

    expected = written(sitecomb.folder / "crawl")
    assert {"urls.txt", "grep.json", "map.json"} < expected.keys()
    assert written(tmp_path / "crawl") == written(tmp_path / "built") == expected


def test_the_command_resumes_a_job_that_python_began(site, wide, sitecomb):
    everything = wide(6)
    (sitecomb.folder / "job.toml").write_text(f'seeds = ["{site.url()}"]\nrate = 0\n[list]')

    summary = api.Job.load(sitecomb.folder / "job.toml", max_pages=3).run()
    sitecomb("run", "job.toml")

    assert (summary.is_complete, summary.queued) == (False, 4)
    assert set((sitecomb.folder / "crawl" / "urls.txt").read_text().split()) == everything
    assert len(site.requested) == 7


def test_a_cancelled_run_leaves_nothing_running(site, leftovers):
    site.page("/", delay=60)

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(api.Job(site.url(), get={}).run_async(), 0.3))

    assert not leftovers()


def test_a_path_is_a_file_of_seeds_and_text_never_is(small):
    Path("seeds.txt").write_bytes(f" {small.url('/n.txt')}\r\n\r\n".encode("utf-8-sig"))

    (file,) = api.get(Path("seeds.txt"), rate=0)

    assert file.url == small.url("/n.txt")
    for call in (api.crawl, api.get, api.Job, lambda name: api.grep("tide", name)):
        with pytest.raises(api.OptionError, match=r"give Path\('seeds.txt'\)"):
            call("seeds.txt")


def test_options_take_the_values_that_python_has_for_them(site):
    site.page("/")
    options = {"header": {"X-Key": "k", "X-Unset": None}, "max_time": timedelta(hours=1)}

    summary = api.archive(site.url(), rate=0, external=None, retries=None, format=None, **options)

    assert (site.log[-1].headers["X-Key"], summary.is_complete) == ("k", True)
    assert "X-Unset" not in site.log[-1].headers


async def awaited(page):
    pass


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda url: api.crawl(url, dept=1), "dept: unknown option; did you mean 'depth'"),
        (lambda url: api.crawl(url, depth=-1), "depth: expected at least 0"),
        (lambda url: api.crawl(url, seeds_only="no"), "seeds_only: expected true or false"),
        (lambda url: api.crawl(url, timeout=timedelta(days=400)), "timeout: .* not 34560000"),
        (lambda url: api.grep("a", Path(), output="."), "output: . is also a file to search"),
        (lambda url: api.crawl(None), "seeds: expected text"),
        (lambda url: api.get(url, format="csv"), "format: unknown option"),
        (lambda url: api.grep("a", Path("absent")), "absent: no such file"),
        (lambda url: api.Job(url, grep={}), "grep.keyword: it is missing"),
        (lambda url: api.Job(url, outputs=[len]), "outputs: expected a list of sitecomb.Output"),
        (lambda url: api.Job(url, outputs=[api.Output("a.csv", len)] * 2), "the same place"),
        (lambda url: api.Job(url).run(), "the job has no result"),
        (lambda url: api.Job.load("absent.toml"), "cannot read"),
        (lambda url: api.Output("a.xlsx", len), "must end in .jsonl, .json or .csv"),
        (lambda url: api.Output("a.csv", awaited), "extract: it cannot be async"),
        (lambda url: api.Reader("xyz", lambda: ""), "read: it must take one argument"),
        (lambda url: api.crawl(Path("absent.txt")), "seeds: cannot read absent.txt"),
        (lambda url: api.Reader("", len), "extensions: "),
    ],
)
def test_bad_input_is_refused_by_name_before_any_request(site, call, message):
    with pytest.raises(api.UsageError, match=message) as caught:
        call(site.url())

    assert site.log == []
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
