"""docs/architecture.md has an example of an output, which works as it says."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.command import files_in
from tests.support.kills import kill_at_request

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "sitecomb"
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
MODULE, REGISTRY_LINE, JOB = (text for kind, text in BLOCK.findall(PAGE) if kind)
NAMES = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple"]
RUN = ("run", "job.toml", "--rate", 0)


@pytest.fixture(scope="module")
def extended_source(tmp_path_factory):
    """A copy of the package, with the page's one file and one line added."""
    package = shutil.copytree(SOURCE, tmp_path_factory.mktemp("source") / "sitecomb")
    (package / MODULE.splitlines()[0].removeprefix("# ")).write_text(MODULE, encoding="utf-8")
    registry = package / "jobs" / "registry.py"
    text = registry.read_text(encoding="utf-8").replace("\n}\n", f"\n{REGISTRY_LINE}}}\n", 1)
    registry.write_text(text, encoding="utf-8")
    return package.parent


class Trial:
    """The page's job on a site of a few pages and an image."""

    def __init__(self, sitecomb, site):
        self._site, self._job = site, sitecomb.folder / "job.toml"
        self.folder = sitecomb.folder / "crawl" / "plaintext"
        self._bodies, self._texts, self._rows = {}, {}, {}
        links = "".join(f"<a href={name}.html></a>" for name in NAMES)
        self.put("/", "Trees", "All our trees", f"{links}<img src=logo.png>")
        for name in NAMES:
            self.put(f"/{name}.html", name, f"The {name} grows here")
        self._bodies["logo.png"] = b"\x89PNG\r\n\x1a\n"
        site.file("/logo.png", self._bodies["logo.png"], "image/png")
        self.write_job()

    def write_job(self, without=""):
        text = JOB.replace("https://example.org/", self._site.url()).replace(without, "")
        self._job.write_text(text, encoding="utf-8")

    def put(self, path, title, text, more=""):
        name, url = path[1:] or "index.html", self._site.url(path)
        self._bodies[name] = f"<title>{title}</title><p>{text}</p>{more}".encode()
        self._texts[f"{name}.txt"] = text.encode()
        self._rows[url] = {"url": url, "title": title, "words": len(text.split())}
        self._site.html(path, self._bodies[name])

    def check(self, run):
        """Assert that both outputs hold the site as it is now, and nothing else."""
        assert run.code == 0, run.err
        assert files_in(self.folder.with_name("files") / self._site.folder) == self._bodies
        assert files_in(self.folder / self._site.folder) == self._texts
        for name in ("manifest.jsonl", "index.jsonl"):
            rows = list(map(json.loads, (self.folder / name).read_bytes().splitlines()))
            assert [row["url"] for row in rows] == sorted(self._rows)
        assert rows == [self._rows[url] for url in sorted(self._rows)]

    def take_downloads(self):
        """Return the paths whose bodies were sent since the last call."""
        log, self._site.log = self._site.log, []
        return sorted(request.path for request in log if request.status == 200)


@pytest.fixture
def trial(extended_source, monkeypatch, sitecomb, site):
    monkeypatch.setenv("PYTHONPATH", str(extended_source))
    return Trial(sitecomb, site)


def test_the_example_runs_beside_get_and_refreshes_with_304s(trial, sitecomb):
    trial.check(sitecomb(*RUN))
    assert len(trial.take_downloads()) == len(NAMES) + 2

    trial.check(sitecomb(*RUN))
    assert trial.take_downloads() == []

    trial.put("/elm.html", "elm", "The elm grows here no more")
    next(trial.folder.rglob("fir.html.txt")).unlink()
    trial.check(sitecomb(*RUN))
    assert trial.take_downloads() == ["/elm.html", "/fir.html"]


@pytest.mark.parametrize("linger", [0, 0.5], ids=["at once", "when the rest is saved"])
def test_the_example_survives_a_kill(trial, sitecomb, site, linger):
    assert kill_at_request(sitecomb, RUN, [site], 7, linger)

    run = sitecomb(*RUN)

    trial.check(run)
    assert "resuming" in run.err
    assert trial.take_downloads().count("/") == 1


def test_the_example_catches_up_with_a_change_that_only_get_saw(trial, sitecomb):
    trial.check(sitecomb(*RUN))
    trial.put("/elm.html", "elm", "The elm grows here no more")
    trial.write_job(without="[plaintext]")
    assert sitecomb(*RUN).code == 0
    trial.write_job()

    trial.check(sitecomb(*RUN))


def test_the_example_runs_alone(trial, sitecomb, site):
    trial.write_job(without="[get]")

    assert sitecomb(*RUN).code == 0

    assert len(files_in(trial.folder / site.folder)) == len(NAMES) + 1
    assert "/logo.png" not in site.requested


@pytest.mark.parametrize("folder", ["files", "plaintext"])
def test_a_folder_that_is_deleted_after_a_kill_is_filled_again(trial, sitecomb, site, folder):
    assert kill_at_request(sitecomb, RUN, [site], 7, 0.5)
    shutil.rmtree(trial.folder.with_name(folder))

    trial.check(sitecomb(*RUN))


def test_the_examples_job_can_be_printed_and_run_again(trial, sitecomb):
    printed = sitecomb(*RUN, "--print-job")
    (sitecomb.folder / "job.toml").write_text(printed.out, encoding="utf-8")

    trial.check(sitecomb(*RUN))
