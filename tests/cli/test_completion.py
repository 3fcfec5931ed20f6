"""Tab is pressed in the real shells, on a terminal."""

import os
import re
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import needs

pty = pytest.importorskip("pty")

MANUAL = (Path(__file__).parents[2] / "docs" / "completion.md").read_text(encoding="utf-8")
SHELLS = {
    "bash": (["--norc", "-i"], ""),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -u -D; "),
}
COMPLETED = {
    "arch": "archive",
    "get --max-pa": "--max-pages",
    "get --scope dom": "domain",
    "list --format tr": "tree",
    "get --urls see": "seeds.txt",
    "get --output mirr": "mirror",
    "list --state mirr": "mirror",
    "as webspider -urls see": "seeds.txt",
    "as webgrep -m fu": "fuzzy",
    "as txtcrawl jo": "job.toml",
    "run jo": "job.toml",
    "grep tide see": "seeds.txt",
    "status mirr": "mirror",
}


def set_up(shell):
    return re.search(rf" `([^`|]*sitecomb completion {shell}[^`]*)`", MANUAL)[1].replace("\\|", "|")


@pytest.fixture
def place(tmp_path):
    """Where the shell runs."""
    (tmp_path / "seeds.txt").touch()
    (tmp_path / "job.toml").touch()
    (tmp_path / "mirror").mkdir()
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    home = {"HOME": str(tmp_path), "PATH": path, "TERM": "dumb"}
    return {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if "XDG" not in k} | home}


def read_until(terminal, pattern):
    seen, deadline = "", time.monotonic() + 60
    while not (found := re.search(pattern, seen)):
        assert time.monotonic() < deadline, seen
        if select.select([terminal], [], [], 1)[0]:
            seen += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_paths(shell, place, stack):
    arguments, first = SHELLS[shell]
    command = [needs.program(shell), *arguments]
    ours, theirs = pty.openpty()
    stack.callback(os.close, ours)
    stack.callback(os.close, theirs)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, start_new_session=True, **streams, **place)
    stack.enter_context(process)
    stack.callback(process.kill)
    os.write(ours, f"{first}{set_up(shell)}; PS1=ready$((1+1))\n".encode())
    read_until(ours, "ready2")

    found = {}
    for typed in COMPLETED:
        # Ctrl-A goes back to put `echo` in front, so the line is printed and not run.
        os.write(ours, f"sitecomb {typed}\t\x01echo $((6*7)) \n".encode())
        found[typed] = read_until(ours, r"42 sitecomb.* (\S+?)/?\r\n(?s:.*)ready2")[1]

    assert found == COMPLETED


def test_fish_completes_the_same(place):
    asks = [f"complete --do-complete 'sitecomb {typed}'" for typed in COMPLETED]
    command = [needs.program("fish"), "--no-config", "-c", "; ".join([set_up("fish"), *asks])]

    done = subprocess.run(command, capture_output=True, text=True, timeout=90, **place)

    words = [line.split("\t")[0].rstrip("/") for line in done.stdout.splitlines()]
    assert words == list(COMPLETED.values()), done.stderr
