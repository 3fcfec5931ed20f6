"""Runs the command in a fork of a process that has already imported the package.

Importing is four fifths of a small crawl's time, and the tests run thousands of those. A fork is
still a process of its own, which enters `main` with its own arguments, folder and streams. A
command that needs another program or environment is started afresh, as all are with
`pytest --cold`.
"""

import atexit
import ctypes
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
from contextlib import suppress
from importlib import import_module

COMMAND = [sys.executable, "-m", "sitecomb"]
# These load a large library, which would slow every fork, or need an extra.
_LEFT_OUT = ("__main__", "parquet", "ray_workers", "browser.process", "browser.tab")
_OF_A_CLUSTER = ("postgres", "cluster")
_SET_BY_PYTEST = ("PYTEST_CURRENT_TEST", "CI")
_OPTIONS = {"cwd", "stdin", "stdout", "stderr", "text"}
_SET_CHILD_SUBREAPER, _CLONE_NEWNET = 36, 0x40000000


class Launcher:
    """Keeps such processes, and uses two in turn so that two runs differ in their hash seeds."""

    def __init__(self):
        self._environment = _environment()
        self._servers, self._turns, self._lock = {}, itertools.cycle((0, 1)), threading.Lock()

    def popen(self, line, **options):
        """Do what `subprocess.Popen` does, by a fork if that comes to the same."""
        is_plain = line[: len(COMMAND)] == COMMAND and options.keys() <= _OPTIONS
        if not (is_plain and sys.platform == "linux" and _environment() == self._environment):
            return subprocess.Popen(line, **options)
        with self._lock:
            is_shared = any(word.startswith("postgresql:") for word in line)
            if (key := (next(self._turns), is_shared)) not in self._servers:
                self._servers[key] = _Server(() if is_shared else _OF_A_CLUSTER)
            return _Fork(self._servers[key], line, **options)

    def close(self):
        for server in self._servers.values():
            server.close()


class _Server:
    def __init__(self, left_out):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, *_LEFT_OUT, *left_out]
            self._process = subprocess.Popen(command, stdin=theirs)

    def fork(self, arguments, folder, streams):
        """Return the new process's id. Its parent exits at once, which makes it our own child."""
        prctl = ctypes.CDLL(None).prctl
        prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            return _order(self._line, arguments, folder, streams)
        finally:
            prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)

    def close(self):
        self._line.shutdown(socket.SHUT_RDWR)
        self._line.close()
        self._process.wait()


class _Fork(subprocess.Popen):
    def __init__(self, server, line, **options):
        self._server, self._folder = server, str(options["cwd"])
        super().__init__(line, **options)

    def _get_handles(self, *streams):
        self._handles = super()._get_handles(*streams)
        return self._handles

    def _execute_child(self, line, *_):
        stdin, _, _, stdout, _, stderr = self._handles
        streams = [n if each == -1 else each for n, each in enumerate((stdin, stdout, stderr))]
        self.pid = self._server.fork(line[len(COMMAND) :], self._folder, streams)
        self._child_created = True
        self._close_pipe_fds(*self._handles)


def _environment():
    return {name: value for name, value in os.environ.items() if name not in _SET_BY_PYTEST}


def _order(line, arguments, folder, streams):
    """Have the server fork into this thread's network namespace, and return the process's id.

    With no `arguments` it is a parser, and stays the server's child.
    """
    told, tell = os.pipe()
    with open(told, "rb") as answer, open("/proc/thread-self/ns/net") as network:
        order = json.dumps([arguments, folder]).encode()
        socket.send_fds(line, [order], [*streams, tell, network.fileno(), line.fileno()])
        os.close(tell)
        return int(answer.read())


class _Parser:
    """Stands for the `Popen` of a parser.

    The first is forked by the command, which has no thread yet, and the others by the server.
    """

    line = None
    is_first = True

    def __init__(self, *_):
        (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
        self._is_child, _Parser.is_first = self.is_first and threading.active_count() == 1, False
        if not self._is_child:
            self._pid = _order(self.line, None, os.getcwd(), [requests, replies, 2])
        elif pid := os.fork():
            self._pid = pid
        else:
            os.close(stdin)
            os.close(stdout)
            _take_streams([requests, replies, os.dup(2)])
            _parse()
        os.close(requests)
        os.close(replies)
        self.stdin, self.stdout = open(stdin, "wb"), open(stdout, "rb")  # noqa: SIM115

    def kill(self):
        with suppress(ProcessLookupError):
            if self._pid:
                os.kill(self._pid, signal.SIGKILL)

    def wait(self):
        pid, self._pid = self._pid, 0
        if pid and self._is_child:
            os.waitpid(pid, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.stdin.close()


def _parse():
    from sitecomb.engine.parse import process

    os.setsid()
    try:
        process.main()
    finally:
        os._exit(1)


def _take_streams(descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    streams = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    errors = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.stdin, sys.stdout, sys.stderr = *streams, errors


def _preload(left_out):
    import sitecomb
    from sitecomb.common.urls import registrable_domain
    from sitecomb.refresh.clocks.names import vocabularies

    for module in pkgutil.walk_packages(sitecomb.__path__, "sitecomb."):
        if not any(name in module.name for name in left_out):
            import_module(module.name)
    registrable_domain("example.org")
    for language in ("", "en"):
        vocabularies(language, True), vocabularies(language, False)
    gc.freeze()


def _serve():
    """Fork for each order, and twice for a command. Return its arguments in the new process."""
    line = socket.socket(fileno=os.dup(0))
    while True:
        order, descriptors, *_ = socket.recv_fds(line, 1 << 20, 6)
        if not order:
            os._exit(0)
        (arguments, folder), (*streams, tell, network, orders) = json.loads(order), descriptors
        if not (child := os.fork()):
            if arguments is not None and (pid := os.fork()):
                os.write(tell, b"%d" % pid)
                os._exit(0)
            _join(network)
            for each in (line.detach(), tell, network):
                os.close(each)
            _Parser.line = socket.socket(fileno=orders)
            _Parser.line.set_inheritable(False)
            _take_streams(streams)
            os.chdir(folder)
            return arguments
        if arguments is None:
            os.write(tell, b"%d" % child)
        else:
            os.waitpid(child, 0)
        for each in descriptors:
            os.close(each)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _join(network):
    """Enter that network namespace, or die: a real application must never be crawled outside it."""
    is_in = os.fstat(network).st_ino == os.stat("/proc/self/ns/net").st_ino
    if not is_in and ctypes.CDLL(None).setns(network, _CLONE_NEWNET):
        os._exit(125)


def _exit(code):
    """End as the interpreter does, but for taking its modules apart, which would copy them all."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    from sitecomb.cli.main import main
    from sitecomb.engine.parse import child

    _preload(sys.argv[1:])
    if (arguments := _serve()) is None:
        _parse()
    sys.argv[1:] = arguments
    sys.path.insert(0, os.getcwd())
    child.start_module = _Parser
    try:
        main()
    except SystemExit as ending:
        _exit(ending.code)
