"""`get --dry-run` says what the same command would fetch and delete, and changes nothing."""

import os
import re

import pytest

import sitecomb as api
from tests.support import file_servers, released
from tests.support.file_servers import DAY, Folder, change_three, put, tree


@pytest.fixture
def root(site, tmp_path):
    Folder(site, tree(tmp_path / "root", 3, 4))
    return tmp_path / "root"


def all_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_a_first_run_lists_every_file_from_the_listings_and_makes_no_folder(site, root, sitecomb):
    run = sitecomb.get(site.url(), "--dry-run")

    assert run.code == 0, run.err
    assert run.lines == [
        f"fetch\t{path.stat().st_size}\t{site.url()}{path.relative_to(root)}"
        for path in sorted(root.rglob("*.dat"))
    ]
    assert "Dry run: 12 files to fetch, 18.0 kB" in run.err
    assert len(site.requested) == 4
    assert list(sitecomb.folder.iterdir()) == []


@pytest.mark.parametrize("is_released", [False, True])
def test_a_refresh_is_foretold_and_the_folder_is_untouched(is_released, site, root, sitecomb):
    sitecomb.get(site.url(), **({"program": released.program()} if is_released else {}))
    edited, added, removed = change_three(root)
    (sitecomb.downloads / site.folder / "d2/f0.dat").unlink()
    before = all_in(sitecomb.folder)
    site.log.clear()

    run = sitecomb.get(site.url(), "--delete", "--dry-run")

    assert run.code == 0, run.err
    assert run.lines == [
        f"fetch\t1501\t{site.url()}{edited}",
        f"fetch\t3\t{site.url()}{added}",
        f"fetch\t1500\t{site.url()}d2/f0.dat",
        f"delete\t1502\t{site.folder}/{removed}",
    ]
    assert all_in(sitecomb.folder) == before
    assert not any((r.method, r.status) == ("GET", 200) and ".dat" in r.path for r in site.log)
    assert "1 new, 1 changed, 1 gone" in sitecomb.get(site.url(), "--delete").err
    assert sitecomb.get(site.url(), "--delete", "--dry-run").lines == []


def test_pages_are_read_and_other_files_are_asked_for_their_size(site, sitecomb):
    site.page("/", "/index.html", "/a.html", "/b.zip").page("/a.html").file(
        "/b.zip", bytes(50_000_000)
    )
    site.routes["/index.html"] = site.routes["/"]

    run = sitecomb.get(site.url(), "--dry-run")

    assert [line.split("\t")[2] for line in run.lines] == [
        site.url(path) for path in ("/", "/a.html", "/b.zip")
    ]
    assert run.lines[-1].startswith("fetch\t50000000\t")
    assert re.search(r"requests, [\d.]+ k?B,", run.err)
    sitecomb.get(site.url())
    site.html("/a.html", "<title>Page /a.html</title>An edit")
    assert sitecomb.get(site.url(), "--dry-run").lines == [f"fetch\t34\t{site.url('/a.html')}"]


def test_a_rounded_size_is_marked(root, sitecomb, stack, tmp_path):
    url = stack.enter_context(file_servers.serve("apache-table", root, tmp_path))

    assert sitecomb.get(url + "/d0/", "--dry-run").lines[0] == f"fetch\t~1536\t{url}/d0/f0.dat"


def test_a_file_that_would_be_adopted_is_not_listed(site, root, sitecomb):
    for path in (root / "d0").iterdir():
        copy = sitecomb.downloads / path.name
        put(copy, path.read_bytes(), DAY)
        if path.name != "f2.dat":
            os.utime(copy, (path.stat().st_mtime,) * 2)
    before = all_in(sitecomb.folder)

    run = sitecomb.get(site.url("/d0/"), "--cut-dirs", 1, "--dry-run")

    assert run.lines == [f"fetch\t1502\t{site.url('/d0/f2.dat')}"]
    assert all_in(sitecomb.folder) == before


def test_from_python(site, root, tmp_path):
    planned = api.dry_run(site.url("/d1/"), output=tmp_path / "out", rate=0)

    assert planned[0] == api.PlannedFile("fetch", site.url("/d1/f0.dat"), 1500, True)
    assert len(planned) == 4
    assert not (tmp_path / "out").exists()


def test_a_job_with_another_output_is_refused(sitecomb):
    job = 'seeds = ["http://127.0.0.1:9/"]\n[get]\ndry_run = true\n[list]\n'
    (sitecomb.folder / "job.toml").write_text(job)

    run = sitecomb("run", "job.toml")

    assert run.code == 2
    assert "another output" in run.err
