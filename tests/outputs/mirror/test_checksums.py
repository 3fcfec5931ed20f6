import hashlib
import json
import threading
from urllib.parse import quote

import pytest
from blake3 import blake3

from tests.support import released
from tests.support.command import patched
from tests.support.kills import kill_at_request
from tests.support.nights import changes_in

# Too large for the quarantine, which would hold them back for reasons of its own.
GOOD, NEWER, BAD = (bytes([0, n]) * 300_000 for n in (1, 2, 3))
ON_BOTH_STATES = pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])


def sums(files, algorithm="sha256"):
    return "".join(f"{hashlib.new(algorithm, b).hexdigest()}  {n}\n" for n, b in files.items())


def publish(site, served, promised, algorithm="sha256", late=None):
    """Serve a.bin and a checksum file for it. The one that is `late` arrives after the other."""
    name = f"{algorithm.upper()}SUMS"
    site.listing("/", "a.bin", name).log.clear()
    site.file("/a.bin", served, delay=0.2 * (late == "file"))
    site.file(f"/{name}", sums({"a.bin": promised}, algorithm), delay=0.2 * (late == "sums"))


def in_turn(site, path, *bodies):
    """Serve each body once and the last for good, all under one ETag, as a bad cache would."""
    left = list(bodies)

    def answer(handler):
        if handler.headers["If-None-Match"]:
            return handler.begin(304, {"ETag": '"1"'})
        body = left.pop(0) if len(left) > 1 else left[0]
        return handler.reply(body, type="application/octet-stream", headers={"ETag": '"1"'})

    site.route(path, answer)


def statuses(site, path):
    return [request.status for request in site.requests_for(path)]


def test_named_files_are_checked_wherever_and_however_they_are_spelled(site, sitecomb):
    files = {"a b.bin": b"1", "c++~1.deb": b"2", "sub/é.bin": b"3", "100%.txt": b"4"}
    site.listing("/", "a b.bin", "c++~1.deb", "100%.txt", "sub/", "MD5SUMS", "other.bin")
    site.listing("/sub/", "é.bin", "x.tgz", "x.tgz.sha512").file("/other.bin")
    for name, body in files.items():
        site.file("/" + quote(name), body)
    site.file("/MD5SUMS", sums(files | {"MD5SUMS": b"", "absent.bin": b""}, "md5"))
    site.file("/sub/x.tgz", b"5").file("/sub/x.tgz.sha512", hashlib.sha512(b"5").hexdigest())

    run = sitecomb.get(site.url(), "--layout", "type")

    assert run.code == 0
    assert " 5 checked against a checksum file" in run.err
    assert len(site.requested) == len(set(site.requested)) == 10


@pytest.mark.parametrize("late", ["file", "sums"])
def test_a_lasting_mismatch_is_fetched_twice_and_reported_until_it_ends(site, sitecomb, late):
    publish(site, BAD, GOOD, late=late)

    first = sitecomb.get(site.url())

    assert (first.code, statuses(site, "/a.bin")) == (3, [200, 200])
    assert f"failed: {site.url('/a.bin')} (its SHA256 is not the one in SHA256SUMS)" in first.err
    assert sitecomb.manifest()[site.url("/a.bin")]["mismatch"] is True
    assert sitecomb("verify", "downloads").code == 1
    assert sitecomb.get(site.url()).code == 3

    publish(site, GOOD, GOOD, late=late)
    assert sitecomb.get(site.url()).code == 0
    assert sitecomb.content(site.url("/a.bin")) == GOOD
    assert sitecomb("verify", "downloads").code == 0


@ON_BOTH_STATES
def test_one_bad_download_is_put_right_by_the_second(site, sitecomb):
    publish(site, GOOD, GOOD, "md5")
    in_turn(site, "/a.bin", BAD, GOOD)

    run = sitecomb.get(site.url())

    assert (run.code, statuses(site, "/a.bin")) == (0, [200, 200])
    assert sitecomb.content(site.url("/a.bin")) == GOOD
    assert "mismatch" not in sitecomb.manifest()[site.url("/a.bin")]


