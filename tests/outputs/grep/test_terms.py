"""`grep` with a list of terms, and what each result says of where it came from."""

import csv
import hashlib
import json
import time
from datetime import UTC, datetime

import pytest

import sitecomb as api
from sitecomb.common import limits

BOTH = b"Minutes. Jan KOWALSKI met Anna Nowak. Annabel was away."
ONE = b"Only Anna came."


@pytest.fixture
def minutes(site):
    site.page("/", "/both.txt", "/one.txt")
    return site.file("/both.txt", BOTH, "text/plain").file("/one.txt", ONE, "text/plain")


def grep(sitecomb, *arguments, **details):
    return sitecomb("grep", "--rate", "0", *arguments, **details)


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def test_terms_from_flags_and_files_are_found_and_counted(minutes, sitecomb):
    (sitecomb.folder / "names.csv").write_text('Name\n"Ray, Al"\nAnna\nAnna\n', "utf-16")
    seeds = minutes.url("/both.txt"), minutes.url("/one.txt")
    terms = "-e", "kowalski", "-f", "names.csv", "-e", "Annabel"

    run = grep(sitecomb, *terms, *seeds, "-i", "--format", "json")

    report = json.loads(run.out)
    assert report["terms"] == {"kowalski": 1, "Annabel": 1, "Ray, Al": 0, "Anna": 3}
    assert [(m["term"], m["text"]) for m in report["results"][0]["matches"]] == [
        ("kowalski", "KOWALSKI"),
        *[("Anna", "Anna")] * 2,
        ("Annabel", "Annabel"),
    ]
    assert '"Anna" 3, "kowalski" 1, "Annabel" 1\nNever found, 1 of 4 terms:\n  "Ray, Al"' in run.err
    assert minutes.requested.count("/both.txt") == 1


def test_the_lines_of_many_terms_are_those_of_each(minutes, sitecomb):
    def lines(*terms):
        return grep(sitecomb, "-m", "fuzzy", *terms, minutes.url()).lines

    assert sorted(lines("-e", "Anna", "-e", "Kowalsky")) == sorted(
        lines("Anna") + lines("Kowalsky")
    )


def test_all_keeps_the_documents_with_every_term(minutes, sitecomb):
    run = grep(sitecomb, "--all", "-l", "-e", "anna", "-e", "nowak", minutes.url())
    none = grep(sitecomb, "--all", "-e", "only", "-e", "nowak", minutes.url())

    assert (run.code, run.lines) == (0, [minutes.url("/both.txt")])
    assert (none.code, none.lines) == (1, [])
    assert "None has every term" in none.err
    assert "Never found" not in none.err


def test_context_case_and_the_term_column(minutes, sitecomb):
    options = "-m", "regex", "-i", "--context", "4", "--format", "csv", "--quiet"

    run = grep(sitecomb, *options, "-f", "-", minutes.url(), input=b"kowal.ki\nabsent")

    assert list(csv.reader(run.lines)) == [
        ["url", "page", "snippet", "place", "term"],
        [minutes.url("/both.txt"), "", "Jan KOWALSKI met", "", "kowal.ki"],
    ]
    assert not run.err


def test_the_summary_of_ten_thousand_terms_fits_a_screen(minutes, sitecomb):
    names = "\n".join(["Nowak", *(f"Person {n}" for n in range(9_999))])

    run = grep(sitecomb, "-f", "-", minutes.url(), input=names.encode())

    assert "Never found, 9,999 of 10,000 terms" in run.err
    assert len(run.err.splitlines()) < 15


