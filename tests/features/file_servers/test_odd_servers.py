import os
import threading
import time

import pytest

from tests.support.file_servers import DAY, put, tree
from tests.support.ftp_servers import described
from tests.support.scripted_ftp import dos_line, mlsd_line, unix_line


@pytest.mark.parametrize(
    ("line", "replies"),
    [
        (dos_line, {}),
        (mlsd_line, {"LIST": "502 No"}),
        (unix_line, {"FEAT": "211-\r\n MLST\r\n211 End", "MLSD": "500 What?"}),
        (unix_line, {"SIZE": "550 Permission denied"}),
        (unix_line, {"SIZE": "502 No", "PWD": '257 "/"'}),
    ],
)
def test_a_server_that_lacks_a_command_is_mirrored_and_refreshed(sitecomb, ftp, line, replies):
    ftp.line, ftp.replies = line, replies
    put(tree(ftp.root, 2, 2) / "d0/page.zip", "<html><title>No zip</title>", DAY)
    assert sitecomb.get(ftp.url()).code == 0
    put(ftp.root / "d1/f0.dat", "changed", DAY)
    ftp.log.clear()

    run = sitecomb.get(ftp.url())

    assert (run.code, described(sitecomb.downloads / ftp.folder)) == (0, described(ftp.root))
    assert set(ftp.sent("RETR")) - {"/robots.txt"} == {"/d1/f0.dat"}


@pytest.mark.parametrize("then", ["nothing", "a change", "no REST"])
def test_a_cut_transfer_goes_on_only_with_the_same_file(sitecomb, ftp, then):
    put(ftp.root / "a.iso", os.urandom(200_000), DAY)

    def cut(content, data):
        data.sendall(content[:50_000])
        ftp.on_file = lambda content, data: data.sendall(content)
        if then == "a change":
            put(ftp.root / "a.iso", os.urandom(200_000), 60)
        return "426 Connection closed"

    ftp.on_file, ftp.replies = cut, {"REST": "502 No"} if then == "no REST" else {}

    run = sitecomb.get(ftp.url())

    assert (run.code, described(sitecomb.downloads / ftp.folder)) == (0, described(ftp.root))
    assert ftp.sent("REST") == ([] if then == "a change" else ["50000"])


def test_a_file_whose_transfer_the_server_calls_failed_is_not_saved(sitecomb, ftp):
    put(ftp.root / "a.iso", "whole", DAY)
    ftp.replies = {"SIZE": "502 No"}
    ftp.on_file = lambda content, data: data.sendall(content[:2]) or "451 Read error"

    run = sitecomb.get(ftp.url(), "--retries", 0)

    assert (run.code, sitecomb.saved()) == (3, {})
    assert "451 Read error" in run.err


def test_a_seed_is_deleted_only_when_its_folder_no_longer_lists_it(sitecomb, ftp):
    seeds = [ftp.url(f"d0/f{n}.dat") for n in range(5)]
    tree(ftp.root, 1, 5)
    sitecomb.get(*seeds)
    (ftp.root / "d0/f0.dat").unlink()
    ftp.replies = {f"{verb} /d0/f1.dat": "550 No such file" for verb in ("SIZE", "MDTM", "RETR")}

    run = sitecomb.get(*seeds, "--delete")

    assert run.code == 3
    assert sorted(sitecomb.saved(ftp.folder)) == [f"d0/f{n}.dat" for n in range(1, 5)]


@pytest.mark.parametrize("fault", ["unread line", "truncated"])
def test_a_listing_with_a_gap_deletes_nothing(sitecomb, ftp, monkeypatch, fault):
    tree(ftp.root, 1, 5)
    sitecomb.get(ftp.url("d0/"))
    (ftp.root / "d0/f0.dat").rename(ftp.root / "d0/odd")
    if fault == "truncated":
        session, send = ftp.RequestHandlerClass, ftp.RequestHandlerClass.send
        monkeypatch.setattr(session, "send", lambda *all: send(*all) + ", output truncated")
    else:
        ftp.line = lambda name, *rest: "???" if name == "odd" else unix_line(name, *rest)

    run = sitecomb.get(ftp.url("d0/"), "--delete")

    assert run.code == 3
    assert "d0/f0.dat" in sitecomb.saved(ftp.folder)


