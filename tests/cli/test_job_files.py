import json
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from tests.support import documents
from tests.support.command import files_in
from tests.support.jobs import timeless
from tests.support.prose import FRENCH
from tests.support.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


def library(site):
    site.html(
        "/",
        f"""<link rel=stylesheet href=s.css><script src=a.js></script><img src=logo.png>
        <p>{FRENCH}<p><a href=about.html>annual report</a> <a href=pub/></a>""",
    )
    site.page("/about.html", "/").listing("/pub/", "2025.pdf", "data.zip", "notes.txt")
    site.file("/s.css", "/* annual report */", "text/css").file("/a.js", "// annual report")
    site.file("/logo.png").file("/pub/data.zip").file("/pub/notes.txt", "an annual report")
    site.file("/pub/2025.pdf", documents.pdf("Annual Report"))
    return site


def job(sitecomb, text, *arguments, name="job.toml"):
    (sitecomb.folder / name).parent.mkdir(exist_ok=True)
    (sitecomb.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return sitecomb("run", name, *arguments)


def everything(site):
    return f"""seeds = ["{site.url()}"]\nrate = 0\n[list]\n[get]\ntype = ["pdf"]
        [grep]\nkeyword = "annual report"\n[map]\n[archive]\n"""


def by_url(text):
    return {entry["url"]: entry for entry in json.loads(text)}


def results_in(crawl):
    texts = [(crawl / name).read_text() for name in ("urls.txt", "grep.json", "map.json")]
    return texts[0], timeless(texts[1]), by_url(texts[2])


def test_five_results_from_one_fetch_of_each_url_equal_the_commands_own(sitecomb, site):
    run = job(sitecomb, everything(library(site)), name="jobs/job.toml")

    assert run.code == 0, run.err
    assert set(Counter(site.requested).values()) == {1}
    crawl = sitecomb.folder / "jobs/crawl"
    assert (crawl / "urls.txt").read_text().split() == sorted(sitecomb.list(site.url()).lines)
    assert set(files_in(crawl / "files")) == {f"{site.folder}/pub/2025.pdf"}
    alone = sitecomb("grep", "annual report", site.url(), "--rate", "0", "--format", "json")
    assert timeless((crawl / "grep.json").read_text())["results"] == timeless(alone.out)["results"]
    assert by_url((crawl / "map.json").read_text()) == by_url(
        sitecomb("map", site.url(), "--rate", "0").out
    )
    assert list((crawl / "archive").glob("*.warc.gz"))
    for headline in (
        "8 files listed",
        "1 file in",
        "3 matches in 3",
        "3 pages mapped",
        "9 URLs archived",
    ):
        assert headline in run.err


def test_a_refresh_gives_every_result_again_without_a_body(sitecomb, site):
    job(sitecomb, everything(library(site)))
    before = results_in(sitecomb.folder / "crawl")
    site.log.clear()

    assert sitecomb("run", "job.toml").code == 0

    assert {request.status for request in site.log if request.path != "/robots.txt"} == {304}
    assert results_in(sitecomb.folder / "crawl") == before


def test_what_no_result_needs_is_not_fetched(sitecomb, site):
    text = f'seeds = "{library(site).url("/pub/")}"\nrate = 0\n[list]\n[get]\naccept = "2025"'

    assert job(sitecomb, text).code == 0

    assert site.requested == ["/pub/", "/pub/2025.pdf"]
    assert len((sitecomb.folder / "crawl/urls.txt").read_text().split()) == 3


def test_a_file_that_grep_cannot_read_is_still_saved(sitecomb, site):
    site.page("/", "locked.pdf", "blob").file("/locked.pdf", documents.locked_pdf())
    site.file("/blob", bytes(range(256)))

    run = job(sitecomb, f'seeds = "{site.url()}"\nrate = 0\n[get]\n[archive]\n[grep]\nkeyword="l"')

    assert run.code == 3
    assert "3 files in" in run.err
    assert len(files_in(sitecomb.folder / "crawl/files")) == 3
    assert f"not searched: {site.url('/locked.pdf')} (locked with a password)" in run.err
    assert (
        json.loads((sitecomb.folder / "crawl/grep.json").read_text())["stats"]["errors"][
            "parse_error"
        ]
        == 1
    )
    assert (sitecomb.folder / "crawl/archive/failed.log").read_text() == ""


def test_a_file_too_large_for_grep_is_listed_and_not_downloaded(sitecomb, site):
    def huge(handler):
        handler.begin(200, {"Content-Length": 10**9})
        handler.stall(300)

    site.page("/", "huge.txt").route("/huge.txt", huge)

    run = job(
        sitecomb,
        f'seeds = "{site.url()}"\nrate = 0\ntimeout = "5m"\n[list]\n[grep]\nkeyword = "link"',
    )

    assert run.code == 3
    assert site.url("/huge.txt") in (sitecomb.folder / "crawl/urls.txt").read_text()


def test_grep_beside_get_searches_what_is_linked_and_not_what_is_only_embedded(sitecomb, site):
    def late(handler):
        wait_until(lambda: "/b.js" in site.requested)
        handler.reply("<a href=b.js>")

    site.html(
        "/",
        "<link rel=manifest href=m.json><script src=b.js></script><a href=a.js><a href=late>",
    )
    site.route("/late", late)
    for name in ("m.json", "a.js", "b.js"):
        site.file(f"/{name}", "needle")

    job(sitecomb, f'seeds = "{site.url()}"\nrate = 0\n[get]\n[grep]\nkeyword = "needle"')

    found = json.loads((sitecomb.folder / "crawl/grep.json").read_text())["results"]
    assert [result["url"] for result in found] == [site.url("/a.js"), site.url("/b.js")]


def test_an_edited_result_survives_a_refresh_and_an_untouched_one_is_replaced(sitecomb, site):
    crawl = sitecomb.folder / "crawl"
    job(sitecomb, f'seeds = "{site.page("/").url()}"\nrate = 0\n[list]\n[map]')
    (crawl / "urls.txt").write_text("my edit\n")
    site.page("/", "/new").page("/new")

    for _ in range(2):
        sitecomb("run", "job.toml")

    assert sorted(files_in(crawl)) == ["map.json", "urls.txt", "urls~1.txt"]
    assert (crawl / "urls.txt").read_text() == "my edit\n"
    assert (crawl / "urls~1.txt").read_text().split() == [site.url(), site.url("/new")]
    assert len(by_url((crawl / "map.json").read_text())) == 2


def test_a_printed_job_file_keeps_its_own_output_folder(sitecomb, site):
    printed = job(sitecomb, f'seeds = "{site.url()}"\noutput = "mine"\n[get]\n[map]', "--print-job")

    assert tomllib.loads(printed.out) == {
        "seeds": [site.url()],
        "output": str(sitecomb.folder / "mine"),
        "get": {},
        "map": {},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_page = 3\n[get]", "max_page: unknown key; did you mean 'max_pages'?"),
        ("[gett]", "gett: unknown key; did you mean 'get'?"),
        ("[get]\nlayot = 'type'", "get.layot: unknown key; did you mean 'layout'?"),
        ("[get]\nrate = 1", "get.rate: unknown key; move it above the first table"),
        ("rate = 'fast'\n[get]", "rate: expected a number"),
        ("depth = 1.5\n[get]", "depth: expected a whole number"),
        ("insecure = 'no'\n[get]", "insecure: expected true or false"),
        ("seeds_only = 1\n[get]", "seeds_only: expected true or false"),
        ("output = 3\n[get]", "output: expected text"),
        ("language = 'frnch'\n[get]", "language: "),
        (
            "[header]\nAuthorization = 'hunter2'\n[get]",
            "header: expected text, not a list or table",
        ),
        ("[list]\noutput = 'a'\n[map]\noutput = 'b/../a'", "output: two results"),
        ("get = true", "get: expected a table"),
        ("[get]\naccept = '*.pdf'", "get.accept: '*.pdf' is not a regular expression"),
        ("[grep]", "grep.keyword: it is missing"),
        ("[grep]\nkeyword = 3", "grep.keyword: expected text"),
        ("[archive]\nformat = ['wark']", "archive.format: "),
        ("rate = 1\nRate = 2\n[get]", "rate: it is given twice"),
        ("", "none is turned on; add one of [list], [get]"),
        ("rate = \n[get]", "line 2"),
    ],
)
def test_a_fault_is_named_by_its_key_before_any_request(sitecomb, site, text, message):
    run = job(sitecomb, f'seeds = ["{site.url()}"]\n{text}')

    assert run.code == 2
    assert "job.toml: " in run.err
    assert message in run.err
    assert not site.log
    assert [path.name for path in sitecomb.folder.iterdir()] == ["job.toml"]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ("seeds = 'absent.txt'", "seeds: cannot read absent.txt"),
        ("seeds = 3", "seeds: expected text"),
        ("", "seeds: give"),
    ],
)
def test_seeds_that_are_not_there(sitecomb, seeds, message):
    run = job(sitecomb, f"{seeds}\n[get]")

    assert (run.code, message in run.err) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_job_reads_the_same_however_it_was_saved(sitecomb, site, encoding):
    site.html("/", "<p>un été à Genève")
    text = (
        f'Seeds = ["{site.url()}"]\r\n\r\nMax-Pages = 5\r\n[Grep]\r\nkeyword = "été à Genève"\r\n'
    )

    assert job(sitecomb, text.encode(encoding), "--rate", "0").code == 0


