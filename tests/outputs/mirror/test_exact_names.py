"""The files of a listing keep the server's names, and its empty folders are made."""

import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.store.files import raw_bytes
from tests.support import needs, released
from tests.support.command import files_in, patched
from tests.support.file_servers import DAY, Folder, put
from tests.support.kills import kill_at_request
from tests.support.versions import now

ODD = [
    *("ffmpeg-2:7.1.pkg.tar.zst", "xt_DSCP.h", "xt_dscp.h", "why?.txt", "end.", "space ", "..."),
    *("con", "aux/nul.txt", "café.txt", "cafe\u0301.txt", "a:b/c*/d|e", "a%3Ab/f", "back\\slash"),
    *("Docs", "docs/a.txt", "Lib/x.txt", "lib/x.txt", ":" * 255, "/".join(["d" * 200] * 4)),
    *("caf\udce9/\udcff.txt", "non\uffffE9", "page:1.html", ".sitecomb/kept"),
]
CONTROLS = ["bell\a\x1b[31m.txt", "new\nline\x85\u202e.txt"]
# A disk like those of Windows: it ignores case, refuses `?` and drops a last dot.
POOR_DISK = patched("""
import os
mkdir, lexists = os.mkdir, os.path.lexists
def poor(path):
    folder, mark, name = os.fspath(path).partition("-names/")
    if "?" in name:
        raise OSError(22, "Invalid argument")
    return folder + mark + name.rstrip(".")
def has(path):
    folder, mark, name = os.fspath(path).partition("-names/")
    return name.lower() in map(str.lower, os.listdir(folder + mark)) if mark else lexists(path)
os.mkdir, os.path.lexists = lambda path, *rest: mkdir(poor(path), *rest), has
""")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def server(new_nginx, root):
    return new_nginx(root, server="autoindex on;")


def fill(root, names):
    for name in names:
        if name.endswith("/"):
            (root / name).mkdir(parents=True)
        else:
            put(root / name, f"content of {name!a}", 9 * DAY)


def tree(folder):
    """Each file's content by its path, and None for each folder."""
    paths = folder.rglob("*")
    return {str(p.relative_to(folder)): None if p.is_dir() else p.read_bytes() for p in paths}


def downloads(server, after=0):
    lines = server.log[after:]
    return [each.path for each in lines if each.status == 200 and not each.path.endswith("/")]


@given(st.lists(st.binary(max_size=3) | st.just("\uffff".encode()) | st.just(b"E9")).map(b"".join))
def test_any_bytes_have_a_spelling_that_is_text(name):
    path = raw_bytes.from_bytes(name).encode().decode()

    assert raw_bytes.to_bytes(path) == name
    assert raw_bytes.from_surrogates(raw_bytes.to_surrogates(path)) == path


def test_a_mirror_equals_the_tree_and_every_reader_finds_its_files(new_nginx, root, sitecomb):
    # nginx lists no name that starts with a dot.
    names = [name for name in ODD + CONTROLS if name[0] != "."]
    server = new_nginx(root, server="autoindex on; autoindex_format json;")
    fill(root, [*names, "empty/", "only/folders:/"])
    mirror, first = sitecomb.downloads / server.folder, tree(root)

    run = sitecomb.get(server.url())

    assert (run.code, tree(mirror), "renamed" in run.err) == (0, first, False)
    text = (sitecomb.downloads / "manifest.jsonl").read_text()
    assert text.replace("\n", "").isprintable()
    paths = {json.loads(line)["path"] for line in text.splitlines()}
    assert paths == {f"{server.folder}/{name}" for name in names}
    assert sitecomb("verify", "downloads").code == 0
    found = sitecomb("grep", "content", "downloads", "--format", "jsonl").rows
    assert {row["url"] for row in found} == set(sitecomb.manifest())
    assert "caf\\udce9/" in sitecomb("why", "downloads", server.url("/caf%E9/%FF.txt")).out

    then = now()
    put(root / "xt_dscp.h", "edited", DAY)
    for name in ("xt_DSCP.h", "caf\udce9/\udcff.txt"):
        (root / name).unlink()
    assert sitecomb.get(server.url(), "--delete").code == 0
    assert tree(mirror) == tree(root)

    assert sitecomb("restore", "downloads", "--at", then, "-o", "old").code == 0
    assert files_in(sitecomb.folder / "old" / server.folder) == {
        name: body for name, body in first.items() if body
    }


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_folders_come_and_go_with_the_servers(server, root, sitecomb):
    fill(root, ["a/b/c/", "emptied/f", "kept/", "to-file/x/", "to-folder", "lost/f", *ODD[:3]])
    mirror = sitecomb.downloads / server.folder
    assert (sitecomb.get(server.url()).code, tree(mirror)) == (0, tree(root))
    (mirror / "mine").mkdir()
    (mirror / "emptied").chmod(0o750)
    for name in ("a", "to-file", "lost"):
        shutil.rmtree(root / name)
    for name in ("emptied/f", "to-folder"):
        (root / name).unlink()
    fill(root, ["to-file", "to-folder/"])

    assert sitecomb.get(server.url()).code == 0
    assert (mirror / "a/b/c").is_dir()
    assert sitecomb.get(server.url(), "--delete", "--max-delete", 9).code == 0
    assert tree(mirror) == tree(root) | {"mine": None}
    assert (mirror / "emptied").stat().st_mode & 0o777 == 0o750


