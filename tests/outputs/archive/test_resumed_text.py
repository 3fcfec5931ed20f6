from tests.support import archives
from tests.support.transfers import cut, in_turn, whole


def test_a_page_that_was_resumed_has_its_text_archived(site, sitecomb):
    page, fields = b"<p>" + b"word " * 1_000 + b"end", {"Content-Type": "text/html"}
    site.route("/", in_turn(cut(page, 3_000, fields), whole(page, fields)))

    run = archives.archive(sitecomb, site.url(), "--format", "wet")

    assert (run.code, site.log[-1].status) == (0, 206)
    (record,) = archives.records(sitecomb, "conversion")
    assert record.payload.split() == [b"word"] * 1_000 + [b"end"]
