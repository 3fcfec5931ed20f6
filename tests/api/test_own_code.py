import csv
import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import sitecomb
from sitecomb.api.records import Records
from sitecomb.config.job import Job
from tests.support.waiting import wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "headings.py"


def run(site, extract, name="out.jsonl", **options):
    outputs = [sitecomb.Output(name, extract)]
    return sitecomb.Job(site.url(), rate=0, outputs=outputs, **options).run()


def records():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_the_example_survives_a_kill(site, stack):
    site.html("/", '<h1>Home</h1><a href="a"></a>').html("/a", '<h2>Café</h2><a href="b"></a>')
    site.html("/b", "", delay=60)
    process = stack.enter_context(subprocess.Popen([sys.executable, EXAMPLE, site.url()]))
    stack.callback(process.kill)
    wait_until(lambda: "/b" in site.requested)
    process.kill()
    process.wait()
    site.html("/b", "<h1>One</h1><h3>Two</h3>")

    subprocess.run([sys.executable, EXAMPLE, site.url()], check=True, timeout=90)

    assert Path("headings.csv").read_text(encoding="utf-8").splitlines() == [
        "url,level,text",
        f"{site.url()},h1,Home",
        f"{site.url('/a')},h2,Café",
        f"{site.url('/b')},h1,One",
        f"{site.url('/b')},h3,Two",
    ]
    assert site.requested == ["/", "/a", "/b", "/b"]
    assert len(EXAMPLE.read_text().splitlines()) < 30


def test_records_are_written_in_each_format_beside_other_results(site):
    site.page("/", "/a", "/b").html("/a", "<title>=1+1</title>").page("/b")

    def extract(page):
        if page.links:
            return {"links": [len(page.links)]}
        return {"title": page.title} if page.url.endswith("a") else None

    outputs = [sitecomb.Output(f"out.{ending}", extract) for ending in ("jsonl", "json", "csv")]
    sitecomb.Job(site.url(), rate=0, outputs=outputs, list={}).run()

    assert records() == json.loads(Path("out.json").read_text())
    assert records() == [{"links": [2]}, {"title": "=1+1"}]
    assert Path("out.csv").read_text() == "links,title\n[2],\n,'=1+1\n"
    assert len(Path("crawl/urls.txt").read_text().split()) == len(site.requested) == 3


def test_a_csv_cell_reads_back_as_the_text_that_was_given(site):
    texts = ["two\nlines", "old\rMac", '12\xa0€,\t"net"', "C:\\new"]

    run(site.page("/"), lambda page: [{"text": text} for text in texts], "out.csv")

    with open("out.csv", encoding="utf-8", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == texts


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        (lambda: {}["price"], "extract: KeyError: 'price', at line "),
        (lambda: Path("absent").read_text(), "extract: FileNotFoundError: "),
        (lambda: sys.exit(1), "extract: SystemExit: 1"),
        (lambda: "text", "extract: a record must be a dict, not str"),
        (lambda: {"when": {1}}, "extract: a record cannot be written as JSON"),
        (lambda: os._exit(1), "the parser crashed"),
    ],
)
def test_a_fault_in_the_function_fails_one_page_and_is_named(site, caplog, fault, detail):
    site.page("/", "/bad").page("/bad")

    def extract(page):
        return fault() if page.url.endswith("/bad") else {"url": page.url}

    summary = run(site, extract)

    (failure,) = summary.failures
    assert (failure.url, failure.detail[: len(detail)]) == (site.url("/bad"), detail)
    assert detail in caplog.text
    assert (records(), summary.is_complete) == ([{"url": site.url()}], False)


def test_a_fault_beside_other_results_is_not_laid_to_grep(site, caplog):
    site.page("/", "/a").page("/a")
    run(site, lambda page: 1 / 0, list={}, max_pages=1)

    summary = run(site, lambda page: 1 / 0, list={})

    assert [failure.reason for failure in summary.failures] == ["unreadable"] * 2
    assert summary.reasons == {"unreadable": 2}
    assert f"2 unreadable, such as {site.url()} (<lambda>: ZeroDivisionError" in caplog.text


