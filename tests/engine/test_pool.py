import os
import subprocess
import sys

import psutil
import pytest

from sitecomb.common import limits
from sitecomb.common.model import Reason
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from tests.support.command import COMMAND, files_in
from tests.support.documents import zipped
from tests.support.faulty import FaultyFiles, FaultyGrep


@pytest.mark.parametrize(
    ("path", "detail"),
    [
        ("/hang", "not read within 1 s"),
        ("/crash", "the parser crashed"),
        ("/raise", "KeyError: 'surprise'"),
    ],
)
def test_a_parser_that_goes_wrong_costs_one_document(site, tmp_path, monkeypatch, path, detail):
    monkeypatch.setattr(limits, "PARSE_SECONDS", 1.0)
    others = [f"/{n}" for n in range(40)]
    site.page("/", *others[:20], path, *others[20:])
    site.fallback = lambda handler: handler.reply("<p>a page")

    job = Job(seeds=site.url(), rate=0)
    with open_crawl(job, [FaultyFiles(output=tmp_path)], Observer()) as crawl:
        list(crawl.run())
        summary = crawl.summary()

    assert summary.exit_code == 3
    assert summary.totals.examples[Reason.UNREADABLE] == [(site.url(path), detail)]
    assert len(files_in(tmp_path)) == 41


@pytest.mark.parametrize(
    ("faults", "detail", "found"),
    [
        (["hang"], "a.zip!/b.zip!/0: not read within", 2),
        (["crash", "fine", "crash"], "0: the parser crashed; a.zip!/b.zip!/2: the parser", 2),
        (["crash"] * 6, "the parser crashed", 0),
    ],
)
def test_a_member_that_goes_wrong_costs_only_itself(
    site, tmp_path, monkeypatch, faults, detail, found
):
    if "hang" in faults:
        monkeypatch.setattr(limits, "PARSE_SECONDS", 4.0)
    inner = zipped({str(number): fault for number, fault in enumerate(faults)})
    site.file("/a.zip", zipped({"first": "tide", "b.zip": inner, "last": "tide"}))
    grep = FaultyGrep(keyword="tide", output=tmp_path / "found.txt")

    with open_crawl(Job(seeds=site.url("/a.zip"), rate=0), [grep], Observer()) as crawl:
        list(crawl.run())
        summary = crawl.summary()

    ((_, reported),) = summary.totals.examples[Reason.UNREADABLE]
    assert summary.exit_code != 0
    assert detail in reported
    assert sum(path.read_text().count("tide") for path in tmp_path.glob("found.txt*")) == found


def test_a_parser_that_is_killed_while_idle_costs_nothing(site, sitecomb):
    def kill_the_parsers(handler):
        for child in psutil.Process(crawl.pid).children():
            child.kill()
        handler.reply("<a href=/last>on</a>")

    site.page("/", "/next").route("/next", kill_the_parsers).page("/last")

    crawl = sitecomb.start("get", site.url(), "--rate", 0)
    _, err = crawl.communicate(timeout=60)

    assert (crawl.returncode, len(sitecomb.saved())) == (0, 3), err


def test_a_script_with_no_main_guard_runs_once_whatever_is_in_its_folder(site, tmp_path):
    site.page("/")
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "turbohtml.py").write_text("raise SystemExit('a downloaded file ran')")
    (tmp_path / "script.py").write_text(
        "import sys\nfrom sitecomb.cli.main import main\nprint('started', file=sys.stderr)\nmain()"
    )

    command = [sys.executable, tmp_path / "script.py", "list", site.url(), "-q", "--rate", "0"]
    done = subprocess.run(command, cwd=tmp_path / "work", capture_output=True, text=True)

    assert (done.stdout, done.stderr) == (site.url() + "\n", "started\n")


def test_memory_does_not_grow_with_a_download(new_nginx, tmp_path):
    with (tmp_path / "large.iso").open("wb") as file:
        file.truncate(400_000_000)
    server = new_nginx(tmp_path)
    # A child starts with its parent's peak, so the command needs a parent smaller than pytest.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, *COMMAND, "get", server.url("/large.iso")]

    peak = int(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)

    saved = tmp_path / "downloads" / server.folder / "large.iso"
    assert saved.stat().st_size == 400_000_000
    os.unlink(saved)
    assert peak * (1 if sys.platform == "darwin" else 1024) < 150_000_000