def test_a_printed_job_carries_on_the_commands_own_crawl_and_holds_no_secret(sitecomb, site):
    arguments = [library(site).url(), "--type", "pdf,txt", "--timeout", "1m", "--layout", "type"]

    printed = sitecomb.get(*arguments, "--header", "Authorization: hunter2", "--print-job")

    assert (printed.code, site.log) == (0, [])
    assert "hunter2" not in printed.out
    assert tomllib.loads(printed.out)["timeout"] == 60
    sitecomb.get(*arguments)
    run = job(sitecomb, printed.out, name="elsewhere/job.toml")
    assert "refreshing a finished crawl" in run.err
    assert set(sitecomb.saved()) == {"pdf/2025.pdf", "txt/notes.txt"}


@pytest.mark.parametrize(
    "command", [["list", "--probe"], ["grep", "-w", 'a "b"\\'], ["map", "--links"], ["archive"]]
)
def test_printing_a_printed_job_changes_nothing_of_what_it_does(sitecomb, site, command):
    first = tomllib.loads((printed := sitecomb(*command, site.url(), "--print-job")).out)
    second = tomllib.loads(job(sitecomb, printed.out, "--print-job").out)

    assert first[command[0]].items() <= second[command[0]].items()
    assert (first["seeds"], first.get("external")) == (second["seeds"], second.get("external"))


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("everything", ["crawl/archive/*.wacz", "crawl/files/*/pub/2025.pdf", "crawl/map.json"]),
        ("corpus", ["corpus/archive/*.warc.wet.gz"]),
        ("careful-mirror", ["mirror/urls.csv", "mirror/files/*/pub/notes.txt"]),
    ],
)
def test_the_examples_run(sitecomb, site, name, made):
    shutil.copytree(EXAMPLES, sitecomb.folder, dirs_exist_ok=True)
    for path in filter(Path.is_file, sitecomb.folder.iterdir()):
        path.write_text(path.read_text().replace("https://example.org/", library(site).url()))
        assert "example.org" not in path.read_text()

    run = sitecomb("run", f"{name}.toml", "--rate", "0")

    assert run.code == 0, run.err
    assert all(list(sitecomb.folder.glob(pattern)) for pattern in made)


