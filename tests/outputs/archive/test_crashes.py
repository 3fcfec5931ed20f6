import random
import shutil
import signal

import pytest

from tests.support.archives import (
    archive,
    assert_index_is_true,
    assert_readers_accept,
    by_path,
    files,
)
from tests.support.command import COMMAND, patched
from tests.support.disks import file_size_limit, small_disk
from tests.support.jobs import results, write_job
from tests.support.kills import kill_at_random
from tests.support.transfers import noise
from tests.support.waiting import wait_until

PAGES = [f"/p{n}.html" for n in range(30)]
FILES = {f"/f{n}.bin": noise(1_500_000 if n == 9 else 20_000, n) for n in range(30)}
# With small files, and killed at the given call of one step.
KILLED_AT = """
import os, pkgutil, signal
from sitecomb.outputs.archive import segments

segments.FULL = 200_000
owner, _, name = {step!r}.rpartition(".")
owner, calls = pkgutil.resolve_name(owner), []
real = getattr(owner, name)

def deadly(*arguments, **details):
    calls.append(None)
    is_due = len(calls) == {call}
    result = None if is_due and {when!r} == "before" else real(*arguments, **details)
    if is_due:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(owner, name, deadly)
"""
INTERRUPTED_IN_A_LARGE_RECORD = """
import signal
from sitecomb.outputs.archive import segments

segments._STRETCH, copy = 1, segments.Segments._copy
segments.Segments._copy = lambda *a: signal.raise_signal(signal.SIGINT) or copy(*a)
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
    run = sitecomb(*arguments, program=patched(KILLED_AT.format(step=step, when=when, call=call)))
    assert run.code == -signal.SIGKILL, run.err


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
    chance, command = random.Random(seed), ["archive", url, "--rate", 0]

    kills = len([*kill_at_random(sitecomb, command, [site], chance, times=5, within=15)])
    if kills == 5:
        assert sitecomb(*command).code == 0

    assert kills > 0
    assert_each_record_once(sitecomb)


@pytest.mark.parametrize(
    ("step", "when", "call"),
    [
        ("sitecomb.outputs.archive.segments.Segments._begin", "after", 1),
        ("sitecomb.outputs.archive.segments.Segments.write", "after", 4),
        ("sitecomb.outputs.archive.segments.Segments._copy", "after", 1),
        ("sitecomb.outputs.archive.segments.Segments.end_batch", "after", 5),
        ("sitecomb.outputs.archive.segments.Segments.publish", "before", 5),
        ("os.replace", "before", 1),
        ("os.replace", "after", 1),
        ("sitecomb.outputs.archive.segments.Segments.seal", "before", 2),
        ("sitecomb.store.written.sparing_edits", "before", 2),
        ("sitecomb.store.written.sparing_edits", "after", 2),
    ],
)
def test_a_kill_at_each_step_of_the_commit(sitecomb, url, step, when, call):
    kill_at(sitecomb, url, step, when, call)

    assert_finishes_with_each_record_once(sitecomb, url)


def test_a_killed_job_ends_with_all_five_results_of_an_unbroken_one(sitecomb, url):
    command = ["run", write_job(sitecomb, [url], keyword="link")]
    assert sitecomb(*command).code == 0
    unbroken = results(sitecomb)
    for name in ("crawl", "archive"):
        shutil.rmtree(sitecomb.folder / name)

    for step in ("write", "end_batch", "publish"):
        kill_command_at(
            sitecomb, command, f"sitecomb.outputs.archive.segments.Segments.{step}", "after", 3
        )
    assert sitecomb(*command).code == 0

    assert len(unbroken["grep"]["results"]) == len(unbroken["map"]) == len(PAGES)
    assert results(sitecomb) == unbroken
    assert_each_record_once(sitecomb)


def test_full_files_are_sealed_while_the_crawl_goes_on(sitecomb, url):
    kill_at(sitecomb, url, "sitecomb.outputs.archive.segments.Segments.seal", "before", 2)

    sizes = [path.stat().st_size for path in files(sitecomb)]
    assert len(sizes) >= 2
    assert min(sizes) >= 200_000
    assert_readers_accept(sitecomb)


def test_records_that_a_power_cut_lost_are_fetched_again(sitecomb, url):
    # One file that has just been sealed would leave no draft.
    step = "sitecomb.engine.commit.committer.Committer.commit"
    code = KILLED_AT.format(step=step, when="after", call=3).replace("200_000", "10**9")
    assert sitecomb("archive", url, "--rate=0", program=patched(code)).code == -signal.SIGKILL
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
    run = archive(sitecomb, url, program=patched(INTERRUPTED_IN_A_LARGE_RECORD))

    assert (run.code, "error" in run.err.lower()) == (130, False), run.err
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
    run = archive(sitecomb, url, program=[*file_size_limit(limit), *COMMAND])

    assert run.code == 4, run.err
    assert_finishes_with_each_record_once(sitecomb, url)
