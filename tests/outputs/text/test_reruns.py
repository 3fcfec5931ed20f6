import re

import pandas
import pytest

from tests.support.articles import article
from tests.support.command import files_in, patched
from tests.support.kills import kill_at_request

PLACES = ["corpus.jsonl", "corpus.parquet", "corpus"]


@pytest.fixture
def book(site):
    site.html("/", article("Contents", *(f"/{n}" for n in range(30))))
    for n in range(30):
        site.html(f"/{n}", article(f"Chapter {n % 25}", "/", f"/{n % 25 + 1}"))
    return site


def content_of(path):
    """All but the times of the requests."""
    if path.suffix == ".parquet":
        return pandas.read_parquet(path).drop(columns="fetched_at").to_json()
    files = files_in(path) if path.is_dir() else {"": path.read_bytes()}
    return {name: re.sub(rb'fetched_at"?: "[^"]*"', b"", data) for name, data in files.items()}


@pytest.mark.parametrize("place", PLACES)
def test_a_killed_run_resumes_to_what_an_unbroken_one_writes(book, sitecomb, text, place):
    text(book.url(), "-o", f"unbroken/{place}")
    arguments = [book.url(), "-o", place, "--state", "state"]

    assert kill_at_request(sitecomb, ["text", "--rate", 0, *arguments], [book], 20, linger=0.3)
    run = text(*arguments)

    assert (run.code, "resuming" in run.err) == (0, True)
    assert content_of(sitecomb.folder / place) == content_of(sitecomb.folder / "unbroken" / place)


@pytest.mark.parametrize("step", ["TextFolder._write_file", "Publisher.apply"])
def test_a_kill_while_the_folder_is_filled_costs_no_request(book, sitecomb, text, step):
    text(book.url(), "-o", "unbroken")
    dying = patched(f"""
import itertools, os
from sitecomb.store.files.publisher import Publisher
from sitecomb.outputs.text.folder import TextFolder
real, calls = {step}, itertools.count()
{step} = lambda *given: os._exit(9) if next(calls) == 10 else real(*given)
""")
    assert text(book.url(), "-o", "corpus", program=dying).code == 9
    book.log.clear()

    assert (text(book.url(), "-o", "corpus").code, book.requested) == (0, [])
    assert content_of(sitecomb.folder / "corpus") == content_of(sitecomb.folder / "unbroken")


@pytest.mark.parametrize("place", [*PLACES[:2], "corpus.md"])
def test_a_budget_adds_to_a_file_and_a_bad_night_leaves_it(book, sitecomb, text, place):
    arguments = [book.url(), "-o", place, "--state", "state", "--retries", 0]
    for _ in range(2):
        text(*arguments, "--max-pages", 5)
    assert not (sitecomb.folder / f"{place}.partial").exists()
    text(*arguments)
    whole = (sitecomb.folder / place).read_bytes()
    book.status("/7", 500)

    assert text(*arguments).code == 3
    assert (sitecomb.folder / place).read_bytes() == whole
    assert (sitecomb.folder / f"{place}.partial").exists()


def test_a_refresh_takes_what_changed_and_new_options_ask_again(book, records):
    first = records(book.url(), "--state", "state")
    book.html("/7", article("Revised"))
    book.log.clear()

    second = records(book.url(), "--state", "state")
    fetched = [request.path for request in book.log if request.status == 200]
    third = records(book.url(), "--state", "state", "--drop", "h1")

    assert fetched == ["/7"]
    assert [url for url in second if second[url] != first[url]] == [book.url("/7")]
    assert not any("Chapter" in record["text"] for record in third.values())


def test_a_shared_state_gives_the_same_folder(book, sitecomb, text, database):
    text(book.url(), "-o", "alone")

    assert text(book.url(), "-o", "shared", "--state", database).code == 0

    assert content_of(sitecomb.folder / "shared") == content_of(sitecomb.folder / "alone")