def test_a_circle_is_seen_by_the_unique_fact(sitecomb, ftp):
    ftp.line = mlsd_line
    (tree(ftp.root, 1, 1) / "d0/up").symlink_to("..")

    run = sitecomb.list(ftp.url())

    assert (run.code, run.lines) == (0, [ftp.url("d0/f0.dat")])


def test_no_name_or_login_becomes_a_command(sitecomb, ftp):
    put(ftp.root / "a\rDELE b", "", DAY)

    listed = sitecomb.get(ftp.url(), ftp.url("x%0D%0ADELE%20b"), ftp.url("x%0ADELE%20b/"))
    login = sitecomb.get(ftp.url().replace("//", "//me%0D%0ADELE%20b:x@"), "--insecure")

    assert (listed.code, login.code) == (3, 2)
    assert not [line for line in ftp.log if "DELE" in line]


def test_a_password_is_tried_once_and_never_shown(sitecomb, ftp):
    ftp.replies = {"PASS": "530 PASS hunter2 is wrong"}
    seeds = [ftp.url(f"{n}.txt") for n in range(5)]

    plain = sitecomb.get(*seeds, "--user", "me:hunter2")
    assert (plain.code, ftp.sent("PASS")) == (4, [])
    run = sitecomb.get(*seeds, "--user", "me:hunter2", "--insecure", "--connections", 1, "-v")

    assert (run.code, ftp.sent("PASS")) == (4, ["hunter2"])
    assert "530 PASS *** is wrong" in run.err
    assert "hunter2" not in run.err


def test_robots_txt_and_the_pace_hold_for_an_anonymous_visitor(sitecomb, ftp):
    put(tree(ftp.root, 2, 3) / "robots.txt", "User-agent: *\nDisallow: /d1/", DAY)
    times = []
    ftp.on_file = lambda content, data: times.append(time.monotonic()) or data.sendall(content)

    sitecomb("get", ftp.url(), "--rate", 10)

    assert sorted(sitecomb.saved(ftp.folder)) == [*(f"d0/f{n}.dat" for n in range(3)), "robots.txt"]
    assert times[-1] - times[0] > 0.4


def test_a_page_leads_only_to_an_ftp_server_that_is_a_seed(sitecomb, ftp, site):
    tree(ftp.root, 2, 2)
    site.page("/", ftp.url("d1/f0.dat"))
    site.redirect("/moved.dat", ftp.url("d1/f1.dat"))
    seeds = site.url(), site.url("/moved.dat")

    alone = sitecomb.get(*seeds, "--external", "files")
    assert (alone.code, ftp.log) == (3, [])
    assert f"1 on an FTP server that is not among the seeds\n{'':10}{ftp.url('d1/f0')}" in alone.err
    run = sitecomb.get(*seeds, ftp.url("d0/"))

    assert run.code == 0, run.err
    assert sorted(sitecomb.saved(ftp.folder)) == ["d0/f0.dat", "d0/f1.dat", "d1/f0.dat"]
    assert sitecomb.content(seeds[1]) == (ftp.root / "d1/f1.dat").read_bytes()


def test_a_folder_in_a_list_of_files_is_reported(sitecomb, ftp):
    tree(ftp.root, 2, 1)

    run = sitecomb.get("--urls", "-", input=f"{ftp.url('d0')}\n{ftp.url('d1/f0.dat')}".encode())

    assert (run.code, list(sitecomb.saved(ftp.folder))) == (3, ["d1/f0.dat"])
    assert "it is a folder" in run.err


