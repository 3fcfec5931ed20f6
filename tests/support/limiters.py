"""The ways in which servers limit a client. Each is asked, with the time, whether it admits."""

import threading
from collections import deque
from math import inf


class Bucket:
    """A token bucket. With a size of 1 it is nginx's limit_req without a burst."""

    def __init__(self, rate, size):
        self.rate, self.size = rate, size
        self._tokens, self._at = size, -inf

    def __repr__(self):
        return f"bucket of {self.size} at {self.rate:g}/s"

    def admits(self, now):
        self._tokens, self._at = min(self.size, self._tokens + (now - self._at) * self.rate), now
        admitted = self._tokens >= 1
        self._tokens -= admitted
        return admitted


class FixedWindow:
    def __init__(self, size, span):
        self.size, self.span, self.rate = size, span, size / span
        self._window, self._count = None, 0

    def __repr__(self):
        return f"{self.size} in each {self.span:g} s"

    def admits(self, now):
        if now // self.span != self._window:
            self._window, self._count = now // self.span, 0
        self._count += 1
        return self._count <= self.size


class SlidingWindow:
    """With `block`, one request too many shuts the client out for that long."""

    def __init__(self, size, span, block=0):
        self.size, self.span, self.block, self.rate = size, span, block, size / span
        self._admitted, self._blocked_until = deque(maxlen=size), -inf

    def __repr__(self):
        block = f", else blocked for {self.block:g} s" if self.block else ""
        return f"{self.size} in any {self.span:g} s{block}"

    def admits(self, now):
        if now < self._blocked_until:
            return False
        if len(self._admitted) == self.size and now - self._admitted[0] < self.span:
            self._blocked_until = now + self.block
            return False
        self._admitted.append(now)
        return True


def gate(limiter, status=429):
    """A `Site.gate` that enforces the limiter."""
    lock = threading.Lock()

    def refuse(handler):
        with lock:
            admitted = limiter.admits(handler.record.time)
        return not admitted and handler.reply("slow down", status)

    return refuse
