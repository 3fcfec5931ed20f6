import re
from contextlib import closing
from math import inf

import pytest

from sitecomb.config.job import Job
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.guard import AddressGuard
from sitecomb.net.request import Request
from tests.support.site import Handler


class Answer:
    def __init__(self):
        self.body, self.has_ended = b"", False

    def on_send(self, now):
        return True

    def on_head(self, head, now):
        self.head = head
        return True

    def on_data(self, data):
        self.body += data
        return True

    def on_end(self, problem, now):
        assert problem is None
        self.has_ended = True


@pytest.fixture
def fetch(site, stack, monkeypatch):
    for method in ("POST", "PUT", "DELETE"):
        monkeypatch.setattr(Handler, f"do_{method}", Handler.do_GET, raising=False)
    site.fallback = lambda h: h.reply(h.rfile.read(int(h.headers["Content-Length"] or 0)))
    job = Job(seeds=site.url(), header="X-Mine: 1")
    guard = AddressGuard(job.seeds, allow_private=False)
    fetcher = stack.enter_context(closing(Fetcher(job, guard, transcribes=True)))

    def run(*headers, **details):
        fetcher.start(Request(site.url(), list(headers), **details), answer := Answer())
        while not answer.has_ended:
            fetcher.poll(inf)
        return answer

    return run


def test_a_method_and_body_do_not_outlast_their_request(site, fetch):
    long = b"\0x" * 1_000_000
    bodies = [
        fetch(method="POST", body=long).body,
        fetch(method="POST").body,
        fetch(method="DELETE", body=b"it").body,
        fetch(method="DELETE").body,
        fetch(headers_only=True).body,
        fetch(method="PUT", body=b"this").body,
        fetch().body,
    ]

    assert bodies == [long, b"", b"it", b"", b"", b"this", b""]
    assert " ".join(r.method for r in site.log) == "POST POST DELETE DELETE HEAD PUT GET"
    assert not any("Content-Type" in r.headers or "Expect" in r.headers for r in site.log)


def test_the_transcript_is_what_was_sent_less_its_secrets(site, fetch):
    own = (b"Accept: text/csv", b"Content-Type: text/plain", b"Authorization: hush")

    head, body = fetch(*own, method="POST", body=b"q=1").head.wire.request.split(b"\r\n\r\n")

    sent = [f"{name}: {value}" for name, value in site.log[0].headers.items()]
    expected = [
        "POST / HTTP/1.1",
        *(re.sub("hush|(?<=X-Mine: )1", "[redacted]", line) for line in sent),
    ]
    assert (head.decode().split("\r\n"), body) == (expected, b"q=1")


def test_the_users_header_overrules_a_requests_own(site, fetch):
    fetch(b"x-mine: 2")

    assert site.log[0].headers.get_all("X-Mine") == ["1"]


def test_trailers_after_an_empty_body_are_not_headers(site, fetch):
    answer = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nETag: x\r\n\r\n"
    site.route("/", lambda handler: handler.wfile.write(answer))

    assert fetch().head[:2] == (200, {"transfer-encoding": "chunked"})
