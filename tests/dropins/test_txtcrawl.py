import codecs
import signal
import sys
from datetime import datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.prose import ARABIC, ENGLISH, FRENCH
from tests.support.waiting import wait_until


@pytest.fixture
def configure(sitecomb):
    def write(seeds, settings='destination_warc = "out.gz"'):
        (sitecomb.folder / "seeds.txt").write_text("\n".join(seeds))
        (sitecomb.folder / "jobs").mkdir(exist_ok=True)
        (sitecomb.folder / "jobs/job.toml").write_text(f'seeds = "seeds.txt"\n{settings}')
        return "txtcrawl", "jobs/job.toml", "--rate", 0

    return write


def texts(path):
    assert path.read_bytes()[:2] == b"\x1f\x8b"
    with path.open("rb") as file:
        info, *found = [
            (r.rec_headers, r.content_stream().read().decode())
            for r in ArchiveIterator(file, check_digests="raise")
        ]
    assert info[0]["WARC-Filename"] == path.name
    by_url = {fields["WARC-Target-URI"]: text for fields, text in found}
    assert [fields["WARC-Type"] for fields, _ in found] == ["conversion"] * len(by_url)
    return by_url


def made(sitecomb):
    return sorted({path.name for path in sitecomb.folder.iterdir()} - {"jobs", "seeds.txt"})


def test_two_levels_on_any_host_make_one_file_and_a_log(sitecomb, configure, site, other_site):
    links = ["/gone", "/paper.pdf", "/private", other_site.url()]
    site.html("/", "<p>Hello<img src=/a.png>" + "".join(f"<a href={u}></a>" for u in links))
    site.robots("User-agent: *\nDisallow: /private")
    other_site.page("/", "/third")

    run = sitecomb("as", *configure([site.url()]))

    assert (run.code, run.out, made(sitecomb)) == (0, "", ["out.gz", "out.gz.LOG"])
    expected = {site.url(): "Hello\n", other_site.url(): "Page /\na link\n"}
    assert texts(sitecomb.folder / "out.gz") == expected
    assert (sitecomb.folder / "out.gz.LOG").read_text() == site.url("/gone") + "\n"
    assert (sorted(site.requested), other_site.requested) == (["/", "/gone", "/paper.pdf"], ["/"])


def test_with_no_name_it_takes_the_time(sitecomb, configure, site):
    site.page("/", "/b").robots("User-agent: *\nDisallow: /")
    settings = 'destination_warc = ""\ncrawl_recursion = 1\nrespect_robots = false'

    assert sitecomb("as", *configure([site.url()], settings)).code == 0

    name, log = made(sitecomb)
    assert datetime.fromisoformat(name.replace("_", ":")).tzinfo
    assert (list(texts(sitecomb.folder / name)), log) == ([site.url()], name + ".LOG")


def test_only_pages_with_an_accepted_language_give_links(sitecomb, configure, site):
    def write(path, paragraphs, *links):
        site.html(path, "<p>".join(paragraphs) + "".join(f"<a href={u}></a>" for u in links))

    write("/english-seed", [ENGLISH], "/unreached")
    write("/mixed-seed", [ENGLISH, ENGLISH, ENGLISH, FRENCH], "/arabic", "/english")
    write("/arabic", [ARABIC], "/french")
    write("/english", [ENGLISH], "/unreached")
    write("/french", [FRENCH])
    settings = (
        'destination_warc = "out.gz"\ncrawl_recursion = 4\naccept_languages = ["ar", "French"]'
    )

    sitecomb("as", *configure([site.url("/english-seed"), site.url("/mixed-seed")], settings))

    saved = {url.removeprefix(site.origin) for url in texts(sitecomb.folder / "out.gz")}
    assert saved == {"/english-seed", "/mixed-seed", "/arabic", "/french"}
    assert "/unreached" not in site.requested


