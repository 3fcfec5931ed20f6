"""Each page's examples are run in order in one folder, with example.org on loopback.

| Block                     | Is                                                           |
| sh                        | commands, which must succeed                                 |
| console                   | commands after `$`, with their output; `...` leaves some out |
| toml, python              | a job file or a script, which must succeed                   |
| text                      | the output of the block before                               |
| any, opening `# name.ext` | a file that later blocks use                                 |
"""

import re
import shlex
from pathlib import Path

import pytest

from sitecomb.common.model import Reason
from tests.support import needs
from tests.support.command import patched

ROOT = Path(__file__).parents[2]
GUIDES = """
    list get mirrors nightly changes grep documents text search map check archive jobs
    languages running troubleshooting coming-from api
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

    def __init__(self, sitecomb, site):
        self._sitecomb, self._site = sitecomb, site
        self._printed = None
        self.runs = 0

    def follow(self, kind, text):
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
        text = re.sub(r"https://(?=example\.org)", "http://", text)
        assert set(re.findall(r"://([^/\s\"']+)", text)) <= {"example.org"}, text
        return text.replace("example.org", self._site.authority)

    def _save(self, name, text):
        (self._sitecomb.folder / name).write_text(self._local(text), encoding="utf-8")

    def _command(self, line):
        # What comes before the last command installs it.
        line, _, target = line.rpartition(" && ")[2].partition(" > ")
        program, *words = shlex.split(self._local(line), comments=True)
        if program == "cat":
            return (self._sitecomb.folder / words[0]).read_text(encoding="utf-8"), ""
        assert program.endswith("sitecomb")
        if "--render" in words:
            needs.program("chromium")
        if "--ocr" in words:
            needs.tesseract()
        is_crawl = words[0] in CRAWLS and "--print-job" not in words
        run = self._sitecomb(*words, *(["--rate", 0] if is_crawl else []))
        # One link is broken, and grep finds nothing on the page that needs a browser.
        is_finding = "--check" in words or "try --render" in run.err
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
        text = text.replace(self._site.origin, "https://example.org")
        text = text.replace(self._site.folder, "example.org")
        text = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:PORT", text)
        text = re.sub(r'"(sha256|fetched_at)": "[^"]+"', r"\1", text)
        text = re.sub(r"[\d.]+ s\)", "TIME)", text)
        return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_is_shown(sitecomb, example, page):
    reader = Reader(sitecomb, example)
    (sitecomb.folder / "public").mkdir()
    for name, text in BUILD_FOLDER.items():
        (sitecomb.folder / "public" / name).write_text(text)

    for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        reader.follow(kind, text)

    assert reader.runs


def test_troubleshooting_quotes_the_real_reasons():
    text = (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", text.partition("## Windows")[0], re.M)
    quoted = {phrase for row in rows for phrase in re.findall(r"`(.*?)`", row)}
    phrases = {reason.phrase.partition(" (")[0] for reason in Reason}

    assert quoted - phrases == set()
