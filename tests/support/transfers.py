"""Servers that break off or hold back, and checks on what `get` has left behind."""

import hashlib
import random
import sqlite3
from contextlib import closing

from tests.support.site import etag

BINARY = "application/octet-stream"


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def cut(body, at, headers=None, *, stall=False):
    """An answer that promises the whole body, and hangs up or stalls part-way."""

    def answer(handler):
        fields = {"Content-Type": BINARY, "Content-Length": len(body), "ETag": etag(body)}
        handler.begin(200, fields | (headers or {}))
        handler.wfile.write(body[:at])
        if stall:
            handler.stall()
        handler.hang_up()

    return answer


def whole(body, headers=None):
    return lambda handler: handler.reply_like_a_file_server(body, BINARY, headers)


def in_turn(*answers):
    """Each answer once, then the last for ever."""
    waiting = list(answers)
    return lambda handler: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(handler)


def staging(sitecomb):
    return sitecomb.downloads / ".sitecomb" / "sitecomb-staging"


def bytes_held(sitecomb):
    """Of cut downloads."""
    return sum(part.stat().st_size for part in staging(sitecomb).glob("*.part"))


def state(sitecomb):
    return closing(sqlite3.connect(sitecomb.downloads / ".sitecomb" / "state.db"))


def get_in_order(sitecomb, site, paths, *options, **details):
    """One request at a time, so that the answers come in the order given."""
    return sitecomb.get(*map(site.url, paths), "--connections", 1, *options, **details)


def assert_manifest_is_true(sitecomb):
    """It names each file once, with its size and hash, and nothing else."""
    rows = sitecomb.manifest().values()
    assert len({row["path"].lower() for row in rows}) == len(rows)
    assert {row["path"]: (row["size"], row["sha256"]) for row in rows} == {
        path: (len(body), hashlib.sha256(body).hexdigest())
        for path, body in sitecomb.saved().items()
    }
