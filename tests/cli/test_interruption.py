import fcntl
import json
import os
import select
import signal
import subprocess
import termios
import threading
import time

import psutil
import pytest

from tests.support.command import COMMAND
from tests.support.waiting import wait_until


def stalling_site(site):
    site.listing("/", "a.zip", "b.zip", "stuck/")
    site.file("/a.zip").file("/b.zip").route("/stuck/", lambda handler: handler.stall())
    return site


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_signal_ends_get_with_valid_files_and_the_same_command_resumes(
    sitecomb, site, number, code
):
    process = sitecomb.start("get", stalling_site(site).url(), "--rate", "0")
    wait_until(lambda: len(sitecomb.saved()) == 2 and "/stuck/" in site.requested)
    children = psutil.Process(process.pid).children()

    process.send_signal(number)
    _, err = process.communicate(timeout=30)

    assert process.returncode == code
    assert "Interrupted with 1 URL still queued; run the same command to carry on." in err
    assert children
    assert not any(child.is_running() for child in children)
    assert set(sitecomb.manifest()) == {site.url("/a.zip"), site.url("/b.zip")}

    site.listing("/stuck/", "c.zip").file("/stuck/c.zip").log.clear()
    assert sitecomb.get(site.url()).code == 0
    assert site.requested == ["/stuck/", "/stuck/c.zip"]


@pytest.mark.parametrize("output", [["-o", "urls.json"], ["--format", "json"]])
def test_a_terminal_that_closes_ends_it_in_good_order(sitecomb, site, tmp_path, output):
    (scratch := tmp_path / "scratch").mkdir()
    window, terminal = os.openpty()
    process = sitecomb.start(
        *("list", stalling_site(site).url(), "--rate", "0", *output),
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(terminal)
    wait_until(lambda: "/stuck/" in site.requested)
    wait_until(lambda: select.select([window], [], [], 0)[0] and b"queued" in os.read(window, 9999))
    assert list(scratch.iterdir())

    os.close(window)
    # The shell passes on a second one.
    process.send_signal(signal.SIGHUP)

    assert process.wait(30) == 129
    assert list(scratch.iterdir()) == []
    written = {path.name: len(json.loads(path.read_text())) for path in sitecomb.folder.iterdir()}
    assert written == ({"urls.json": 2} if "-o" in output else {})


def test_under_nohup_a_hang_up_is_ignored(sitecomb, site):
    is_sent = threading.Event()
    site.route("/slow.zip", lambda handler: is_sent.wait(60) and handler.reply("late", type=None))
    process = sitecomb.start(
        "get", site.url("/slow.zip"), program=["nohup", *COMMAND], stdin=subprocess.DEVNULL
    )
    wait_until(lambda: site.requested)

    process.send_signal(signal.SIGHUP)
    is_sent.set()

    assert (process.wait(30), len(sitecomb.saved())) == (0, 1)


def test_an_interrupted_list_is_valid_json(sitecomb, site):
    process = sitecomb.start("list", stalling_site(site).url(), "--rate", "0", "--format", "json")
    wait_until(lambda: "/stuck/" in site.requested)

    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=30)

    assert process.returncode == 130
    assert [row["url"] for row in json.loads(out)] == [site.url("/a.zip"), site.url("/b.zip")]


def test_urls_are_printed_while_the_crawl_goes_on(sitecomb, site):
    process = sitecomb.start("list", stalling_site(site).url(), "--rate", "0")

    assert process.stdout.readline() == site.url("/a.zip") + "\n"
    assert process.poll() is None


@pytest.mark.parametrize("format", ["text", "csv"])
def test_a_closed_pipe_ends_it_in_silence(sitecomb, site, format):
    site.listing("/", *(f"{n}.zip" for n in range(5000)))
    process = sitecomb.start("list", site.url(), "--rate", "0", "--format", format)

    process.stdout.readline()
    process.stdout.close()

    assert process.stderr.read() == ""
    assert process.wait() == 141


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("flags", "cause"), [([], "cannot write the results:"), (["--help"], "[Errno 28]")]
)
def test_what_cannot_be_printed_is_an_error(sitecomb, site, flags, cause):
    site.listing("/", "a.zip")
    with open("/dev/full", "w") as full:
        process = sitecomb.start("list", site.url(), "--rate", "0", *flags, stdout=full)
        _, err = process.communicate()

    assert process.returncode == 4
    assert err == f"sitecomb: error: {cause} No space left on device\n"


def test_a_closed_log_does_not_stop_the_crawl(sitecomb, site):
    site.page("/", "/a").page("/a")
    process = sitecomb.start("get", site.url(), "--rate", "0", "-v", stdout=subprocess.DEVNULL)
    process.stderr.close()

    assert process.wait() == 0
    assert len(sitecomb.saved()) == 2


def test_time_spent_suspended_is_no_timeout(sitecomb, site):
    is_awake = threading.Event()
    site.route(
        "/slow.zip",
        lambda handler: is_awake.wait(60) and handler.reply("late", type="a/b"),
    )
    arguments = ["--rate", "0", "--timeout", "3s", "--retries", "0"]
    process = sitecomb.start("get", site.url("/slow.zip"), *arguments)
    wait_until(lambda: site.requested)

    process.send_signal(signal.SIGSTOP)
    time.sleep(3.1)
    process.send_signal(signal.SIGCONT)
    # A moment in which it could wrongly give up.
    time.sleep(0.3)
    is_awake.set()

    assert process.wait() == 0


def test_parsers_do_not_outlive_a_killed_crawl(sitecomb, site):
    process = sitecomb.start("get", stalling_site(site).url(), "--rate", "0")
    wait_until(lambda: "/stuck/" in site.requested)
    children = psutil.Process(process.pid).children()

    process.kill()

    assert children
    # The parsers share its stderr, which ends only when the last of them has gone.
    assert "Traceback" not in process.communicate(timeout=30)[1]


def test_an_interrupted_list_does_not_replace_the_one_being_edited(sitecomb, site):
    (sitecomb.folder / "urls.txt").write_text("my edited list\n")
    process = sitecomb.start("list", stalling_site(site).url(), "--rate", "0", "-o", "urls.txt")
    wait_until(lambda: "/stuck/" in site.requested)

    process.send_signal(signal.SIGINT)

    assert "what this run found is in urls.txt.partial" in process.communicate()[1]
    assert (sitecomb.folder / "urls.txt").read_text() == "my edited list\n"
    assert site.url("/a.zip") in (sitecomb.folder / "urls.txt.partial").read_text()


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_it_runs_with_a_standard_stream_closed(sitecomb, site, descriptor):
    run = sitecomb.get(site.page("/").url(), preexec_fn=lambda: os.close(descriptor))

    assert (run.code, len(sitecomb.saved())) == (0, 1)
