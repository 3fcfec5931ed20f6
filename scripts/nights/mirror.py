"""Runs the real commands on one mirror, and reads what they leave on disk."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from scripts.nights.faults import Trouble
from scripts.nights.server import COOKIE, Server, digest
from tests.support.command import COMMAND, Command, Run, files_in
from tests.support.waiting import PATIENCE


def date(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


class Mirror:
    def __init__(self, folder: Path, server: Server, connections: int) -> None:
        self.folder, self.output = folder, folder / "mirror"
        self._server, self._connections = server, connections
        name, value = COOKIE
        (folder / "cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\t{name}\t{value}\n")

    def url(self, path: str) -> str:
        return self._server.origin + path

    def path(self, url: str) -> str:
        return url.removeprefix(self._server.origin)

    def get(self, night: int, trouble: Trouble, size_limit: int | None) -> tuple[Run, dict | None]:
        """Run a night's refresh. Return its result, and its summary unless it was killed."""
        summary = self.folder / "summary.json"
        summary.unlink(missing_ok=True)
        options = {"output": self.output.name, "summary": summary.name, "cookies": "cookies.txt"}
        options |= {"rate": 0, "retries": 0, "connections": self._connections}
        options |= {"proxy": "none", "external": "none"}
        options |= {"max-pages": trouble.budget, "keep-versions-size": size_limit}
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        timers = []

        def kill_in(seconds: float) -> None:
            timers.append(threading.Timer(seconds, process.kill))
            timers[0].start()

        self._server.begin(night, trouble, kill_in)
        process = self._start("get", self.url("/"), "--delete", *flags)
        run = _finish(process)
        for timer in timers:
            timer.cancel()
        killed = 1 if sys.platform == "win32" else -signal.SIGKILL
        if run.code == killed or not summary.exists():
            return run, None
        return run, json.loads(summary.read_bytes())

    def ask(self, command: str, *arguments: str) -> Run:
        """Run a command that reads the mirror."""
        return _finish(self._start(command, self.output.name, *arguments))

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return Command.popen(
            [*COMMAND, *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def digests(self, output: Path) -> dict[str, str]:
        """Map the path of each URL to the digest of its file in a mirror or a restored folder."""
        files = files_in(output / self._server.folder)
        return {f"/{name}".removesuffix("index.html"): digest(body) for name, body in files.items()}

    def manifest(self, output: Path) -> dict[str, dict]:
        file = output / "manifest.jsonl"
        lines = file.read_bytes().splitlines() if file.exists() else []
        return {self.path(row["url"]): row for row in map(json.loads, lines)}


def _finish(process: subprocess.Popen[bytes]) -> Run:
    with process:
        try:
            out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    return Run(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