def test_the_checksum_file_may_be_the_stale_one(site, sitecomb):
    publish(site, GOOD, GOOD)
    in_turn(site, "/SHA256SUMS", sums({"a.bin": GOOD}), sums({"a.bin": NEWER}))
    sitecomb.get(site.url())
    site.file("/a.bin", NEWER).log.clear()

    run = sitecomb.get(site.url())

    assert (run.code, statuses(site, "/SHA256SUMS")) == (0, [304, 200])
    assert sitecomb.content(site.url("/a.bin")) == NEWER


@pytest.mark.parametrize(("algorithm", "state_kind"), [("sha256", "sqlite"), ("md5", "postgresql")])
def test_a_bad_download_never_replaces_a_good_copy(site, sitecomb, algorithm):
    publish(site, GOOD, GOOD, algorithm)
    sitecomb.get(site.url())
    publish(site, BAD, NEWER, algorithm)

    for run in (sitecomb.get(site.url()), sitecomb.get(site.url())):
        assert (run.code, "the earlier copy is kept" in run.err) == (3, True)
        assert sitecomb.content(site.url("/a.bin")) == GOOD
    assert sitecomb("verify", "downloads").code == 0

    publish(site, NEWER, NEWER, algorithm, late="sums")
    assert (sitecomb.get(site.url()).code, statuses(site, "/a.bin")) == (0, [200])
    assert sitecomb.content(site.url("/a.bin")) == NEWER
    assert list(sitecomb.downloads.glob(".sitecomb/sitecomb-quarantine/*")) == []


def test_a_checksum_file_that_fails_tonight_still_counts(site, sitecomb):
    publish(site, GOOD, GOOD)
    sitecomb.get(site.url())
    site.file("/a.bin", BAD).status("/SHA256SUMS", 500)

    assert sitecomb.get(site.url(), "--retries", "0").code == 3
    assert sitecomb.content(site.url("/a.bin")) == GOOD


def test_rejecting_the_checksum_file_takes_the_file_as_it_comes(site, sitecomb):
    publish(site, GOOD, GOOD)
    sitecomb.get(site.url())
    publish(site, NEWER, GOOD)

    assert sitecomb.get(site.url(), "--reject", "SUMS").code == 0
    assert sitecomb.content(site.url("/a.bin")) == NEWER


@ON_BOTH_STATES
def test_a_file_that_never_matched_is_unchecked_and_can_be_deleted(site, sitecomb):
    sitecomb.get(site.listing("/", "SHA256SUMS").file("/SHA256SUMS", "").url())
    publish(site, BAD, GOOD)

    assert "0 new, 1 changed, 0 gone, 0 unchanged, 1 not checked" in sitecomb.get(site.url()).err

    del site.listing("/", "SHA256SUMS").routes["/a.bin"]

    assert (sitecomb.get(site.url(), "--delete").code, changes_in(sitecomb)) == (0, {})
    assert list(sitecomb.saved(site.folder)) == ["SHA256SUMS"]


@pytest.mark.parametrize(
    ("options", "state_kind"),
    [(["--type", "iso"], "sqlite"), (["--accept", "iso$"], "postgresql")],
    ids=["type", "accept"],
)
def test_a_checksum_file_that_a_filter_leaves_out_is_read_and_not_saved(site, sitecomb, options):
    site.listing("/", "a.iso", "b.zip", "b.zip.md5", "SHA256SUMS").file("/a.iso", GOOD)
    site.file("/SHA256SUMS", sums({"a.iso": GOOD}))

    run = sitecomb.get(site.url(), *options)

    assert (run.code, " 1 checked against" in run.err) == (0, True)
    assert (list(sitecomb.manifest()), statuses(site, "/b.zip.md5")) == ([site.url("/a.iso")], [])

    site.file("/a.iso", BAD).log.clear()
    assert sitecomb.get(site.url(), *options).code == 3
    assert statuses(site, "/SHA256SUMS")[-2:] == [304, 200]
    assert sitecomb.get(site.status("/SHA256SUMS", 500).url(), *options, "--retries", 0).code == 3
    assert sitecomb.saved(site.folder) == {"a.iso": GOOD}


