"""Running a command for its cost, and judging figures against their targets."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.support.command import COMMAND

MANUAL = Path("/usr/share/doc/openjdk-17-doc/api")
FAST = ["--rate", "0", "--connections", "8"]


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float  # of the largest process


class Figure(NamedTuple):
    what: str
    value: float
    at_most: float | None = None
    at_least: float | None = None


class Running:
    """A command whose output is kept only to explain a failure."""

    def __init__(self, command, log):
        self._log = log
        self.started_at = time.perf_counter()
        self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment())

    def wait(self, fine=(0,)):
        _, status, usage = os.wait4(self.process.pid, 0)
        seconds = time.perf_counter() - self.started_at
        self.process.returncode = code = os.waitstatus_to_exitcode(status)
        if code not in fine:
            self._log.seek(0)
            sys.exit(f"{self.process.args} exited with {code}:\n{self._log.read()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


@contextmanager
def running(command):
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        run = Running(command, log)
        with run.process:
            try:
                yield run
            finally:
                run.process.kill()


def measure(command, fine=(0,)):
    # One run must not pay for writing out the files of the run before.
    os.sync()
    with running(command) as run:
        return run.wait(fine)


@cache
def environment():
    """With no proxy, and with modules compiled once, as an installer leaves them."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name != "PYTHONDONTWRITEBYTECODE"
    }


def warm_up():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    measure([*COMMAND, "demo"])


def find_nginx():
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which("nginx", path=search) or sys.exit("nginx is not installed")


def judge(figures):
    """Print them, and exit with 1 if any misses its target."""
    misses = 0
    for what, value, at_most, at_least in figures:
        line = f"{what:44}{value:10.3f}"
        if at_most or at_least:
            is_met = value <= at_most if at_most else value >= at_least
            target = f"at most {at_most}" if at_most else f"at least {at_least}"
            line += f"  {target:14} {'met' if is_met else 'MISSED'}"
            misses += not is_met
        print(line, flush=True)
    sys.exit(bool(misses))
