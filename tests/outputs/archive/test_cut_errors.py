import pytest

from tests.support import archives
from tests.support.transfers import in_turn


def cut_short(handler):
    handler.begin(404, {"Content-Length": 9})
    handler.wfile.write(b"not f")
    handler.hang_up()


@pytest.mark.parametrize(
    ("cuts", "payload", "truncated"), [(1, b"not found", None), (2, b"not f", "disconnect")]
)
def test_an_error_that_broke_off_is_asked_for_again(site, sitecomb, cuts, payload, truncated):
    site.page("/", "/gone").route("/gone", in_turn(*[cut_short] * cuts, site.fallback))

    run = archives.archive(sitecomb, site.url(), "--retries", 1)

    record = archives.by_path(sitecomb, "response")["/gone"]
    assert (run.code, record.status, record.payload) == (0, 404, payload)
    assert record.fields.get("WARC-Truncated") == truncated