def test_one_current_match_is_enough(site, sitecomb):
    right, wrong = ({"a.bin": body} for body in (GOOD, BAD))
    folders = {
        "backup": {"SHA256SUMS": sums(right), "SHA256SUMS.old": sums(wrong)},
        "numbered": {"SHA256SUMS": sums(right), "SHA256SUMS.1": sums(wrong)},
        "abandoned": {"SHA256SUMS": sums(right), "MD5SUMS": sums(wrong, "md5")},
        "unnamed": {"SHA256SUMS": "", "SHA256SUMS.bak": sums(wrong)},
        "stale": {"SHA512SUMS": sums(wrong, "sha512"), "SHA256SUMS.old": sums(right)},
        "stale-too": {"SHA256SUMS": sums(wrong), "SHA256SUMS-2019": sums(right)},
    }

    assert mismatched_among(site, sitecomb, folders) == {"stale", "stale-too"}


def test_digests_of_one_length_are_told_apart(site, sitecomb):
    short = hashlib.blake2b(GOOD, digest_size=32).hexdigest()
    folders = {
        "b2": {"B2SUMS": f"{short}  a.bin"},
        "tagged": {"B2SUMS": f"BLAKE2b-256 (a.bin) = {short}"},
        "sha3": {"checksums.txt": sums({"a.bin": GOOD}, "sha3_512")},
        "b3": {"CHECKSUMS": f"{blake3(GOOD).hexdigest()}  a.bin"},
        "unknown": {"checksums.xxh128": f"{'0' * 32}  a.bin"},
        "bad-b2": {"B2SUMS": f"{short[::-1]}  a.bin"},
        "bad-tagged": {"B2SUMS": f"BLAKE2b-256 (a.bin) = {short[::-1]}"},
        "bad-b3": {"a.bin.b3": blake3(BAD).hexdigest()},
    }

    assert mismatched_among(site, sitecomb, folders) == {"bad-b2", "bad-tagged", "bad-b3"}


def mismatched_among(site, sitecomb, folders):
    """Serve a sound a.bin in each folder, beside its checksum files."""
    for folder, files in folders.items():
        site.listing(f"/{folder}/", "a.bin", *files).file(f"/{folder}/a.bin", GOOD)
        for name, text in files.items():
            site.file(f"/{folder}/{name}", text)
    sitecomb.get(site.listing("/", *(f"{folder}/" for folder in folders)).url())
    return {url.split("/")[3] for url, row in sitecomb.manifest().items() if "mismatch" in row}


def test_twins_are_each_checked_by_their_own_line(site, sitecomb):
    files = {"café": b"1", "cafe\u0301": b"2", "a": b"3", "a ": b"4", "A": b"5"}
    site.listing("/", *files, "SHA256SUMS").file("/SHA256SUMS", sums(files | {"A ": b"absent"}))
    for name, body in files.items():
        site.file("/" + quote(name), body)

    run = sitecomb.get(site.url())

    assert (run.code, " 5 checked against" in run.err) == (0, True)


def test_an_unchanged_night_reads_no_file_again(site, sitecomb):
    says_what_it_opens = patched(
        "import sys\nsys.addaudithook(lambda name, a: name == 'open' and print(a[0]))"
    )
    publish(site, GOOD, GOOD, "sha512")

    first, second = (sitecomb.get(site.url(), program=says_what_it_opens) for _ in range(2))

    assert ("a.bin" in first.out, "a.bin" in second.out) == (True, False)
    assert " 1 checked against a checksum file" in second.err


def test_converted_pages_and_edited_files_are_no_mismatch(site, sitecomb):
    page = b'<title>Page</title><a href="/notes.txt">notes</a>'
    site.page("/", "/page.html", "/MD5SUMS").html("/page.html", page).file("/notes.txt", b"notes")
    site.file("/MD5SUMS", sums({"page.html": page, "notes.txt": b"notes"}, "md5"))
    sitecomb.get(site.url(), "--convert-links")
    assert sitecomb.content(site.url("/page.html")) != page
    (sitecomb.downloads / site.folder / "notes.txt").write_text("mine")
    (sitecomb.downloads / site.folder / "MD5SUMS").write_text(sums({"page.html": b""}, "md5"))

    run = sitecomb.get(site.url(), "--convert-links")

    assert (run.code, " 2 checked against" in run.err) == (0, True)
    assert sitecomb.saved(site.folder)["notes.txt"] == b"mine"


def test_a_name_leads_to_nothing_but_saved_files_below_its_folder(site, sitecomb):
    (outside := sitecomb.folder / "outside").write_text("the user's")
    names = [outside, "../../../outside", "../top.bin", "/top.bin", site.url("/top.bin"), "no.bin"]
    site.listing("/", "top.bin", "pub/").file("/top.bin").listing("/pub/", "SHA256SUMS")
    site.file("/pub/SHA256SUMS", sums(dict.fromkeys(names, b"something else")))

    run = sitecomb.get(site.url())

    assert (run.code, "checked against" in run.err) == (0, False)
    assert sorted(site.requested) == ["/", "/pub/", "/pub/SHA256SUMS", "/top.bin"]


