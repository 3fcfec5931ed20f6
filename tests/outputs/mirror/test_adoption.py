"""`get` takes over a folder that wget or rclone has filled."""

import hashlib
import os
import subprocess

import pytest

from tests.support import file_servers, needs
from tests.support.command import files_in
from tests.support.file_servers import DAY, Folder, put, tree
from tests.support.versions import now, restored


@pytest.fixture
def root(tmp_path):
    return tree(tmp_path / "root", 3, 20)


def wget(url, folder):
    options = ["-q", "--no-proxy", "-r", "-np", "-nH", "-R", "index.html*", "-P", folder]
    # It ends with 8 if an icon of the listing is missing.
    assert subprocess.run([needs.program("wget"), *options, url]).returncode in (0, 8)


def rclone(url, folder):
    command = [needs.program("rclone"), "--config", os.devnull, "copy", "--http-url", url]
    subprocess.run([*command, ":http:", folder], check=True)


def downloads_in(site):
    return [r.path for r in site.log if (r.method, r.status) == ("GET", 200) and "." in r.path]


@pytest.mark.parametrize("fill", [wget, rclone])
def test_the_files_of_another_program_are_adopted(fill, site, root, sitecomb):
    Folder(site, root)
    fill(site.url(), sitecomb.downloads)
    (sitecomb.downloads / "d1/f1.dat").unlink()
    site.log.clear()

    run = sitecomb.get(site.url(), "--cut-dirs", 0, "--connections", 1)

    assert run.code == 0, run.err
    assert downloads_in(site) == ["/d1/f1.dat"]
    assert len(site.log) <= 16
    assert sitecomb.saved() == files_in(root)
    digests = {row["path"]: row["sha256"] for row in sitecomb.manifest().values()}
    assert digests == {k: hashlib.sha256(v).hexdigest() for k, v in files_in(root).items()}

    put(root / "d2/f2.dat", "edited", DAY)
    site.log.clear()
    assert sitecomb.get(site.url(), "--cut-dirs", 0).code == 0
    assert sitecomb.saved() == files_in(root)
    assert len(site.log) <= 9


def test_the_folder_that_wget_makes_for_a_port_is_kept_up(site, root, sitecomb):
    Folder(site, root)
    subprocess.run(
        [needs.program("wget"), "-qm", "--no-proxy", "-P", "downloads", site.url()],
        cwd=sitecomb.folder,
        check=True,
    )
    (theirs,) = sitecomb.downloads.iterdir()
    site.log.clear()

    assert (sitecomb.get(site.url()).code, downloads_in(site)) == (0, [])

    file_servers.change_three(root)

    assert sitecomb.get(site.url(), "--delete").code == 0
    assert {k: v for k, v in files_in(theirs).items() if "index" not in k} == files_in(root)
    assert not (sitecomb.downloads / site.folder).exists()
    assert sitecomb("verify", "downloads").code == 0


def test_an_adopted_file_that_fails_its_checksum_is_fetched(site, root, sitecomb):
    good = (root / "d0/f1.dat").read_bytes()
    put(root / "d0/MD5SUMS", f"{hashlib.md5(good).hexdigest()}  f1.dat\n", DAY)
    Folder(site, root)
    wget(site.url(), sitecomb.downloads)
    when = (spoiled := sitecomb.downloads / "d0/f1.dat").stat().st_mtime
    spoiled.write_bytes(bytes(len(good)))
    os.utime(spoiled, (when, when))

    run = sitecomb.get(site.url(), "--cut-dirs", 0)

    assert (run.code, " 1 checked against" in run.err) == (0, True)
    assert sitecomb.saved() == files_in(root)


def test_where_sizes_are_rounded_the_headers_decide(root, sitecomb, stack, tmp_path):
    url = stack.enter_context(file_servers.serve("apache-table", root, tmp_path)) + "/"
    wget(url, sitecomb.downloads)

    run = sitecomb.get(url, "--cut-dirs", 0, "-v")

    assert run.code == 0
    assert sitecomb.saved() == files_in(root)
    assert [line for line in run.err.splitlines() if "GET" in line and ".dat" in line] == []
    assert run.err.count("HEAD") == 60


@pytest.mark.parametrize("later", [3_600, 30 * DAY])
def test_a_file_that_is_out_of_date_becomes_a_version(later, site, root, sitecomb):
    Folder(site, root)
    wget(site.url(), sitecomb.downloads)
    path = root / "d2/f9.dat"
    old, when = path.read_bytes(), path.stat().st_mtime + later
    path.write_bytes(old.replace(b".", b"!"))
    before = now()
    os.utime(path, (when, when))

    run = sitecomb.get(site.url(), "--cut-dirs", 0, "--connections", 1)

    assert sitecomb.saved() == files_in(root)
    assert restored(sitecomb, before, "/d2/f9.dat") == {"d2/f9.dat": old}
    assert "replaced d2/f9.dat, an older download" in run.err


def test_a_server_that_refuses_head_has_the_file_downloaded(site, root, sitecomb):
    Folder(site, root)
    wget(site.url("/d0/"), sitecomb.downloads)
    site.gate = lambda handler: handler.command == "HEAD" and handler.reply("", 404)

    assert sitecomb.get(site.url("/d0/"), "--cut-dirs", 0).code == 0
    assert len(sitecomb.manifest()) == len(sitecomb.saved()) == 20


@pytest.mark.parametrize(
    ("cut", "paths"),
    [(0, {"a/b/c.zip", "a/d.zip"}), (1, {"b/c.zip", "d.zip"}), (9, {"c.zip", "d.zip"})],
)
def test_cut_dirs_leaves_out_the_host_and_that_many_folders(cut, paths, site, sitecomb):
    site.listing("/a/", "b/", "d.zip").listing("/a/b/", "c.zip").file("/a/d.zip").file("/a/b/c.zip")

    assert sitecomb.get(site.url("/a/"), "--cut-dirs", cut).code == 0
    assert set(sitecomb.saved()) == paths


def test_files_that_cut_dirs_gives_one_name_are_all_kept(site, sitecomb):
    paths = ["/a/x.zip", "/b/x.zip", "/a/manifest.jsonl", "/a/.sitecomb/state.db"]
    for path in paths:
        site.file(path)

    for _ in range(2):
        assert sitecomb.get(*map(site.url, paths), "--cut-dirs", 1).code == 0
        assert [sitecomb.content(site.url(path)).decode() for path in paths] == [
            f"content of {path}" for path in paths
        ]


def test_cut_dirs_needs_the_tree_layout(sitecomb):
    run = sitecomb.get("127.0.0.1:9", "--cut-dirs", 1, "--layout", "type")

    assert run.code == 2
    assert "tree layout" in run.err


def test_an_adopted_text_keeps_the_charset_that_only_its_header_gives(
    sitecomb, new_nginx, tmp_path
):
    for number in range(6):
        put(tmp_path / f"texts/{number}.txt", "да".encode("koi8-r"), 100 * DAY)
    url = new_nginx(tmp_path / "texts", server="autoindex on; charset koi8-r;").url()
    wget(url, sitecomb.downloads)
    line = url, "--cut-dirs", 0, "--connections", 1

    assert sitecomb.get(*line).code == 0

    assert len(sitecomb("grep", "-l", "да", "downloads").lines) == 6
    assert sitecomb.get(*line, "--dry-run").lines == []
