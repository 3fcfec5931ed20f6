import pytest

from tests.support.archives import (
    archive,
    assert_index_is_true,
    assert_readers_accept,
    by_path,
    files,
    records,
)


@pytest.fixture
def url(site, sitecomb):
    """Of a site that has been archived once."""
    site.page("/", "/untagged", "/changing").html("/changing", "<p>Before")
    site.route("/untagged", lambda handler: handler.reply("<p>Same")).robots("")
    assert archive(sitecomb, site.url()).code == 0
    site.log.clear()
    return site.url()


def test_a_refresh_writes_revisits_for_what_has_not_changed(site, sitecomb, url):
    first = by_path(sitecomb, "response")
    site.html("/changing", "<p>After")

    assert archive(sitecomb, url).code == 0

    revisits = by_path(sitecomb, "revisit")
    assert {path: r.fields["WARC-Profile"].rpartition("/")[2] for path, r in revisits.items()} == {
        "/": "server-not-modified",
        "/untagged": "identical-payload-digest",
        "/robots.txt": "identical-payload-digest",
    }
    for path, revisit in revisits.items():
        original = first[path].fields
        assert revisit.payload == b""
        assert revisit.fields["WARC-Refers-To"] == original["WARC-Record-ID"]
        assert revisit.fields["WARC-Refers-To-Date"] == original["WARC-Date"]
        assert revisit.fields["WARC-Payload-Digest"] == original["WARC-Payload-Digest"]
    assert [r.payload for r in records(sitecomb, "response")[4:]] == [b"<p>After"]
    assert [r.payload for r in records(sitecomb, "conversion")[3:]] == [b"After\n"]
    assert_readers_accept(sitecomb)
    assert_index_is_true(sitecomb)


def test_a_later_revisit_still_refers_to_the_record_that_has_the_body(sitecomb, url):
    for _ in range(2):
        archive(sitecomb, url)

    revisits = records(sitecomb, "revisit")
    assert len(revisits) == 8
    assert {r.fields["WARC-Refers-To"] for r in revisits} == {
        r.fields["WARC-Record-ID"] for r in records(sitecomb, "response")
    }


@pytest.mark.parametrize("pattern", ["*.warc.gz", "*.wet.gz"])
def test_what_was_in_a_removed_file_is_captured_again(sitecomb, url, pattern):
    files(sitecomb, pattern)[0].unlink()

    assert archive(sitecomb, url).code == 0

    assert by_path(sitecomb, "response").keys() == {"/", "/untagged", "/changing", "/robots.txt"}
    assert by_path(sitecomb, "conversion").keys() == {"/", "/untagged", "/changing"}
    assert_index_is_true(sitecomb)


def test_a_format_added_later_gets_every_page(site, sitecomb):
    archive(sitecomb, site.page("/").robots("").url(), "--format", "warc")

    archive(sitecomb, site.url())

    [text], response = records(sitecomb, "conversion"), by_path(sitecomb, "response")["/"]
    assert text.fields["WARC-Refers-To"] == response.fields["WARC-Record-ID"]


def test_files_that_the_user_made_or_edited_stay(site, sitecomb):
    folder = sitecomb.folder / "archive"
    folder.mkdir()
    (folder / "failed.log").write_text("mine")
    archive(sitecomb, site.page("/", "/gone").url())
    (folder / "index.cdxj").write_text("edited")

    for _ in range(2):
        assert archive(sitecomb, site.url()).code == 0

    written = {path.name: path.read_text() for path in files(sitecomb, "[fi]*")}
    assert written.pop("index~1.cdxj").count("\n") == 9
    assert written == {
        "failed.log": "mine",
        "index.cdxj": "edited",
        "failed~1.log": f"{site.url('/gone')}\tHTTP 404\n",
    }