def test_each_run_of_the_printed_job_leaves_one_whole_pass(sitecomb, configure, run_printed, site):
    site.page("/", "/same", "/old").page("/same").page("/old")
    assert run_printed(*configure([site.url()])).code == 0
    site.page("/", "/same", "/new").page("/new")

    assert sitecomb("run", "printed.toml").code == 0

    assert set(texts(sitecomb.folder / "out.gz")) == set(map(site.url, ["/", "/same", "/new"]))


def test_a_run_that_reaches_nothing_keeps_the_last_file(sitecomb, configure, site):
    sitecomb("as", *configure([site.page("/").url()]))
    site.status("/", 404)

    assert sitecomb("as", *configure([site.url()])).code == 0

    assert list(texts(sitecomb.folder / "out.gz")) == [site.url()]
    assert (sitecomb.folder / "out.gz.LOG").read_text() == site.url() + "\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_crawl_is_carried_on(sitecomb, configure, site, name, code):
    site.page("/", "/slow").page("/slow", delay=30)
    arguments = configure([site.url()])
    process = sitecomb.start("as", *arguments)
    wait_until(lambda: "/slow" in site.requested)
    process.send_signal(getattr(signal, name))
    assert process.wait(20) == code
    site.page("/slow")

    assert sitecomb("as", *arguments).code == 0

    assert set(texts(sitecomb.folder / "out.gz")) == {site.url(), site.url("/slow")}
    assert (site.requested.count("/"), made(sitecomb)) == (1, ["out.gz", "out.gz.LOG"])


def test_its_defaults_and_numbers_reach_the_job(configure, job_of):
    usual = job_of(*configure(["example.org"])[:2])
    settings = "crawl_tasks = 3\nlink_timeout = 700\ncrawl_recursion = 5"
    job = job_of(*configure(["example.org"], settings), "--ignore-robots")

    keys = ["concurrency", "connect_timeout", "depth", "rate", "ignore_robots"]
    assert [usual.get(key) for key in keys] == [20, 5, 1, None, None]
    assert [job[key] for key in keys] == [3, 0.7, 4, 0, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_mean_the_same(sitecomb, job_of, encoding):
    def save(name, text):
        (sitecomb.folder / name).write_bytes(codecs.encode(text.replace("\n", "\r\n"), encoding))

    save("départs.txt", " http://example.org/café \n\n# later\n\thttp://example.com/\n")
    save("job.toml", 'Seeds = "départs.txt"  \n\n  CRAWL_TASKS=3\n')

    job = job_of("txtcrawl", "job.toml")

    assert job["seeds"] == ["http://example.org/caf%C3%A9", "http://example.com/"]
    assert job["concurrency"] == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("crawl_tasks = 2", "job.toml: seeds: it is missing"),
        ('seeds = "gone.txt"', "seeds: cannot read gone.txt"),
        ('seeds = "job.toml"', "seeds: job.toml, line 1"),
        ("seeds = seeds.txt", "line 1"),
        ("{good}crawl_task = 2", "did you mean 'crawl_tasks'"),
        ("{good}crawl_recursion = 0", "crawl_recursion: expected at least 1"),
        ('{good}accept_languages = ["klingon"]', "accept_languages: unknown language"),
        ('{good}destination_warc = "seeds.txt"', "also a file that the crawl reads"),
        ('{good}destination_warc = "out\\new"', "destination_warc: 'out\\new' is no file name"),
        ('{good}destination_warc = "."', "is a folder"),
    ],
)
def test_a_bad_file_exits_with_1(sitecomb, site, text, cause):
    (sitecomb.folder / "seeds.txt").write_text(site.url())
    (sitecomb.folder / "job.toml").write_text(text.format(good='seeds = "seeds.txt"\n'))

    run = sitecomb("as", "txtcrawl", "job.toml")

    assert (run.code, site.log, made(sitecomb)) == (1, [], ["job.toml"])
    assert cause in run.err
