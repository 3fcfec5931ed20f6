import hashlib
import os

import pytest

from tests.support.transfers import assert_manifest_is_true, get_in_order

both_orders = pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
ASCII_LOCALE = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def names(sitecomb, site):
    """Path as requested, to path below the site's folder."""
    return {
        url.removeprefix(site.origin): row["path"].removeprefix(site.folder + "/")
        for url, row in sitecomb.manifest().items()
    }


def assert_each_has_its_own_file(sitecomb, site, paths):
    assert {p: sitecomb.content(site.url(p)).decode() for p in paths} == {
        p: f"content of {p}" for p in paths
    }
    assert_manifest_is_true(sitecomb)


@pytest.mark.parametrize("env", [None, ASCII_LOCALE], ids=["utf-8", "ascii"])
def test_a_name_is_changed_only_where_it_must_be(site, sitecomb, env):
    expected = {
        "/%2525x": "%25x",
        "/8.%C2%BD.zip": "8.½.zip",
        "/%E6%97%A5/%E6%9C%AC.txt": "日/本.txt",
        "/a+b.zip": "a+b.zip",
        "/caf%E9": "caf%E9",
        "/a.txt?id=1": "a@id=1.txt",
        "/a.txt?id=2": "a@id=2.txt",
        "/theme.css?2022.1": "theme@2022.1.css",
        "/Ep%201:%20Intro.mp4": "Ep 1%3A Intro.mp4",
        "/con": "con_",
        "/aux/nul.txt": "aux_/nul_.txt",
        "/end.": "end%2E",
        "/%2E%2E%2F%2E%2E%2Fup.txt": "..%2F..%2Fup.txt",
        "/%2Froot.txt": "%2Froot.txt",
        "/..%5C..%5Cup.txt": "..%5C..%5Cup.txt",
        "/bell%07%1B.txt": "bell%07%1B.txt",
    }
    for path in expected:
        site.file(path)
    site.page("/", *expected)

    for _ in ("first run", "refresh"):
        run = sitecomb.get(site.url(), env=env)

        assert run.code == 0, run.err
        assert names(sitecomb, site) == expected | {"/": "index.html"}
        assert_each_has_its_own_file(sitecomb, site, expected)
    assert sorted(site.requested) == sorted(2 * ["/", *expected])
    assert [request.status for request in site.log].count(304) == len(expected) + 1
    assert os.listdir(sitecomb.folder) == ["downloads"]


@both_orders
@pytest.mark.parametrize("layout", ["tree", "type"])
def test_urls_that_want_one_name_each_get_their_own_and_keep_it(site, sitecomb, order, layout):
    paths = [
        *("/main", "/main/logo.png", "/Logo.png", "/logo.png", "/v1.2", "/v1.2/a.txt"),
        *("/Docs", "/docs/a.txt", "/caf%C3%A9.txt", "/cafe%CC%81.txt", "/a:b", "/a%253Ab"),
        *("/x//y.txt", "/x/y.txt", "/q@1.txt", "/q.txt?1"),
    ][::order]
    for path in paths:
        site.file(path)

    assert get_in_order(sitecomb, site, paths, "--layout", layout).code == 0
    assert_each_has_its_own_file(sitecomb, site, paths)
    first = names(sitecomb, site)
    assert sum(first[p].endswith(("/café.txt", "/cafe\u0301.txt")) for p in paths) <= 1

    for path in sitecomb.saved():
        (sitecomb.downloads / path).unlink()
    assert get_in_order(sitecomb, site, paths[::-1], "--layout", layout).code == 0
    assert names(sitecomb, site) == first
    assert_each_has_its_own_file(sitecomb, site, paths)


@both_orders
def test_a_file_and_a_folder_of_one_name_may_come_in_different_runs(site, sitecomb, order):
    paths = ["/main", "/main/logo.png"][::order]
    for path in paths:
        assert sitecomb.get(site.file(path).url(path)).code == 0

    assert_each_has_its_own_file(sitecomb, site, paths)


