"""Runs the command in a fork of a process that has already imported the package.

Importing is four fifths of a small crawl's time, and the tests run thousands of those. A fork is
still a process of its own, which enters `main` with its own arguments, folder and streams. Tests
that interrupt the command or change its environment or its network start it afresh, as all do
with `--cold`.
"""

import gc
import itertools
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# These load a large library, which would slow every fork, or need an extra.
_LEFT_OUT = ("__main__", "postgres", "cluster", "parquet", "browser.process", "browser.tab")
_SET_BY_PYTEST = ("PYTEST_CURRENT_TEST", "CI")


class Launcher:
    """Keeps two such processes and uses them in turn, so that two runs differ in hash seed."""

    def __init__(self):
        self._environment, self._network = _environment(), _network()
        self._servers = []
        self._turns = itertools.cycle((0, 1))

    @property
    def is_usable(self):
        is_main = threading.current_thread() is threading.main_thread()
        is_alike = (_environment(), _network()) == (self._environment, self._network)
        return sys.platform == "linux" and is_main and is_alike

    def run(self, arguments, cwd, timeout, input=None):
        """Do what `subprocess.run` does with `capture_output`."""
        self._servers = self._servers or [_Server(self._environment) for _ in range(2)]
        return self._servers[next(self._turns)].run(arguments, cwd, timeout, input)

    def close(self):
        for server in self._servers:
            server.close()


class _Server:
    def __init__(self, environment):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__]
            self._process = subprocess.Popen(command, stdin=theirs, env=environment)

    def run(self, arguments, cwd, timeout, input):
        feed, stdin = (None, os.open(os.devnull, os.O_RDONLY)) if input is None else os.pipe()[::-1]
        (out, stdout), (err, stderr) = os.pipe(), os.pipe()
        order = json.dumps([arguments, str(cwd)]).encode()
        socket.send_fds(self._line, [order], [stdin, stdout, stderr])
        for each in (stdin, stdout, stderr):
            os.close(each)
        self._line.settimeout(None)
        pid = int(self._line.recv(16))
        with ThreadPoolExecutor(3) as pool:
            written = [pool.submit(_read, each) for each in (out, err)]
            if feed:
                pool.submit(_write, feed, input)
            self._line.settimeout(timeout)
            try:
                code = int(self._line.recv(16))
            except BaseException:
                os.kill(pid, signal.SIGKILL)
                self._line.settimeout(None)
                self._line.recv(16)
                raise
        return subprocess.CompletedProcess(arguments, code, *(each.result() for each in written))

    def close(self):
        self._line.close()
        self._process.wait()


def _environment():
    return {name: value for name, value in os.environ.items() if name not in _SET_BY_PYTEST}


def _network():
    """Name this thread's network namespace. A fork must never take a command out of one."""
    return os.readlink("/proc/thread-self/ns/net") if sys.platform == "linux" else None


def _read(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def _write(descriptor, data):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


class _ForkedParser:
    """Stands for the `Popen` of the first parser, which starts before the command has a thread."""

    def __init__(self, *_):
        from sitecomb.engine.parse import child, process, subprocesses

        child.start_module = subprocesses.start_module
        (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if not self._pid:
            os.setsid()
            _take_streams([requests, replies, os.dup(2)])
            os.close(stdin)
            os.close(stdout)
            try:
                process.main()
            finally:
                os._exit(1)
        os.close(requests)
        os.close(replies)
        self.stdin, self.stdout = open(stdin, "wb"), open(stdout, "rb")  # noqa: SIM115

    def kill(self):
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)

    def wait(self):
        if pid := self._pid:
            self._pid = 0
            os.waitpid(pid, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.stdin.close()


def _take_streams(descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    streams = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    errors = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.stdin, sys.stdout, sys.stderr = *streams, errors


def _preload():
    import sitecomb

    for module in pkgutil.walk_packages(sitecomb.__path__, "sitecomb."):
        if not any(name in module.name for name in _LEFT_OUT):
            import_module(module.name)
    gc.freeze()


def _serve():
    """Fork for each order, and return in the fork."""
    line = socket.socket(fileno=os.dup(0))
    while True:
        order, streams, *_ = socket.recv_fds(line, 1 << 20, 3)
        if not order:
            os._exit(0)
        if not (pid := os.fork()):
            line.close()
            _take_streams(streams)
            return json.loads(order)
        for each in streams:
            os.close(each)
        line.send(b"%d" % pid)
        line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    from sitecomb.cli.main import main
    from sitecomb.engine.parse import child

    _preload()
    sys.argv[1:], folder = _serve()
    os.chdir(folder)
    sys.path.insert(0, str(Path.cwd()))
    child.start_module = _ForkedParser
    main()
