"""Running the real command in a scratch folder."""

import json
import subprocess
import sys
from dataclasses import dataclass

from tests.support.preloaded import COMMAND, MAIN
from tests.support.waiting import PATIENCE


def patched(code):
    """The command as a `program`, with this code run first in its main process.

    The package may be imported by then, so a name is replaced in the module that looks it up.
    """
    return [sys.executable, "-c", code + MAIN]


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.splitlines()

    @property
    def rows(self):
        return [json.loads(line) for line in self.lines]


class Command:
    """`get` and `list` lift the pace unless the test gives a --rate of its own."""

    popen = subprocess.Popen  # or that of `preloaded.Launcher`

    def __init__(self, folder, state=None):
        self.folder = folder
        self.downloads = folder / "downloads"
        self._started = []
        # Given to each crawl that names no state of its own.
        self.state = state

    def _line(self, arguments, program):
        line = [*program, *map(str, arguments)]
        crawls = arguments and arguments[0] in (
            "list",
            "get",
            "grep",
            "text",
            "map",
            "check",
            "archive",
            "run",
        )
        is_free = self.state and crawls and "--state" not in line
        return [*line, "--state", self.state] if is_free else line

    def __call__(self, *arguments, program=COMMAND, timeout=PATIENCE, **details):
        given = details.pop("input", None)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        pipes["stdin"] = subprocess.DEVNULL if given is None else subprocess.PIPE
        line = self._line(arguments, program)
        with Command.popen(line, cwd=self.folder, **pipes | details) as process:
            try:
                out, err = process.communicate(given, timeout)
            finally:
                process.kill()
        run = Run(process.returncode, out.decode(), err.decode(errors="replace"))
        assert "Traceback" not in run.err, run.err
        return run

    def get(self, *arguments, **details):
        return self("get", "--rate", "0", *arguments, **details)

    def list(self, *arguments, **details):
        return self("list", "--rate", "0", *arguments, **details)

    def start(self, *arguments, program=COMMAND, **details):
        """A running process, for tests that interrupt it."""
        details = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | details
        process = Command.popen(self._line(arguments, program), cwd=self.folder, **details)
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            with process:
                process.kill()

    def saved(self, below=""):
        """Path to content, for each file under a folder of the downloads."""
        return files_in(self.downloads / below)

    def manifest(self):
        lines = (self.downloads / "manifest.jsonl").read_bytes().splitlines()
        return {row["url"]: row for row in map(json.loads, lines)}

    def content(self, url):
        """What the manifest says is this URL's file."""
        return (self.downloads / self.manifest()[url]["path"]).read_bytes()


def files_in(folder):
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and name != "manifest.jsonl" and not name.startswith(".sitecomb/")
    }