def test_a_listed_url_that_does_not_match_is_incomplete_and_no_failure_to_start(site, sitecomb):
    site.file("/a.bin", BAD).file("/a.bin.sha256", hashlib.sha256(GOOD).hexdigest())

    assert sitecomb.get(site.url("/a.bin"), site.url("/a.bin.sha256"), "--depth", "0").code == 3


@pytest.mark.parametrize(
    ("served", "code", "kept"), [(NEWER, 0, NEWER), (BAD, 3, GOOD)], ids=["ok", "bad"]
)
@pytest.mark.parametrize("request_number", [4, 5])
def test_a_kill_changes_nothing_in_the_end(site, sitecomb, request_number, served, code, kept):
    publish(site, GOOD, GOOD, "md5")
    sitecomb.get(site.url())
    publish(site, served, NEWER, "md5")
    arguments = ["get", site.url(), "--rate", "0", "--connections", "1", "--max-time", "1h"]

    kill_at_request(sitecomb, arguments, [site], request_number, linger=0.3, ends=[3])

    assert sitecomb.content(site.url("/a.bin")) in (GOOD, kept)
    assert sitecomb(*arguments).code == code
    assert sitecomb.content(site.url("/a.bin")) == kept


@pytest.mark.parametrize("is_spoiled", [False, True])
def test_a_held_download_outlasts_a_budget_or_is_fetched_again(site, sitecomb, is_spoiled):
    publish(site, GOOD, GOOD)
    sitecomb.get(site.url())
    publish(site, NEWER, NEWER)
    sitecomb.get(site.url(), "--max-pages", "2", "--connections", "1")
    (held,) = sitecomb.downloads.glob(".sitecomb/sitecomb-quarantine/*")
    if is_spoiled:
        held.write_bytes(bytes(len(NEWER)))

    assert sitecomb.get(site.url(), "--max-pages", "9").code == 0
    assert sitecomb.content(site.url("/a.bin")) == NEWER
    assert statuses(site, "/a.bin") == [200] * (1 + is_spoiled)


def test_a_mirror_of_the_released_version_is_checked_with_no_download(site, sitecomb):
    publish(site, GOOD, GOOD, "md5")
    sitecomb.get(site.url(), program=released.program())
    assert sitecomb("verify", "downloads").code == 0

    run = sitecomb.get(site.url())

    assert (run.code, " 1 checked against" in run.err) == (0, True)
    assert statuses(site, "/a.bin").count(200) == 1


def test_a_job_checks_a_file_that_another_output_cannot_read(site, sitecomb):
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\n[grep]\nkeyword = "x"'
    (sitecomb.folder / "job.toml").write_text(job)
    site.listing("/", "a.pdf", "SHA256SUMS")
    for body in (b"%PDF-1.4 broken", b"%PDF-1.4 broken again"):
        site.file("/a.pdf", body, "application/pdf").file("/SHA256SUMS", sums({"a.pdf": body}))

        assert " 1 checked against" in sitecomb("run", "job.toml").err
        assert (sitecomb.folder / "crawl/files" / site.folder / "a.pdf").read_bytes() == body


@pytest.mark.parametrize("state_kind", ["postgresql"])
def test_workers_check_each_others_files_once(site, other_site, sitecomb):
    publish(site, GOOD, GOOD, "md5")
    publish(other_site, BAD, GOOD, "md5")
    has_joined = threading.Event()
    site.gate = other_site.gate = lambda _: not has_joined.wait(60)
    arguments = "get", site.url(), other_site.url(), "--rate", "0", "--summary"
    workers = [sitecomb.start(*arguments, f"{n}.json") for n in range(2)]
    for worker in workers:
        worker.stderr.readline()
    has_joined.set()

    assert [worker.wait(60) for worker in workers] == [3, 3]
    assert json.loads((sitecomb.folder / "0.json").read_text())["checksummed"] == 2
    assert (statuses(site, "/a.bin"), statuses(other_site, "/a.bin")) == ([200], [200, 200])