def test_a_web_server_is_not_taken_for_an_empty_webdav_folder(sitecomb, site):
    run = sitecomb.list(site.page("/").url().replace("http", "dav"))

    assert run.code == 4
    assert "no WebDAV folder" in run.err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        *(([name, "ftp://"], "use list, get") for name in ("map", "check", "archive")),
        (["get", "dav://", "--convert-links"], "--convert-links: it is for web sites"),
        *((["get", f"{name}://"], "rclone") for name in ("sftp", "rsync", "s3")),
    ],
)
def test_what_cannot_be_done_says_so(sitecomb, ftp, arguments, advice):
    run = sitecomb(*(each.replace("://", ftp.url()[3:]) for each in arguments))

    assert (run.code, ftp.log) == (2, [])
    assert advice in run.err


def test_a_transfer_whose_end_is_not_confirmed_holds_up_no_other(sitecomb, ftp):
    put(ftp.root / "a.iso", "first", DAY)
    tree(ftp.root, 1, 8)
    others, waits = threading.Semaphore(0), []

    def confirm_last(content, data):
        data.sendall(content)
        data.close()
        if content == b"first":
            waits.append(all(others.acquire(timeout=3) for _ in range(8)))
        others.release()

    ftp.on_file = confirm_last

    assert (sitecomb.get(ftp.url()).code, waits) == (0, [True])


@pytest.mark.parametrize("sent", [50_000, 200_000])
def test_a_server_that_goes_silent_is_asked_again(sitecomb, ftp, stack, sent):
    put(ftp.root / "a.iso", os.urandom(200_000), DAY)
    stack.callback((over := threading.Event()).set)

    def go_silent(content, data):
        ftp.on_file = lambda content, data: data.sendall(content)
        data.sendall(content[:sent])
        over.wait()

    ftp.on_file = go_silent

    run = sitecomb.get(ftp.url(), "--timeout", 0.5)

    assert (run.code, described(sitecomb.downloads / ftp.folder)) == (0, described(ftp.root))


def showing_links(ftp, targets):
    """Have LIST show these names as links, as a server does whose PWD does not resolve them."""

    def line(name, status, is_folder):
        plain = unix_line(name, status, is_folder)
        return f"l{plain[1:]} -> {targets[name]}" if name in targets else plain

    ftp.line = line


def test_a_circle_is_seen_by_the_targets_of_its_links(sitecomb, ftp):
    tree(ftp.root, 2, 1)
    (ftp.root / "d0/there").symlink_to("../d1")
    (ftp.root / "d1/back").symlink_to("../d0")
    showing_links(ftp, {"there": "../d1", "back": "/d0"})

    run = sitecomb.list(ftp.url())

    wanted = {ftp.url(f"{folder}/f0.dat") for folder in ("d0", "d1", "d0/there", "d1/back")}
    assert (run.code, set(run.lines)) == (0, wanted)


def test_a_link_to_the_same_path_outside_the_root_is_no_circle(sitecomb, ftp):
    put(ftp.root / "data/old/f", "", DAY)
    showing_links(ftp, {"old": "/data"})

    assert sitecomb.list(ftp.url()).lines == [ftp.url("data/old/f")]


def test_nested_folders_with_the_same_names_are_no_circle(sitecomb, ftp):
    for depth in range(3):
        put(ftp.root / ("old/" * depth) / "notes", "x" * depth, DAY)

    run = sitecomb.get(ftp.url())

    assert (run.code, described(sitecomb.downloads / ftp.folder)) == (0, described(ftp.root))


def test_a_circle_that_the_server_hides_is_cut_as_a_trap(sitecomb, ftp):
    (tree(ftp.root, 1, 1) / "d0/up").symlink_to("..")

    run = sitecomb.list(ftp.url())

    assert (run.code, run.lines) == (3, [ftp.url("d0/f0.dat")])
