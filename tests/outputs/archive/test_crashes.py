import json
import random
import signal
import subprocess
import sys
import time

import pytest

from tests.support.archives import (
    archive,
    assert_index_is_true,
    assert_readers_accept,
    by_path,
    files,
)
from tests.support.command import COMMAND, files_in
from tests.support.disks import file_size_limit, small_disk
from tests.support.transfers import noise
from tests.support.waiting import wait_until

PAGES = [f"/p{n}.html" for n in range(30)]
FILES = {f"/f{n}.bin": noise(1_500_000 if n == 9 else 20_000, n) for n in range(30)}
# The real command, with small files, killed at the given call of one step.
KILLED_AT = """
import os, pkgutil, signal, sys
from sitecomb.cli.main import main
from sitecomb.store import segments

segments.FULL = 200_000
(step, when, call), sys.argv[1:] = sys.argv[1:4], sys.argv[4:]
owner, _, name = step.rpartition(".")
owner, calls = pkgutil.resolve_name(owner), []
real = getattr(owner, name)

def deadly(*arguments, **details):
    calls.append(None)
    is_due = len(calls) == int(call)
    result = None if is_due and when == "before" else real(*arguments, **details)
    if is_due:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(owner, name, deadly)
main()
"""


@pytest.fixture
def url(site):
    for n, (page, file) in enumerate(zip(PAGES, FILES, strict=True)):
        site.page(page, file, f"/r{n}", *PAGES[n + 1 : n + 3], delay=0.01).file(file, FILES[file])
        site.redirect(f"/r{n}", page)
    return site.url(PAGES[0])


def kill_at(sitecomb, url, step, when, call):
    kill_command_at(sitecomb, ["archive", url, "--rate=0"], step, when, call)


def kill_command_at(sitecomb, arguments, step, when, call):
    command = [sys.executable, "-c", KILLED_AT, step, when, str(call), *arguments]
    done = subprocess.run(command, cwd=sitecomb.folder, capture_output=True, timeout=90)
    assert done.returncode == -signal.SIGKILL, done.stderr


def assert_finishes_with_each_record_once(sitecomb, url):
    run = archive(sitecomb, url)

    assert run.code == 0, run.err
    assert_each_record_once(sitecomb)


def assert_each_record_once(sitecomb):
    responses = by_path(sitecomb, "response", "revisit")
    assert responses.keys() == {*PAGES, *FILES, "/robots.txt", *(f"/r{n}" for n in range(30))}
    assert {path: responses[path].payload for path in FILES} == FILES
    assert by_path(sitecomb, "request").keys() == responses.keys()
    assert {p: r.fields["WARC-Refers-To"] for p, r in by_path(sitecomb, "conversion").items()} == {
        page: responses[page].fields["WARC-Record-ID"] for page in PAGES
    }
    assert files(sitecomb, ".sitecomb/*.open") == []
    assert_readers_accept(sitecomb)
    assert_index_is_true(sitecomb)


@pytest.mark.parametrize("seed", [1, 2])
def test_kills_at_random_moments_lose_and_repeat_nothing(site, sitecomb, url, seed):
    chance = random.Random(seed)
    # The crawl cannot end while this is held, so each run is a resume.
    site.gate = lambda handler: handler.path == PAGES[-1] and handler.stall()
    for _ in range(5):
        enough = len(site.log) + chance.randint(2, 12)
        process = sitecomb.start("archive", url, "--rate", 0)
        wait_until(lambda: len(site.log) >= enough or site.requests_for(PAGES[-1]))  # noqa: B023
        time.sleep(chance.uniform(0, 0.2))
        process.kill()
        process.wait()
    site.gate = None

    assert_finishes_with_each_record_once(sitecomb, url)


@pytest.mark.parametrize(
    ("step", "when", "call"),
    [
        ("sitecomb.store.segments.Segments._begin", "after", 1),
        ("sitecomb.store.segments.Segments.write", "after", 4),
        ("sitecomb.store.segments.Segments._copy", "after", 1),
        ("sitecomb.store.segments.Segments.note", "after", 5),
        ("sitecomb.store.segments.Segments.roll", "before", 5),
        ("os.replace", "before", 1),
        ("os.replace", "after", 1),
        ("sitecomb.store.segments.Segments.seal_all", "before", 2),
        ("sitecomb.store.written.sparing_edits", "before", 2),
        ("sitecomb.store.written.sparing_edits", "after", 2),
    ],
)
def test_a_kill_at_each_step_of_the_commit(sitecomb, url, step, when, call):
    kill_at(sitecomb, url, step, when, call)

    assert_finishes_with_each_record_once(sitecomb, url)


