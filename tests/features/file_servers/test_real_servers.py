import os
import re
from contextlib import closing

import pytest

import sitecomb as library
from tests.support import proxies
from tests.support.command import files_in
from tests.support.file_servers import DAY, change_three, put, tree
from tests.support.ftp_servers import NAME, PASSWORD, CuttingRelay, awkward_tree, described
from tests.support.serving import visit
from tests.support.waiting import wait_until

EACH = ("vsftpd", "pure-ftpd with TLS", "apache", "rclone with TLS")


def mirror(sitecomb, server, *more, path="pub/"):
    return sitecomb.get(server.url(path), *server.flags, *more)


def copy_of(sitecomb, server):
    return described(sitecomb.downloads / server.folder)


def holds(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


@pytest.mark.parametrize("kind", EACH)
def test_a_mirror_equals_the_server_in_bytes_names_and_dates(sitecomb, start, pub, kind):
    awkward_tree(pub)
    (pub / "sub dir/loop").symlink_to("..")
    (pub / "nowhere").symlink_to("nowhere")
    if "pure" in kind:
        # It lists such a name, and refuses to send the file.
        (pub / "back\\slash").unlink()
    server = start(kind)

    run = mirror(sitecomb, server, "--verbose", "--summary", "summary.json", path="pub")

    assert run.code == 0, run.err
    assert copy_of(sitecomb, server) == described(pub)
    assert sitecomb("verify", "downloads").code == 0
    assert PASSWORD not in run.err
    assert not holds(sitecomb.folder, PASSWORD)


@pytest.mark.parametrize("kind", EACH)
def test_a_refresh_finds_three_changes_with_few_requests(sitecomb, start, pub, kind):
    server = start(kind)
    before = files_in(tree(pub, 3, 20))
    mirror(sitecomb, server)
    edited, added, removed = change_three(pub)

    run = mirror(sitecomb, server, "--delete")

    assert run.code == 0, run.err
    assert copy_of(sitecomb, server) == described(pub)
    assert int(re.search(r"(\d+) requests", run.err)[1]) <= 14
    changes = sitecomb("changes", "downloads").out
    assert set(re.findall(r"/pub/(\S+\.dat)", changes)) == {edited, added, removed}
    assert sitecomb("why", "downloads", server.url(f"pub/{added}")).code == 0
    restored = sitecomb("restore", "downloads", "--at", "previous", "--output", "before")
    assert restored.code == 0, restored.err
    assert files_in(sitecomb.folder / "before" / server.folder) == before


@pytest.mark.parametrize("kind", EACH)
def test_a_folder_and_a_file_may_change_places(sitecomb, start, pub, kind):
    server = start(kind)
    put(tree(pub, 1, 4) / "a/within/f", "1", DAY)
    put(pub / "b", "2", DAY)
    mirror(sitecomb, server)
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        (pub / old).rename(pub / new)

    run = mirror(sitecomb, server, "--delete")

    assert (run.code, copy_of(sitecomb, server)) == (0, described(pub)), run.err


@pytest.mark.parametrize("kind", EACH)
def test_what_may_not_be_read_is_not_deleted(sitecomb, start, pub, kind):
    server = start(kind)
    tree(pub, 6, 2)
    for folder in pub.iterdir():
        os.utime(folder, (1e9, 1e9))
    mirror(sitecomb, server)
    saved = sitecomb.saved()
    put(pub / "d0/f0.dat", "changed", DAY)
    for path, mode in (("d0/f0.dat", 0), ("d1", 0), ("d2", 0o311)):
        (pub / path).chmod(mode)

    run = mirror(sitecomb, server, "--delete", "--retries", 0)

    assert (run.code, sitecomb.saved()) == (3, saved)
    assert all(server.url(f"pub/{path}") in run.err for path in ("d0/f0.dat", "d1/", "d2/"))
    assert "does not let it be read" in run.err


@pytest.mark.parametrize("kind", EACH)
def test_a_killed_download_is_resumed(sitecomb, start, pub, kind):
    put(pub / "large.iso", os.urandom(6_000_000), DAY)
    server = start(kind)
    slowly = sitecomb.start("get", "--rate=0", "--bandwidth=5MB", server.url(), *server.flags)
    parts = (sitecomb.downloads / ".sitecomb").rglob
    wait_until(lambda: any(part.stat().st_size > 1_200_000 for part in parts("*.part")))
    slowly.kill()
    slowly.wait()

    run = mirror(sitecomb, server)

    assert run.code == 0, run.err
    assert copy_of(sitecomb, server) == described(pub)
    assert float(re.search(r"requests?, ([\d.]+) MB", run.err)[1]) < 5


@pytest.mark.parametrize("kind", EACH)
def test_a_cut_transfer_is_resumed(sitecomb, start, pub, stack, tmp_path, kind):
    put(pub / "large.iso", os.urandom(1_000_000), DAY)
    server, proxy = start(kind), stack.enter_context(proxies.microsocks(tmp_path))
    relay = stack.enter_context(closing(CuttingRelay(proxy.port, after=400_000)))

    run = mirror(sitecomb, server, "--proxy", f"socks5://127.0.0.1:{relay.server_address[1]}")

    assert (run.code, relay.cuts) == (0, 2), run.err
    assert copy_of(sitecomb, server) == described(pub)


@pytest.mark.parametrize("kind", ["vsftpd", "pure-ftpd with TLS"])
def test_links_are_followed_but_not_in_a_circle(sitecomb, start, pub, kind):
    put(pub / "a/one", "1", DAY)
    put(pub / "b/two", "2", DAY)
    put(pub.parent / "outside", "0", DAY)
    links = {"a/b": "../b", "b/a": "../a", "a/same": "one", "b/far": "../../outside", "top": ".."}
    for name, target in links.items():
        (pub / name).symlink_to(target)
    server = start(kind)

    run = mirror(sitecomb, server)

    a, b = {"one": b"1", "same": b"1"}, {"two": b"2", "far": b"0"}
    folders = {"a": a, "b": b, "a/b": b, "b/a": a}
    wanted = {f"{path}/{name}": each[name] for path, each in folders.items() for name in each}
    assert (run.code, sitecomb.saved(server.folder)) == (0, wanted)
    assert "leads in a circle" in run.err


def test_a_seed_may_itself_be_a_link_upwards(sitecomb, start, pub):
    put(pub / "a/one", "1", DAY)
    (pub / "self").symlink_to(".")
    server = start("vsftpd")

    assert sitecomb.list(server.url("pub/self/")).lines == [server.url("pub/self/a/one")]
    # The login's home is not the root here.
    whole = server.url(f"%2F{str(pub)[1:]}/a/")
    assert sitecomb.list(whole).lines == [server.url(f"{pub}/a/one")]


def test_a_mirror_can_be_searched_and_browsed_beside_a_site(sitecomb, start, pub, site):
    put(pub / "notes.txt", "A walrus", DAY)
    server = start("vsftpd")
    mirror(sitecomb, server)
    sitecomb.get(site.page("/").url())
    notes = server.url("pub/notes.txt")

    for command in ("grep", "search"):
        rows = sitecomb(command, "walrus", "downloads", "--format", "jsonl").rows
        assert [row["url"] for row in rows] == [notes]
    with library.serve(sitecomb.downloads) as served:
        assert visit(served, f"/_sitecomb/{notes.replace('://', '/')}").body == b"A walrus"


@pytest.mark.parametrize("kind", ["vsftpd", "apache"])
def test_list_grep_text_and_a_seed_that_is_a_file(sitecomb, start, pub, kind):
    awkward_tree(pub)
    put(pub / os.fsdecode(b"caf\xe9.txt"), "A needle in Latin-1", 300 * DAY)
    server = start(kind)
    page, latin = server.url("pub/delete/page.html"), server.url("pub/caf%E9.txt")

    rows = sitecomb.list(server.url(), "--format", "jsonl").rows
    found = sitecomb("grep", "needle", server.url(), "--rate", 0, "--format", "jsonl").rows
    text = sitecomb("text", server.url("pub/delete"), "--rate", 0, "--format", "jsonl").rows
    run = sitecomb.get(latin, server.url("pub/node.js"))

    sizes = [len(each[0]) for each in described(pub).values() if each]
    assert sorted(row["size"] for row in rows) == sorted(sizes)
    assert {row["url"] for row in found} == {page, latin}
    assert [row["url"] for row in text] == [page]
    assert run.code == 0
    assert sorted(sitecomb.saved().values()) == [b"<h1>Index</h1>", b"A needle in Latin-1"]
    assert sitecomb.get(server.url("pub/absent")).code == 4


def test_names_can_be_chosen_in_a_job_file_and_from_python(sitecomb, start, pub, tmp_path):
    put(pub / "a:b.txt", "", DAY)
    server = start("vsftpd")
    job = f'seeds = ["{server.url()}"]\nrate = 0\n[get]\nnames = "portable"\noutput = "job"\n'
    (sitecomb.folder / "job.toml").write_text(job)

    assert sitecomb("run", "job.toml").code == 0
    library.get(server.url(), output=tmp_path / "copy", rate=0, names="portable")

    (by_job,) = sitecomb.folder.rglob("job/*/pub/a*.txt")
    assert ":" not in by_job.name
    assert (tmp_path / "copy" / server.folder / by_job.name).exists()


@pytest.mark.parametrize(("kind", "code"), [("vsftpd", 4), ("rclone", 3)])
def test_a_file_is_not_taken_for_an_empty_folder(sitecomb, start, pub, kind, code):
    put(pub / "a", "1", DAY)

    assert mirror(sitecomb, start(kind), "--retries", 0, path="pub/a/").code == code


def test_python_and_checksums(sitecomb, start, pub, tmp_path):
    put(pub / "good.iso", "good", DAY)
    put(pub / "bad.iso", "bad", DAY)
    server = start("vsftpd")

    library.get(server.url(), output=tmp_path / "copy", rate=0)
    put(pub / "MD5SUMS", f"{'0' * 32}  bad.iso\n", DAY)
    run = mirror(sitecomb, server)

    assert sorted(files_in(tmp_path / "copy").values()) == [b"bad", b"good"]
    assert run.code == 3
    assert "not as its checksum file says" in run.err


@pytest.mark.parametrize("more", [(), ("implicit_ssl=YES",)])
def test_tls_is_verified_and_connections_are_reused(sitecomb, start, pub, more):
    tree(pub, 2, 10)
    server = start("vsftpd with TLS", *more)

    untrusted = sitecomb.get(server.url())
    assert "USER" not in server.take_log()
    run = mirror(sitecomb, server, "--connections", 1)

    assert (untrusted.code, run.code) == (4, 0)
    assert "--ca-cert" in untrusted.err
    assert copy_of(sitecomb, server) == described(pub)
    assert server.take_log().count("CONNECT") == 1


def test_the_robots_txt_of_an_account_is_only_a_file(sitecomb, start, pub):
    put(tree(pub, 1, 2).parent / "robots.txt", "User-agent: *\nDisallow: /", DAY)
    server = start("rclone")

    assert (mirror(sitecomb, server).code, copy_of(sitecomb, server)) == (0, described(pub))


@pytest.mark.parametrize("kind", ["vsftpd with TLS", "rclone"])
def test_a_wrong_password_loses_nothing(sitecomb, start, pub, kind):
    server = start(kind)
    tree(pub, 1, 2)
    assert mirror(sitecomb, server).code == 0

    run = mirror(sitecomb, server._replace(flags=server.flags[-2:]), "--user=x:wr0ng", "--delete")

    assert (run.code, copy_of(sitecomb, server)) == (4, described(pub))
    assert "password" in run.err
    assert "wr0ng" not in run.err


def test_a_password_goes_over_plain_ftp_only_with_insecure(sitecomb, start, pub, tmp_path):
    tree(pub, 1, 1)
    url = start("pure-ftpd").url()
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {NAME} password {PASSWORD}")

    refused = sitecomb.list(url.replace("//", f"//{NAME}:{PASSWORD}@"))
    allowed = sitecomb.list(url, "--insecure", env=os.environ | {"NETRC": str(tmp_path / "netrc")})

    assert refused.code == 4
    assert "--insecure" in refused.err
    assert (allowed.code, allowed.lines) == (0, [url + "d0/f0.dat"])


def test_a_server_with_no_passive_mode_is_named_as_such(sitecomb, start):
    run = mirror(sitecomb, start("vsftpd", "pasv_enable=NO"))

    assert run.code == 4
    assert "no passive mode" in run.err


def test_too_many_connections_is_a_refusal(sitecomb, start, pub):
    tree(pub, 1, 3)
    server = start("vsftpd", "max_per_ip=2")

    run = mirror(sitecomb, server, "--verbose", path="pub/d0/")

    assert run.code == 0, run.err
    assert re.search(r"\b503\b", run.err)
    assert copy_of(sitecomb, server) == described(pub)


@pytest.mark.parametrize("kind", ["vsftpd", "apache"])
@pytest.mark.parametrize("run_proxy", [proxies.microsocks, proxies.tinyproxy])
def test_a_proxy_carries_it(sitecomb, start, pub, stack, tmp_path, kind, run_proxy):
    tree(pub, 1, 2)
    server, proxy = start(kind), stack.enter_context(run_proxy(tmp_path))

    run = mirror(sitecomb, server, "--proxy", f"{proxy.scheme}://127.0.0.1:{proxy.port}")

    assert (run.code, copy_of(sitecomb, server)) == (0, described(pub))
    assert server.origin.partition("//")[2] in proxy.log.read_text()
