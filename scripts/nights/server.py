"""Serves the site with a night's faults, and remembers what each body that it sent stands for."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from scripts.nights.content import File, Page
from scripts.nights.faults import LOST_LOGINS, Fault, Reply, Trouble, not_found
from scripts.nights.site import Site
from scripts.nights.template import Noise
from tests.support import site as sockets

COOKIE = ("session", "5f1c0b7e9a2d4c68b3e7")


def digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


@dataclass(frozen=True)
class Answer:
    """One answer of the server. It holds either the site's content or a fault, or is a true 404."""

    night: int
    path: str
    status: int
    sha256: str
    size: int
    content: Page | File | None
    fault: Fault | None
    is_member: bool  # if not, the page's header asks its reader to sign in

    @property
    def edition(self) -> object:
        """A value that is equal for answers that differ only in their template and noise."""
        if not self.fault:
            return self.content
        return self.fault.kind, self.fault.wording if "error" in self.fault.kind else 0


class Server:
    def __init__(self, site: Site, chance: Random) -> None:
        self._site, self._chance = site, chance
        self._lock = threading.Lock()
        self._socket = sockets.Site()
        self._socket.gate = self._handle
        self.origin, self.folder = self._socket.origin, self._socket.folder
        self.close = self._socket.close
        self.sent: dict[tuple[str, str], Answer] = {}  # by path and digest
        self.begin(0, Trouble(), lambda _: None)

    def begin(self, night: int, trouble: Trouble, kill_in: Callable[[float], None]) -> None:
        with self._lock:
            self._night, self._trouble, self._kill_in = night, trouble, kill_in
            self.answers: list[Answer] = []
            self.was_faulty = False
            self._socket.log.clear()

    def _handle(self, handler: sockets.Handler) -> bool:
        if handler.path == "/robots.txt":
            return handler.reply("User-agent: *\nAllow: /\n", type="text/plain")
        with self._lock:
            if self._trouble.kill and self._trouble.kill[0] == len(self.answers):
                self._kill_in(self._trouble.kill[1])
            reply, has_validator = self._answer(handler.path, handler.headers["Cookie"] or "")
        if not reply.status:
            handler.hang_up()
        elif has_validator:
            handler.reply_like_a_file_server(reply.body, reply.type)
        else:
            handler.reply(reply.body, reply.status, reply.type)
        return True

    def _answer(self, path: str, cookies: str) -> tuple[Reply, bool]:
        noise = Noise(
            self._chance.randbytes(16).hex(), self._chance.randbytes(6).hex(), time.time()
        )
        faults = [fault for fault in self._trouble.faults if fault.is_active(len(self.answers))]
        if "=".join(COOKIE) not in cookies:
            faults.append(Fault("members' 404"))
        is_member = not any(fault.kind in LOST_LOGINS for fault in faults)
        wrong = ((fault, fault.reply(path, self._site, noise)) for fault in faults)
        fault, reply = next((pair for pair in wrong if pair[1]), (None, None))
        content = None if fault else self._site.contents.get(path)
        if isinstance(content, File):
            reply = Reply(200, content.body, content.type)
        elif content:
            reply = Reply(200, content.render(self._site.template, noise, is_member))
        reply = reply or not_found(self._site, noise, is_member)

        self.was_faulty |= bool(fault) or not is_member
        sha256 = digest(reply.body)
        answer = Answer(
            self._night, path, reply.status, sha256, len(reply.body), content, fault, is_member
        )
        self.answers.append(answer)
        if reply.status == 200:
            self.sent[path, sha256] = answer
        return reply, bool(content) and (isinstance(content, File) or content.noise == "cached")
