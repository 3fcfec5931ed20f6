import json
import os
import shutil

import pytest

import sitecomb as api
from tests.cli.test_terminal import terminal  # noqa: F401
from tests.support.command import files_in
from tests.support.waiting import wait_until


@pytest.fixture
def mirror(site, sitecomb):
    site.page("/", "/a.bin", "/b.bin", "/c.bin", "/caf%C3%A9.html").page("/caf%C3%A9.html", "/")
    site.file("/a.bin", b"aaaa").file("/b.bin", b"bbbb").file("/c.bin", b"cccc")
    assert sitecomb.get(site.url(), "--convert-links").code == 0
    site.log.clear()
    return sitecomb.downloads / site.folder


def test_a_copy_without_its_state_is_intact_and_is_left_alone(site, sitecomb, mirror):
    copy = sitecomb.folder / "copy"
    shutil.copytree(sitecomb.downloads, copy, ignore=shutil.ignore_patterns(".sitecomb"))
    (copy / "mine.txt").write_text("not in the manifest")
    before = sorted(copy.rglob("*")), files_in(copy)

    run = sitecomb("verify", "copy")

    assert (run.code, run.out, site.log) == (0, "", [])
    assert run.err.startswith("5 files checked (")
    assert (sorted(copy.rglob("*")), files_in(copy)) == before


def test_each_fault_is_named_in_text_json_and_python(site, sitecomb, mirror):
    (mirror / "a.bin").unlink()
    dates = (mirror / "b.bin").stat()
    (mirror / "b.bin").write_bytes(b"bbbB")
    os.utime(mirror / "b.bin", ns=(dates.st_atime_ns, dates.st_mtime_ns))
    (mirror / "c.bin").unlink()
    os.mkfifo(mirror / "c.bin")

    run = sitecomb("verify", "downloads")
    as_json = json.loads(sitecomb("verify", "downloads", "--format", "json").out)
    found = api.verify(sitecomb.downloads)

    assert run.code == 1
    assert run.lines == [
        f"missing: downloads/{site.folder}/a.bin",
        f"differs: downloads/{site.folder}/b.bin (same size, other bytes)",
        f"differs: downloads/{site.folder}/c.bin (it is not a file)",
    ]
    assert run.err.endswith(": 1 missing, 2 different\n")
    assert (found.is_intact, found.files, found.faults[0].path) == (False, 5, mirror / "a.bin")
    assert [fault["url"] for fault in as_json["faults"]] == [fault.url for fault in found.faults]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_with_gone_files_reads_the_same(sitecomb, mirror, encoding):
    lines = [json.dumps(row | {"gone": True}) for row in sitecomb.manifest().values()]
    (sitecomb.downloads / "manifest.jsonl").write_bytes("\r\n\r\n".join(lines).encode(encoding))

    found = api.verify(sitecomb.downloads)

    assert (found.is_intact, found.files) == (True, 5)


def test_a_line_that_is_cut_or_leads_outside_is_a_fault(site, sitecomb, mirror):
    row = sitecomb.manifest()[site.url("/a.bin")]
    shutil.copy(mirror / "a.bin", outside := sitecomb.folder / "a.bin")
    lines = [json.dumps(row | {"path": path}) for path in ("../a.bin", str(outside), row["path"])]
    (sitecomb.downloads / "manifest.jsonl").write_text("\n".join([*lines, '{"url": "ht']))

    run = sitecomb("verify", "downloads")

    assert run.code == 1
    assert run.lines == [f"damaged: downloads/manifest.jsonl (line {n})" for n in (1, 2, 4)]


def test_a_job_has_each_manifest_checked_and_its_archive_named(site, sitecomb):
    site.html("/", "<title>Home</title><p>Some words of a page.")
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\n[archive]\n[text]\noutput = "crawl/text/"'
    (sitecomb.folder / "job.toml").write_text(job)
    assert sitecomb("run", "job.toml").code == 0
    (text,) = (sitecomb.folder / "crawl").rglob("*.md")
    text.write_text("edited")

    run, archive = sitecomb("verify", "crawl"), sitecomb("verify", "crawl/archive")

    assert (run.code, len(run.lines), "2 files checked" in run.err) == (1, 1, True)
    assert "crawl/archive is not checked" in run.err
    assert (archive.code, "warcio check" in archive.err) == (2, True)

    # A job that was killed has written one of its manifests, or neither.
    for folder in ("files", "text"):
        (sitecomb.folder / "crawl" / folder / "manifest.jsonl").unlink()
        run = sitecomb("verify", "crawl")
        assert (run.code, "crawl/files has no manifest.jsonl" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("folder", "cause"),
    [(".", "has no manifest.jsonl"), ("nowhere", "No such file"), ("https://a.test/", "not a URL")],
)
def test_what_has_no_manifest_is_bad_input(sitecomb, folder, cause):
    run = sitecomb("verify", folder)

    assert (run.code, cause in run.err) == (2, True)


def test_a_terminal_gets_a_bar_and_ctrl_c_ends_it(terminal, tmp_path):  # noqa: F811
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(10**12)
    row = {"url": "http://a.test/", "path": "sparse", "size": 10**12, "sha256": "0" * 64}
    (tmp_path / "manifest.jsonl").write_text(json.dumps(row))

    terminal.run("verify", ".")
    wait_until(lambda: "/1.0 TB" in terminal.screen())
    terminal.tmux("send-keys", "C-c")

    wait_until(lambda: "exit" in terminal.screen())
    assert ("exit 130" in terminal.screen(), "Traceback" in terminal.screen()) == (True, False)