def test_a_folder_that_cannot_be_read_keeps_its_empty_folders(site, sitecomb):
    site.listing("/", "a/", "f.txt").file("/f.txt").listing("/a/", "b/").listing("/a/b/")
    sitecomb.get(site.url())

    run = sitecomb.get(site.status("/a/", 500).url(), "--delete", "--retries", 0)

    assert (run.code, (sitecomb.downloads / site.folder / "a/b").is_dir()) == (3, True)


@pytest.mark.parametrize(
    ("options", "details", "expected"),
    [
        (["--names", "portable"], {}, {"a%3Ab", "why%3F", "end%2E"}),
        ([], {"program": POOR_DISK}, {"a:b", "why%3F", "end%2E"}),
    ],
    ids=["asked", "poor disk"],
)
def test_names_that_are_changed_are_counted(server, root, sitecomb, options, details, expected):
    fill(root, ["a:b", "why?", "end.", "x.h", "X.h", "plain name"])

    run = sitecomb.get(server.url(), "--summary", "run.json", *options, **details)

    saved, count = set(sitecomb.saved(server.folder)), 1 + str(expected).count("%")
    assert (run.code, len({name.lower() for name in saved}), expected - saved) == (0, 6, set())
    assert f" {count} renamed" in run.err
    assert json.loads((sitecomb.folder / "run.json").read_text())["renamed"] == count


def test_pages_get_exact_names_on_request_but_never_ours_or_a_way_out(site, sitecomb):
    hostile = ["/.sitecomb/lock", "/manifest.jsonl", "/..%2F..%2Fup", "/%2E%2E%2Fx/y", "/nul%00"]
    for path in ("/a:b", *hostile):
        site.file(path)

    run = sitecomb.get(site.page("/", "/a:b", *hostile).url(), "--names", "exact", "--cut-dirs", 0)

    saved = {name.partition("~")[0] for name in sitecomb.saved()}
    assert (run.code, os.listdir(sitecomb.folder)) == (0, ["downloads"])
    assert saved == {
        *("index.html", "a:b", ".sitecomb", "manifest", "..%2F..%2Fup", "..%2Fx/y", "nul%00")
    }
    assert sitecomb("verify", "downloads").code == 0


def test_kills_leave_each_twin_its_own_file(site, root, sitecomb):
    fill(root, [*ODD[:18], "empty/"])
    Folder(site, root)
    arguments = ["get", site.url(), "--rate", "0", "--connections", "1"]

    for count in (4, 9):
        assert kill_at_request(sitecomb, arguments, [site], count, linger=0.05)

    assert (sitecomb(*arguments).code, tree(sitecomb.downloads / site.folder)) == (0, tree(root))
    assert sitecomb("verify", "downloads").code == 0


def test_a_copy_made_by_wget_is_taken_over(site, root, sitecomb):
    fill(root, [*ODD[:18], "empty/"])
    Folder(site, root)
    options = ["-qm", "--no-proxy", "-R", "index.html*", "-P", sitecomb.downloads]
    subprocess.run([needs.program("wget"), *options, site.url()], check=True)
    (theirs,) = sitecomb.downloads.iterdir()
    put(root / "why?.txt", "changed since", DAY)
    site.log.clear()

    run = sitecomb.get(site.url())

    assert (run.code, tree(theirs), len(sitecomb.manifest())) == (0, tree(root), 18)
    fetched = [each.path for each in site.log if (each.method, each.status) == ("GET", 200)]
    assert [path for path in fetched if not path.endswith("/")] == ["/why%3F.txt"]


@pytest.mark.parametrize("release", [released.FORMAT_2, released.FORMAT_3])
def test_the_names_that_a_released_version_gave_stay(server, root, sitecomb, release):
    fill(root, ["a:b/c:d", "x.h", "X.h"])
    sitecomb.get(server.url(), program=released.program(release))
    before, asked = sitecomb.saved(server.folder), len(server.log)
    fill(root, ["a:b/new:1", "empty/"])

    run = sitecomb.get(server.url())

    assert (run.code, downloads(server, asked)) == (0, ["/a%3Ab/new%3A1"])
    assert set(sitecomb.saved(server.folder)) == {*before, "a%3Ab/new:1"}
    assert " 3 renamed" in run.err
