"""`grep` and `text` on archives and mail, through the command."""

import gzip
import json

import sitecomb as api
from tests.support import documents as make
from tests.support import released
from tests.support.documents import mailed, pdf, tarred, zipped

BUNDLE = zipped({"minutes/may.pdf": pdf("Agenda", "The tide turns")})


def mailbox(*messages):
    return b"".join(b"From ann Thu Jan  1 00:00:00 2026\n" + each + b"\n" for each in messages)


def grep(sitecomb, *arguments, **details):
    return sitecomb("grep", "--rate", 0, "tide", *arguments, **details)


def test_a_pdf_in_a_zip_in_a_mail_is_found_with_its_path_and_page(site, sitecomb):
    site.page("/", "a.eml").file("/a.eml", mailed("Hi", {"b.zip": BUNDLE}), "message/rfc822")
    place = "a.eml!/b.zip!/minutes/may.pdf, page 2"

    run = grep(sitecomb, site.url())
    (match,) = grep(sitecomb, site.url(), "--format", "jsonl").rows[0]["matches"]

    assert (run.code, run.lines) == (0, [f"{site.url('/a.eml')} ({place}): The tide turns"])
    assert (match["page"], match["place"]) == (2, place)


def test_all_terms_must_be_in_one_member_or_one_message(sitecomb):
    apart = {"a.txt": b"tide", "b.txt": b"moon"}
    files = {
        "apart.zip": zipped(apart),
        "apart.tgz": gzip.compress(tarred({"in.zip": zipped(apart)})),
        "apart.mbox": mailbox(mailed("tide", {}), mailed("moon", {})),
        "one.zip": zipped({**apart, "c.pdf.gz": gzip.compress(pdf("tide", "moon")), "d": "tide"}),
        "one.mbox": mailbox(mailed("tide", {}), mailed("tide", {"in.zip": zipped({"b": "moon"})})),
    }
    for name, body in files.items():
        (sitecomb.folder / name).write_bytes(body)

    run = sitecomb("grep", "--all", "-e", "tide", "-e", "moon", "--format", "jsonl", *files)

    assert {row["url"]: [m["place"] for m in row["matches"]] for row in run.rows} == {
        "one.zip": ["one.zip!/c.pdf.gz, page 1", "one.zip!/c.pdf.gz, page 2"],
        "one.mbox": ["one.mbox!/message 2", "one.mbox!/message 2!/in.zip!/b"],
    }
    assert [row["count"] for row in run.rows] == [2, 2]


def test_a_search_of_nothing_but_a_picture_names_the_option(sitecomb):
    (sitecomb.folder / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))

    assert "--ocr" in grep(sitecomb, "scan.png").err


def test_archives_are_fetched_unless_they_are_left_out(site, sitecomb):
    files = {"a.zip": BUNDLE, "b.tgz": gzip.compress(tarred({"a": b"tide"})), "get": BUNDLE}
    site.page("/", *files)
    for name, body in files.items():
        site.file(f"/{name}", body)
    everything = [site.url(f"/{name}") for name in files]

    run = grep(sitecomb, "-l", site.url())
    records = sitecomb("text", "--rate", 0, site.url(), "--format", "jsonl").rows
    left_out = grep(sitecomb, "-l", site.url(), "--reject-type", "archive")

    assert (run.code, sorted(run.lines)) == (0, everything)
    assert sorted(u for r in records[1:] for u in (r["url"], *r["aliases"])) == everything
    assert (left_out.code, left_out.lines) == (1, [])
    # A loop over pages still passes over what is named as an archive.
    assert {page.url for page in api.crawl(site.url(), rate=0)}.isdisjoint(everything[:2])


def test_what_is_missed_in_an_archive_is_said_on_every_run(site, sitecomb):
    body = zipped({"shut.pdf": make.locked_pdf(), "a.txt": "tide"})
    site.page("/", "a.zip", "junk.zip").file("/a.zip", body).file("/junk.zip", bytes(range(256)))

    for _ in range(2):
        run = grep(sitecomb, site.url(), "--format", "json", "--state", "state")
        report = json.loads(run.out)

        assert (run.code, report["stats"]["total_matches"]) == (3, 1)
        assert [entry["reason"] for entry in report["unsearched"]] == [
            "a.zip!/shut.pdf: locked with a password",
            "damaged (not a valid .zip file)",
        ]


def test_a_members_name_reaches_neither_the_disk_nor_the_terminal(sitecomb, tmp_path):
    names = ["../escaped.txt", str(tmp_path / "absolute.txt"), "a\x1b[2J\nb.txt"]
    (sitecomb.folder / "a.tar").write_bytes(tarred(dict.fromkeys(names, b"tide")))

    run = grep(sitecomb, "./a.tar")

    assert (run.code, len(run.lines), "\x1b" in run.out) == (0, 3, False)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a.tar"]


def test_rows_that_the_released_version_kept_hide_nothing(site, sitecomb):
    files = {
        "a.pdf": make.pdf_with_files("Cover", {"b.txt": b"tide"}),
        "b.gz": gzip.compress(tarred({"a": b"tide"})),
        "c.xlsx": make.xlsx({"S": [[make.Formatted(7, '"tide" 000;0;0;@')]]}),
        "d": mailed("Hi", {"a.txt": b"tide"}),
        "2026-May.txt": mailbox(mailed("Hi", {}), mailed("Hi", {"a.txt": b"tide"})),
    }
    site.page("/", *files)
    for name, body in files.items():
        site.file(f"/{name}", body, "text/plain")
    line = ["-l", site.url(), "--state", "state"]
    assert len(grep(sitecomb, *line, program=released.program()).lines) < len(files)

    upgraded = grep(sitecomb, *line)
    site.log.clear()
    unchanged = grep(sitecomb, *line)

    assert (
        sorted(upgraded.lines)
        == sorted(unchanged.lines)
        == sorted(site.url(f"/{n}") for n in files)
    )
    assert {site.requests_for(f"/{name}")[0].status for name in files} == {304}


def test_pages_and_plain_texts_that_the_released_version_missed_are_searched_again(site, sitecomb):
    text = "Прилив начинается утром, и вода поднимается до самого причала. " * 5
    site.page("/", "a.html", "b.txt")
    site.file("/a.html", f"<p>{text}".encode("cp1251"), "text/html")
    site.file("/b.txt", text.encode("cp1251"), "text/plain")
    line = ["grep", "причала", "-l", site.url(), "--rate", 0, "--state", "state"]
    assert len(sitecomb(*line, program=released.program()).lines) < 2

    assert sorted(sitecomb(*line).lines) == [site.url("/a.html"), site.url("/b.txt")]
