import re
import shlex
import subprocess
import threading

import pytest

from tests.support import needs
from tests.support.command import COMMAND
from tests.support.waiting import wait_until


class Terminal:
    """A real terminal, in a tmux server of its own."""

    def __init__(self, folder):
        self._tmux = [needs.program("tmux"), "-u", "-f", "/dev/null", "-S", str(folder / "tmux")]
        self._folder = folder

    def tmux(self, *arguments):
        done = subprocess.run([*self._tmux, *arguments], capture_output=True, cwd=self._folder)
        return done.stdout.decode()

    def run(self, *arguments, before="env -u NO_COLOR"):
        line = f"trap : INT; {before} {shlex.join([*COMMAND, *arguments])}; echo exit $?; sleep 60"
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", line)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def half_of_a_large_file(handler):
    handler.begin(200, {"Content-Length": 4_000_000})
    handler.wfile.write(bytes(2_000_000))
    handler.stall()


def test_the_panel_shows_counts_bars_and_the_wait_and_ctrl_c_clears_it(terminal, site):
    site.listing("/", "[red]big.iso", "gone.zip", *(f"{n}.zip" for n in range(50)))
    site.route("/%5Bred%5Dbig.iso", half_of_a_large_file)
    is_seen = threading.Event()
    site.route(
        "/0.zip", lambda h: is_seen.wait(60) and h.reply("", 429, headers={"Retry-After": 30})
    )

    terminal.run("get", site.url(), "--connections", "2")
    wait_until(lambda: "paced at 2/s, see --rate" in terminal.screen())
    is_seen.set()
    wait_until(lambda: re.search(r"left\n.*server asked for 30 s", terminal.screen()))

    screen = terminal.screen()
    assert re.search(r"1 done  51 queued  1 failed  2\.0 MB .*/s  \d+ s left", screen)
    assert re.search(r"\[red\]big\.iso +━+.* 2\.0 MB of 4\.0 MB", screen)
    assert f"failed: {site.url('/gone.zip')} (HTTP 404)" in screen
    assert "\x1b[32m" in terminal.screen("-e")

    terminal.tmux("send-keys", "C-c")
    wait_until(lambda: "exit 130" in terminal.screen())
    assert "━" not in terminal.screen()
    assert "Interrupted with 51 URLs still queued" in terminal.screen()


def test_the_panel_names_the_parameter_of_a_growing_queue(terminal, site):
    site.page("/", *(f"/?shade={n}" for n in range(200)))

    terminal.run("get", site.url())

    wait_until(lambda: "Most of the growing queue varies shade." in terminal.screen())
    assert "--drop-param" in terminal.screen()


def test_no_color_keeps_the_panel_and_drops_the_colours(terminal, site):
    site.listing("/", "a.zip", "stuck/").route("/stuck/", lambda handler: handler.stall())

    terminal.run("list", site.url(), before="env NO_COLOR=1")
    wait_until(lambda: f"{site.url('/a.zip')}\n2 done" in terminal.screen())

    assert not re.search(r"\x1b\[(3|9)\d", terminal.screen("-e"))


def test_a_match_is_highlighted(terminal, site):
    site.html("/", "hay needle hay <a href=stuck></a>").route("/stuck", lambda h: h.stall())

    terminal.run("grep", "needle", site.url())
    wait_until(lambda: f"{site.url()}: hay needle hay\n1 done" in terminal.screen())

    assert re.search(r"hay (\x1b\[\d+m)*\x1b\[31mneedle\x1b", terminal.screen("-e"))
