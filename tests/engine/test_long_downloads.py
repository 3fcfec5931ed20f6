"""A download that cannot be resumed does not keep the rest of a site from being refreshed."""

import json

import pytest

from tests.support.command import files_in

CAUSE = "it cannot be resumed, and does not finish within --max-time"


def endless(length=None, headers=None):
    def answer(handler):
        own = {"Content-Type": "application/zip", "Content-Length": length, "Connection": "close"}
        handler.begin(200, own | (headers or {}))
        while handler.stall(0.02):
            handler.wfile.write(b"PK\3\4" * 1_000)

    return answer


def named(run):
    return sorted(
        line.split()[1].rpartition("/")[2] for line in run.err.splitlines() if CAUSE in line
    )


@pytest.mark.parametrize(
    ("command", "answer", "state_kind"),
    [("get", endless(), "postgresql"), ("archive", endless(10**9, {"ETag": '"1"'}), "sqlite")],
)
def test_the_rest_is_refreshed_first_and_the_file_is_named(
    site, sitecomb, command, answer, tmp_path
):
    site.page("/", "/slow.zip", "/a").page("/a", "/b").page("/b").route("/slow.zip", answer)
    arguments = command, site.url(), "--rate", 0, "-o", "out", "--summary", tmp_path / "run.json"
    # The first is enough, unless the machine is so busy that the download begins late.
    for time in ("2s", "6s", "20s"):
        if (first := sitecomb(*arguments, "--max-time", time, "-q")).code:
            break
    assert (first.code, named(first)) == (3, ["slow.zip"])
    site.html("/b", "<title>Page /b</title>Edited").log.clear()

    second = sitecomb(*arguments, "--max-time", time, "-q")

    assert (second.code, named(second)) == (3, ["slow.zip"])
    assert site.requested == ["/", "/a", "/b", "/slow.zip"]
    summary = json.loads((tmp_path / "run.json").read_text())
    assert (summary["changes"]["changed"], summary["changes"]["unchecked"]) == (1, 1)

    site.file("/slow.zip", b"PK\3\4 at last")
    assert sitecomb(*arguments, "--max-time", "10m").code == 0


def test_several_files_that_take_every_connection_are_each_found_and_tried(site, sitecomb):
    site.page("/", "/1.zip", "/2.zip", "/a").page("/a")
    site.route("/1.zip", endless(10**9)).route("/2.zip", endless())
    arguments = site.url(), "--connections", 1, "--max-time", "3s"
    assert [named(sitecomb.get(*arguments)) for _ in range(2)] == [["1.zip"], ["2.zip"]]
    site.log.clear()

    run = sitecomb.get(*arguments)

    assert (run.code, named(run)) == (3, ["1.zip", "2.zip"])
    assert list(dict.fromkeys(site.requested)) == ["/", "/a", "/1.zip", "/2.zip"]
    assert [site.requested.count(path) for path in ("/1.zip", "/2.zip")] == [1, 1]


def test_a_file_over_max_total_goes_last(site, sitecomb):
    site.page("/", "/big.zip", "/a").page("/a")
    site.route("/big.zip", lambda h: h.reply(b"PK\3\4" * 25_000, type="application/zip"))
    sitecomb.get(site.url())
    site.html("/a", "<title>Page /a</title>Edited")

    run = sitecomb.get(site.url(), "--connections", 1, "--max-total", "50kB")

    assert (run.code, "Stopped" in run.err) == (0, False)
    assert site.requested[-3:] == ["/", "/a", "/big.zip"]
    assert any(b"Edited" in body for body in files_in(sitecomb.downloads / site.folder).values())