def test_a_killed_job_ends_with_all_five_results_of_an_unbroken_one(sitecomb, url):
    tables = "[list]\n[get]\n[grep]\nkeyword = 'link'\n[map]\n[archive]\n"
    for name, output in (("unbroken", "unbroken"), ("killed", ".")):
        job = f"seeds = ['{url}']\noutput = '{output}'\nrate = 0\n{tables}"
        (sitecomb.folder / f"{name}.toml").write_text(job)
    assert sitecomb("run", "unbroken.toml").code == 0

    for step, call in (("write", 3), ("note", 3), ("roll", 3)):
        step = f"sitecomb.store.segments.Segments.{step}"
        kill_command_at(sitecomb, ["run", "killed.toml"], step, "after", call)
    assert sitecomb("run", "killed.toml").code == 0

    def results(folder):
        found, pages = (json.loads((folder / n).read_bytes()) for n in ("grep.json", "map.json"))
        assert len(found["results"]) == len(pages) == len(PAGES)
        pages.sort(key=lambda page: page["url"])
        return found, pages, (folder / "urls.txt").read_bytes(), files_in(folder / "files")

    assert results(sitecomb.folder) == results(sitecomb.folder / "unbroken")
    assert_each_record_once(sitecomb)


def test_full_files_are_sealed_while_the_crawl_goes_on(sitecomb, url):
    kill_at(sitecomb, url, "sitecomb.store.segments.Segments.seal_all", "before", 2)

    sizes = [path.stat().st_size for path in files(sitecomb)]
    assert len(sizes) >= 2
    assert min(sizes) >= 200_000
    assert_readers_accept(sitecomb)


def test_records_that_a_power_cut_lost_are_fetched_again(sitecomb, url):
    kill_at(sitecomb, url, "sitecomb.store.segments.Segments.roll", "before", 4)
    [draft] = files(sitecomb, ".sitecomb/*.warc.gz.open")
    draft.write_bytes(draft.read_bytes()[:-300])
    for wet in files(sitecomb, ".sitecomb/*.wet.gz.open"):
        wet.write_bytes(b"")

    assert_finishes_with_each_record_once(sitecomb, url)


def test_an_interrupted_run_leaves_whole_files(site, sitecomb, url):
    site.gate = lambda handler: handler.path == PAGES[10] and handler.stall()
    process = sitecomb.start("archive", url, "--rate", 0)
    wait_until(lambda: site.requests_for(PAGES[10]))

    process.send_signal(signal.SIGINT)

    assert process.wait(30) == 130
    endings = sorted(path.name.partition(".")[2] for path in files(sitecomb, "[!.]*"))
    assert endings == ["log", "warc.gz", "warc.wet.gz"]
    assert PAGES[0] in by_path(sitecomb, "response")
    assert_readers_accept(sitecomb)
    site.gate = None
    assert_finishes_with_each_record_once(sitecomb, url)


def test_an_interruption_does_not_wait_for_a_huge_record(sitecomb, url):
    script = (
        "import signal; from sitecomb.cli.main import main; from sitecomb.store import segments;"
        "segments._STRETCH, copy = 1, segments.Segments._copy;"
        "segments.Segments._copy = lambda *a: signal.raise_signal(signal.SIGINT) or copy(*a);"
        "main()"
    )
    command = [sys.executable, "-c", script, "archive", url, "--rate", "0"]

    done = subprocess.run(command, cwd=sitecomb.folder, capture_output=True, text=True, timeout=90)

    assert (done.returncode, "error" in done.stderr.lower()) == (130, False), done.stderr
    assert "/f9.bin" not in by_path(sitecomb, "response")
    assert_readers_accept(sitecomb)
    assert_finishes_with_each_record_once(sitecomb, url)


def test_a_disk_that_fills_up_again_and_again_loses_nothing(sitecomb, url):
    with small_disk(sitecomb.folder / "archive", "4k") as resize:
        for size in ("4k", "200k", "500k", "1m", "3m"):
            resize(size)
            run = archive(sitecomb, url)
            assert run.code == 4, run.err
            assert "cannot write to archive" in run.err
        resize("50m")

        assert_finishes_with_each_record_once(sitecomb, url)


@pytest.mark.parametrize("limit", [300_000, 1_600_000])
def test_a_limit_on_file_size_loses_nothing(sitecomb, url, limit):
    command = [*file_size_limit(limit), *COMMAND, "archive", url, "--rate", "0"]

    done = subprocess.run(command, cwd=sitecomb.folder, capture_output=True, text=True, timeout=90)

    assert done.returncode == 4, done.stderr
    assert_finishes_with_each_record_once(sitecomb, url)
