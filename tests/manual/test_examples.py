"""Each page's examples are run in order in one folder, with example.org on loopback.

The tutorial has the site of examples/station instead, served as the tutorial says.

| Block                     | Is                                                           |
| sh                        | commands, which must succeed                                 |
| console                   | commands after `$`, with their output; `...` leaves some out |
| toml, python              | a job file or a script, which must succeed                   |
| text                      | the output of the block before                               |
| any, opening `# name.ext` | a file that later blocks use                                 |
"""

import os
import re
import shlex
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sitecomb.common.model import Reason
from tests.support import needs
from tests.support.command import patched

ROOT = Path(__file__).parents[2]
GUIDES = """
    list get mirrors nightly refreshing changes verifying grep documents text search map check
    archive jobs scope languages rendering inspecting troubleshooting coming-from formats api
"""
PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in GUIDES.split())]
CRAWLS = ("list", "get", "grep", "text", "map", "check", "archive", "run", "as")
BUILD_FOLDER = {
    "index.html": "<title>Manual</title>\n<a href=guide#instal>Install</a>\n<img src=Logo.png>",
    "guide.html": "<h2 id=install>Install</h2>",
    "logo.png": "",
}
# The examples keep the default pace, which would only make this slow.
UNPACED = "from sitecomb.config import job; job.Job.__init__.__kwdefaults__['rate'] = 0\n"
RUNS_THE_SCRIPT = patched("""
import runpy, sys
sys.stdout.reconfigure(encoding="utf-8")
runpy.run_path("script.py", run_name="__main__")
sys.exit(0)""")


class Reader:
    """Does what a page says."""

    def __init__(self, sitecomb, authority, shown_origin="https://example.org"):
        self._sitecomb, self._printed = sitecomb, None
        shown = shown_origin.partition("://")[2]
        # What the page shows, and what stands for it here: an origin, a host and a folder.
        self._stand_ins = [
            (shown_origin, f"http://{authority}"),
            (shown, authority),
            (shown.replace(":", "_"), authority.replace(":", "_")),
        ]
        self.runs = 0

    def read(self, page):
        for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
            self._follow(kind, text)
        assert self.runs

    def _follow(self, kind, text):
        if kind == "text":
            self._compare(text, *self._printed)
        elif named := re.match(r"# ([\w-]+\.\w+)\n", text):
            self._save(named[1], text)
        elif kind == "sh":
            for line in re.findall(r"^sitecomb .*", text, re.M):
                self._command(line)
        elif kind == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
                self._compare(shown, *self._command(line))
        elif kind == "toml":
            self._save("part.toml", f'seeds = ["https://example.org/pub/"]\n{text}')
            self._command("sitecomb run part.toml")
        else:
            assert kind == "python", f"say what this block is:\n{text}"
            self._script(text)

    def _local(self, text):
        for shown, local in self._stand_ins:
            text = text.replace(shown, local)
        assert set(re.findall(r"://([^/\s\"']+)", text)) <= {self._stand_ins[1][1]}, text
        return text

    def _save(self, name, text):
        (self._sitecomb.folder / name).write_text(self._local(text), encoding="utf-8")

    def _command(self, line):
        # What comes before the last command installs it.
        line, _, target = line.rpartition(" && ")[2].partition(" > ")
        program, *words = shlex.split(self._local(line), comments=True)
        if program == "cat":
            return (self._sitecomb.folder / words[0]).read_text(encoding="utf-8"), ""
        if program == "rm":
            (self._sitecomb.folder / words[0]).unlink()
            return "", ""
        if program == "echo":
            text, _, name = words
            with open(self._sitecomb.folder / name, "a", encoding="utf-8") as file:
                print(text, file=file)
            return "", ""
        assert program.endswith("sitecomb")
        if "--render" in words:
            needs.program("chromium")
        if "--ocr" in words:
            needs.tesseract()
        is_crawl = words[0] in CRAWLS and "--print-job" not in words
        run = self._sitecomb(*words, *(["--rate", 0] if is_crawl else []))
        # One link is broken, grep finds nothing without a browser, and the tutorial edits its site.
        is_finding = "station.toml" in words or "try --render" in run.err
        is_finding |= words[:2] == ["changes", "mirror"]
        is_finding |= words[0] == "check" and "--skip-file" not in words
        assert run.code == is_finding, f"{line}\n{run.err}"
        if target:
            (self._sitecomb.folder / target.split()[0]).write_text(run.out, encoding="utf-8")
        self.runs += 1
        return run.out, run.err

    def _script(self, text):
        self._save("script.py", UNPACED + text)
        run = self._sitecomb(program=RUNS_THE_SCRIPT)
        assert run.code == 0, run.err
        self._printed = run.out, ""
        self.runs += 1

    def _compare(self, shown, out, err):
        """Lines come in the order of the answers. The summary may be left out."""
        shown, out, err = map(self._steady, (shown, out, err))
        wrong = [line for line in shown if line not in ["...", *out, *err]]
        missing = [line for line in out if line not in shown and "..." not in shown]
        assert (wrong, missing) == ([], []), "\n".join(["it printed:", *out, *err])

    def _steady(self, text):
        for shown, local in self._stand_ins:
            text = text.replace(local, shown)
        text = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:PORT", text)
        text = re.sub(r'"(sha256|fetched_at)": "[^"]+"', r"\1", text)
        # Python's own server gives listings and errors of another size in each version.
        text = re.sub(r"(?<= requests, )[\d.]+ kB", "SIZE", text)
        text = re.sub(r"[\d.]+ s\)|[\d: -]+ UTC", "TIME", text)
        return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_is_shown(sitecomb, example, page):
    (sitecomb.folder / "public").mkdir()
    for name, text in BUILD_FOLDER.items():
        (sitecomb.folder / "public" / name).write_text(text)

    Reader(sitecomb, example.authority).read(page)


def test_the_tutorial_runs_and_prints_what_is_shown(sitecomb):
    folder = shutil.copytree(ROOT / "examples" / "station", sitecomb.folder / "site")
    # The server's dates are whole seconds, so an edit must come later than the copy.
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    handler = partial(SimpleHTTPRequestHandler, directory=folder)

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reader = Reader(sitecomb, f"127.0.0.1:{server.server_port}", "http://127.0.0.1:8000")
        try:
            reader.read(ROOT / "docs" / "tutorial.md")
        finally:
            server.shutdown()


def test_troubleshooting_quotes_the_real_reasons():
    text = (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", text.partition("## Windows")[0], re.M)
    quoted = {phrase for row in rows for phrase in re.findall(r"`(.*?)`", row)}
    phrases = {reason.phrase.partition(" (")[0] for reason in Reason}

    assert quoted - phrases == set()