def test_results_with_long_names_that_differ_at_the_end_stay_apart(sitecomb, site):
    stem = "a" * 60
    tables = f'[list]\noutput = "{stem}.txt"\n[map]\noutput = "{stem}.json"'

    run = job(sitecomb, f'seeds = "{site.page("/").url()}"\nrate = 0\n{tables}')

    assert run.code == 0, run.err
    assert (sitecomb.folder / f"{stem}.txt").read_text() == site.url() + "\n"
    assert list(by_url((sitecomb.folder / f"{stem}.json").read_text())) == [site.url()]


def test_a_lost_state_does_not_double_a_result_that_is_the_same(sitecomb, site):
    job(sitecomb, f'seeds = "{site.page("/").url()}"\nrate = 0\n[list]')
    shutil.rmtree(sitecomb.folder / "crawl/.sitecomb")

    sitecomb("run", "job.toml")

    assert list(files_in(sitecomb.folder / "crawl")) == ["urls.txt"]


def test_a_list_that_is_converted_gets_what_its_pages_embed_and_no_more(sitecomb, site):
    site.html("/", "<img src=a.png><a href=next>").file("/a.png").page("/next")

    sitecomb.get("--urls", "-", "--convert-links", input=site.url().encode())

    assert site.requested == ["/", "/a.png"]
