"""A server that resets, stalls, truncates and refuses at random."""

import random
import socket
import struct
from collections import Counter

_STALL = 30


class Chaos:
    """A `Site.gate`. What befalls a path's nth request depends on the seed alone.

    Each path goes wrong at most `most` times, so that enough retries are sure to get it.
    """

    def __init__(self, seed, share, most=3):
        self._seed, self._share, self._most = seed, share, most
        self._asked, self._spoiled = Counter(), Counter()
        self.faults = Counter()

    def __call__(self, handler):
        path = handler.record.path
        self._asked[path] += 1
        chance = random.Random(f"{self._seed} {path} {self._asked[path]}")
        if self._spoiled[path] == self._most or chance.random() > self._share:
            return False
        self._spoiled[path] += 1
        fault = chance.choice([reset, stall, truncate, truncate, refuse])
        self.faults[fault.__name__] += 1
        fault(handler, chance)
        return True


def reset(handler, chance):
    _send_part(handler, chance)
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.close_connection = True
    # The socket is open for as long as any file of it is.
    handler.rfile.close()
    handler.connection.close()


def stall(handler, chance):
    _send_part(handler, chance)
    handler.stall(_STALL)
    handler.hang_up()


def truncate(handler, chance):
    _send_part(handler, chance)
    handler.hang_up()


def refuse(handler, chance):
    status = chance.choice([408, 429, 500, 502, 503, 504])
    handler.reply("not now", status, headers={"Retry-After": chance.choice([None, 0])})


def _send_part(handler, chance):
    """Of the true answer: nothing, or up to somewhere in its head or its body."""
    site, socket_file, pieces = handler.server.site, handler.wfile, []
    handler.wfile = type("Recorder", (), {"write": staticmethod(pieces.append)})
    site.routes.get(handler.record.path, site.fallback)(handler)
    handler.wfile, answer = socket_file, b"".join(pieces)
    socket_file.write(
        answer[: chance.randrange(chance.choice([1, len(pieces[0]), *[len(answer)] * 3]))]
    )