def test_long_names_are_cut_at_a_character_and_keep_their_extension(site, sitecomb):
    long = "%E6%97%A5" * 134
    paths = [f"/{long}1.pdf", f"/{long}2.pdf", f"/a.pdf?{long}", f"/{long}/b.pdf"]
    paths.append("".join(f"/{n}{'d' * 200}" for n in range(25)) + "/c.pdf")
    for path in paths:
        site.file(path)

    assert get_in_order(sitecomb, site, paths).code == 0

    assert_each_has_its_own_file(sitecomb, site, paths)
    assert all(name.endswith(".pdf") for name in names(sitecomb, site).values())
    assert names(sitecomb, site)[paths[0]].startswith("日" * 66 + "~")


def test_a_script_names_its_download_and_a_plain_file_keeps_its_name(site, sitecomb):
    offers = {
        "/download.php?id=7": "filename=x.pdf; filename*=UTF-8''r%C3%A9sum%C3%A9.pdf",
        "/download.php?id=8": "filename=annual report.pdf",
        "/download.php?id=9": 'filename="../../up.pdf"',
        "/download.php?id=10": "filename*=idna''x.pdf",
        "/plain.pdf": "filename=other.pdf",
        "/twice?a": "filename=a.pdf; filename=b.exe",
    }
    for path, offer in offers.items():
        site.file(path, None, "application/pdf", {"Content-Disposition": f"attachment; {offer}"})

    assert get_in_order(sitecomb, site, offers).code == 0

    assert [names(sitecomb, site)[path] for path in offers] == [
        *("résumé.pdf", "annual report.pdf", "up.pdf", "download@id=10.pdf", "plain.pdf"),
        "twice@a.pdf",
    ]


def test_the_type_layout_follows_the_real_type(site, sitecomb):
    site.listing("/", "a.PDF", "b.jpeg", "c.tar.gz", "report", "fake.png", "README")
    site.file("/a.PDF").file("/b.jpeg", type="image/jpeg").file("/c.tar.gz").file("/README")
    site.file("/report", "%PDF-1.7\n").file("/fake.png", type="image/gif")

    assert sitecomb.get(site.url(), "--layout", "type").code == 0

    assert set(sitecomb.saved()) == {
        *("pdf/a.PDF", "jpg/b.jpeg", "tar.gz/c.tar.gz", "pdf/report.pdf"),
        *("gif/fake.png.gif", "other/README"),
    }


def test_a_file_has_the_servers_time_and_a_line_in_the_manifest(site, sitecomb):
    dates = {"/a.txt": "Sun, 06 Nov 1994 08:49:37 GMT", "/odd.txt": "yesterday"}
    for path, date in dates.items():
        site.file(path, "text", "text/plain; charset=utf-8", {"Last-Modified": date})
    site.file("/empty.txt", "")

    run = get_in_order(sitecomb, site, [*dates, "/empty.txt"], env=os.environ | {"TZ": "JST-9"})

    assert run.code == 0
    assert (sitecomb.downloads / site.folder / "a.txt").stat().st_mtime == 784111777
    assert sitecomb.saved(site.folder) == {"a.txt": b"text", "odd.txt": b"text", "empty.txt": b""}
    assert sitecomb.manifest()[site.url("/a.txt")] == {
        "url": site.url("/a.txt"),
        "path": f"{site.folder}/a.txt",
        "size": 4,
        "sha256": hashlib.sha256(b"text").hexdigest(),
        "type": "text/plain",
    }


def test_escapes_in_lower_case_are_requested_as_linked(site, sitecomb):
    paths = ["/%2e%2e%2fup.txt", "/caf%c3%a9.txt?sig=a%2fb", "/plain.txt"]
    for path in paths:
        site.file(path)
    site.page("/", *paths)

    assert sitecomb.get(site.url(), "--connections", 1).code == 0

    assert sorted(site.requested) == sorted(["/", *paths])
    assert "..%2Fup.txt" in sitecomb.saved(site.folder)


def test_two_states_that_share_an_output_keep_each_others_manifest_rows(sitecomb, site):
    site.file("/a.zip").file("/b.zip")

    for name in "aba":
        sitecomb.get(site.url(f"/{name}.zip"), "--state", name)

    assert set(sitecomb.manifest()) == {site.url("/a.zip"), site.url("/b.zip")}