def test_the_links_of_a_page_on_which_the_function_fails_are_followed(site):
    site.page("/", "/a").page("/a")

    run(site, lambda page: {"n": 1 // (1 - len(page.links))})

    assert records() == [{"n": 1}]


def test_a_function_that_cannot_travel_is_refused(site):
    lock = threading.Lock()

    with pytest.raises(sitecomb.UsageError, match="cannot be sent to the parser processes"):
        run(site, lambda page: {"locked": lock.locked()})

    assert site.log == []


def test_a_refresh_reuses_no_record(site):
    site.page("/")
    for word in ("old", "new"):
        Path("word").write_text(word)

        run(site, lambda page: {"word": Path("word").read_text()})

        assert records() == [{"word": word}]


def test_a_file_that_the_job_did_not_write_stays(site):
    site.page("/")
    Path("out.jsonl").write_text("mine")

    run(site, lambda page: {"n": 1})

    assert Path("out.jsonl").read_text() == "mine"
    assert Path("out~1.jsonl").read_text() == '{"n": 1}\n'


NOTEBOOK = """
import dataclasses, enum, re, sys, sitecomb, helpers

class Kind(enum.Enum):
    PAGE = 1

@dataclasses.dataclass
class Row:
    word: str
    kind: int = Kind.PAGE.value

WORDS = {word: re.compile(word) for word in {"a", "b", "c", "d", "e"}}

def word():
    return helpers.word() if "a" in WORDS and "a" in {"a", "b", "c"} else Kind.PAGE

output = sitecomb.Output("out.jsonl", lambda page: dataclasses.asdict(Row(word())))
sitecomb.Job(sys.argv[1], rate=0, max_pages=1, outputs=[output]).run()
"""


def test_unchanged_code_resumes_and_changed_code_starts_again(site):
    site.page("/", "/a").page("/a", "/b").page("/b")

    def words(seed, word):
        Path("helpers.py").write_text(f"def word(): return {word!r}")
        source = "\n" * seed + NOTEBOOK
        command = [sys.executable, "-c", source, site.url()]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": str(seed)})
        if Path("out.jsonl.partial").exists():
            Path("out.jsonl.partial").replace("out.jsonl")
        return [record["word"] for record in records()]

    assert words(1, "old") == ["old"]
    assert words(2, "old") == ["old", "old"]
    # Of another length, or Python would trust the bytecode that it cached in the same second.
    assert words(3, "newer") == ["newer"]


def test_an_output_as_the_engine_has_it_can_be_pickled():
    output = Records.of(sitecomb.Output("a.csv", lambda page: {"n": page}), Job(seeds="a.test"), {})

    copy = pickle.loads(pickle.dumps(output))

    assert (copy.cache_key, copy.row(7)) == (output.cache_key, '[{"n": 7}]')


def test_a_reader_gives_text_to_grep_and_to_pages(site):
    site.page("/", "/scan.png", "/data.xyz", "/other.qqq")
    site.file("/scan.png", b"\x89PNG\0ebb|flood", "image/png").file("/data.xyz", b"\0\1\2\3\4flood")
    site.file("/other.qqq", b"\0\1\2\3\4flood")
    readers = [sitecomb.Reader("png,xyz", lambda body: body[5:].decode().split("|"))]

    hits = sitecomb.grep("flood", site.url(), rate=0, readers=readers)
    texts = {page.url: page.text for page in sitecomb.crawl(site.url(), rate=0, readers=readers)}

    assert [(hit.url, hit.matches[0].page) for hit in hits] == [
        (site.url("/data.xyz"), 1),
        (site.url("/scan.png"), 2),
    ]
    assert hits.summary.is_complete
    assert (len(texts), texts[site.url("/scan.png")]) == (3, "ebb\n\nflood")


def test_a_changed_or_failing_reader_is_not_hidden_by_a_304(site):
    site.file("/a.xyz", "tide")

    def search(read):
        readers = [sitecomb.Reader("xyz", read)]
        return sitecomb.grep("tide", site.url("/a.xyz"), rate=0, state="state", readers=readers)

    assert search(lambda body: body.decode())[0].total == 1
    assert search(lambda body: body.decode() * 2)[0].total == 2
    (failure,) = search(lambda body: body).summary.failures
    assert failure.detail == "<lambda>: it must return a str, or one for each page, not bytes"
