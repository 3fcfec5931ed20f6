import dataclasses
import json
import re
import signal
from pathlib import Path

import pytest

import sitecomb as api
from tests.support.waiting import wait_until

FIELDS = {"exit_code", "error", "started", "ended"}
FIELDS |= {field.name for field in dataclasses.fields(api.Summary)}


def summary(sitecomb, name="s.json"):
    found = json.loads((sitecomb.folder / name).read_text())
    assert set(found) == FIELDS
    return found


def test_the_manual_describes_every_field():
    page = (Path(__file__).parents[2] / "docs" / "running.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?) \|", page.partition("## The summary as JSON")[2], re.M)

    assert set(re.findall(r"`(\w+)`", " ".join(cells))) == FIELDS


@pytest.mark.parametrize("command", ["list", "get", "grep absent", "text", "map", "archive"])
def test_every_command_writes_it(site, sitecomb, command):
    site.page("/", "/gone.html")

    run = sitecomb(*command.split(), site.url(), "--rate", "0", "-q", "--summary", "s.json")

    found = summary(sitecomb)
    assert (found["exit_code"], found["error"], found["is_complete"]) == (run.code, None, True)
    assert (found["requests"], found["reasons"]["missing"]) == (len(site.log), 1)
    assert found["failures"] == [
        {"url": site.url("/gone.html"), "reason": "missing", "detail": "HTTP 404"}
    ]


def test_a_job_file_names_it_from_its_own_folder_and_a_budget_shows(site, sitecomb):
    site.page("/", "/a").page("/a")
    (sitecomb.folder / "jobs").mkdir()
    job = f'seeds = ["{site.url()}"]\nrate = 0\nsummary = "s.json"\n[get]'
    (sitecomb.folder / "jobs/job.toml").write_text(job)

    sitecomb("run", "jobs/job.toml", "--max-pages", "1")
    resumed = sitecomb("run", "jobs/job.toml", "--summary", "other.json")

    cut = summary(sitecomb, "jobs/s.json")
    assert (cut["exit_code"], cut["is_complete"], cut["stopped_at"]) == (0, False, "--max-pages")
    assert "resuming" in resumed.err
    assert summary(sitecomb, "other.json")["is_complete"]


def test_python_writes_what_it_returns(site, tmp_path):
    files = api.list_files(site.page("/").url(), rate=0, summary=tmp_path / "s.json")

    found = json.loads((tmp_path / "s.json").read_text())
    assert (found["exit_code"], found["reasons"]) == (0, files.summary.reasons)


def test_a_failed_run_says_why_and_holds_no_secret(site, sitecomb):
    site.status("/", 500)
    seed = site.url().replace("://", "://ann:hunter2secret@")

    run = sitecomb.get(seed, "--header", "X-Key: opensesame", "--retries", 0, "--summary", "s.json")

    found = summary(sitecomb)
    assert (run.code, found["exit_code"], found["is_complete"]) == (4, 4, False)
    assert found["error"].startswith("no seed could be crawled")
    assert not re.search("hunter2|opensesame", json.dumps(found))


def test_a_run_that_cannot_start_replaces_the_last_nights_success(site, sitecomb):
    sitecomb.get(site.page("/").url(), "--summary", "s.json")
    (sitecomb.folder / "file").touch()

    run = sitecomb.get(site.url(), "--output", "file/x", "--summary", "s.json")

    found = summary(sitecomb)
    assert (found["exit_code"], found["is_complete"], found["requests"]) == (4, False, None)
    assert found["error"] in run.err


def test_an_interrupted_run_writes_it(site, sitecomb):
    site.page("/", "/slow").page("/slow", delay=600)
    process = sitecomb.start("get", site.url(), "--rate", "0", "--summary", "s.json")
    wait_until(lambda: "/slow" in site.requested)

    process.send_signal(signal.SIGTERM)

    assert process.wait(60) == 143
    found = summary(sitecomb)
    assert (found["exit_code"], found["is_complete"], found["queued"]) == (143, False, 1)


def test_an_empty_list_writes_it(sitecomb):
    sitecomb.get("--urls", "-", "--summary", "s.json", input=b"")

    assert (summary(sitecomb)["is_complete"], summary(sitecomb)["requests"]) == (True, 0)


@pytest.mark.parametrize(
    "path",
    [".", "-", "new/", "urls.txt", "urls.txt/s.json", "downloads", "downloads/manifest.jsonl"],
)
def test_a_bad_path_is_refused_before_any_request(site, sitecomb, path):
    (sitecomb.folder / "urls.txt").write_text(site.url())

    run = sitecomb.get("--urls", "urls.txt", "--summary", path)

    assert (run.code, "--summary: " in run.err, site.log) == (2, True, [])
    assert (sitecomb.folder / "urls.txt").read_text() == site.url()