def test_a_304_keeps_the_digest_and_time_and_a_changed_list_is_searched_anew(minutes, sitecomb):
    folder = sitecomb.folder / "case"
    folder.mkdir()
    job = f'seeds = ["{minutes.url()}"]\nrate = 0\n[grep]\nterm_file = "names.txt"\n'
    (folder / "job.toml").write_text(job)

    def results(names):
        (folder / "names.txt").write_text(names)
        assert sitecomb("run", "case/job.toml").code == 0
        return json.loads((folder / "crawl/grep.json").read_text())["results"]

    began = now()
    first = results("Nowak\nRay")
    assert first[0]["sha256"] == hashlib.sha256(BOTH).hexdigest()
    assert began <= first[0]["fetched_at"] <= now()
    time.sleep(1.1)

    assert results("Nowak\nRay") == first
    assert minutes.requests_for("/both.txt")[-1].status == 304
    assert [r["matches"][0]["term"] for r in results("Nowak\nOnly")] == ["Nowak", "Only"]
    assert '"Nowak and 1 more"' in sitecomb("status", "case/crawl").out


def test_a_record_of_an_archive_has_the_time_of_its_capture(minutes, sitecomb):
    began = now()
    sitecomb("archive", "--rate", "0", minutes.url())
    ended = now()
    time.sleep(1.1)

    (result,) = grep(sitecomb, "-e", "Nowak", "archive", "--format", "jsonl").rows

    assert result["sha256"] == hashlib.sha256(BOTH).hexdigest()
    assert began <= result["fetched_at"] <= ended


def test_a_run_with_a_gap_replaces_a_result_file_of_which_it_loses_nothing(minutes, sitecomb):
    arguments = "Nowak", minutes.url(), "--retries", "0", "-o", "found.jsonl"
    grep(sitecomb, *arguments)
    minutes.status("/one.txt", 500).file("/both.txt", BOTH + b"\n", "text/plain")

    assert grep(sitecomb, *arguments).code == 3
    assert not list(sitecomb.folder.glob("*partial*"))


def test_a_printed_job_holds_the_terms(minutes, sitecomb):
    options = "-e", "nowak", "-f", "-", "--all", "--context", "0", "--print-job"
    printed = grep(sitecomb, *options, minutes.url(), input=b"Kowalski")
    (sitecomb.folder / "job.toml").write_text(printed.out)

    assert sitecomb("run", "job.toml").code == 0
    lines = (sitecomb.folder / "crawl/grep.txt").read_text().splitlines()
    assert lines == [f"{minutes.url('/both.txt')}: {words}" for words in ("KOWALSKI", "Nowak")]


def test_python_takes_a_list_or_a_file(minutes, tmp_path):
    (tmp_path / "names.txt").write_text("nowak\nkowalski\n")

    (hit,) = api.grep(["nowak", "kowalski"], minutes.url(), all=True, context=0, rate=0)

    assert (hit.url, hit.total) == (minutes.url("/both.txt"), 2)
    assert [match.snippet for match in hit.matches] == ["KOWALSKI", "Nowak"]
    assert [match.term for match in hit.matches] == ["kowalski", "nowak"]
    assert (hit.counts, hit.sha256) == (
        {"nowak": 1, "kowalski": 1},
        hashlib.sha256(BOTH).hexdigest(),
    )
    assert api.grep(tmp_path / "names.txt", minutes.url(), context=0, rate=0) == [hit]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-f", "absent.txt"], "cannot read absent.txt"),
        (["-e", "a", "-e", ""], "is empty"),
        (["-m", "regex", "-e", "a", "-e", "b("], "'b(': the regular expression is not valid"),
        (["-m", "exact", "-i", "a"], "exact mode minds case"),
        (["-f", "many.txt"], "100,001 terms are over the limit of 100,000"),
        (["-f", "long.txt"], "over 5,000,000 characters"),
        (["-f", "-", "--urls", "-"], "cannot both read standard input"),
    ],
)
def test_bad_terms_are_refused_before_any_request(site, sitecomb, arguments, problem):
    (sitecomb.folder / "many.txt").write_text("\n".join(map(str, range(limits.TERMS + 1))))
    (sitecomb.folder / "long.txt").write_text("\n".join(f"{n:0900}" for n in range(5_600)))

    run = grep(sitecomb, *arguments, site.url())

    assert (run.code, site.requested) == (2, [])
    assert problem in run.err
