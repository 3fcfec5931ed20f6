"""Runs the command in a fork of a process that has already imported the package.

Importing is nine tenths of a small crawl's time, and the tests run thousands of those. A fork is
still a process of its own, which enters `main` with its own arguments, environment, folder and
streams. Parsers are forked too, also those of a crawl in pytest's own process. A command that
needs another program, or an interpreter that starts differently, is started afresh, as all are
with `pytest --cold`.
"""

import atexit
import ctypes
import gc
import itertools
import json
import os
import pkgutil
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module

COMMAND = [sys.executable, "-m", "sitecomb"]
MAIN = "\nfrom sitecomb.cli.main import main\nmain()"
# These load a large library, which would slow every fork, or need an extra.
_LEFT_OUT = ("__main__", "parquet", "ray_workers", "fleet", "browser.process", "browser.tab")
_OF_A_CLUSTER = ("postgres", "cluster")
# The package imports these only when it needs them, which is in many tests.
_LIBRARIES = (
    "ahocorasick_rs",
    "brotli",
    "puremagic",
    "rapidfuzz",
    "turbohtml.detect",
    "encodings.ascii",
)
# The starts of the variables that the interpreter or the C library reads as it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_")
_OPTIONS = {"cwd", "env", "preexec_fn", "stdin", "stdout", "stderr", "text"}
_SET_CHILD_SUBREAPER, _CLONE_NEWNET = 36, 0x40000000


class Limits(dict):
    """A `preexec_fn` that a fork can take too. It maps each resource to its soft and hard limit."""

    def __call__(self):
        for kind, limits in self.items():
            resource.setrlimit(int(kind), limits)


class Launcher:
    """Keeps such processes, and uses two in turn so that two runs differ in their hash seeds."""

    def __init__(self):
        self._environment = dict(os.environ)
        self._servers, self._turns, self._lock = {}, itertools.cycle((0, 1)), threading.Lock()

    def popen(self, line, **options):
        """Do what `subprocess.Popen` does, by a fork if that comes to the same."""
        environment = os.environ if options.get("env") is None else options["env"]
        source, patch, arguments = _parts(line)
        limits = options.get("preexec_fn", Limits())
        is_plain = arguments is not None and options.keys() <= _OPTIONS and type(limits) is Limits
        if not (is_plain and self._can_fork(environment)):
            return subprocess.Popen(line, **options)
        with self._lock:
            # A release runs too seldom to be worth a server of each kind.
            is_shared = bool(source) or any(word.startswith("postgresql:") for word in line)
            server = self.server(0 if source else next(self._turns), is_shared, source)
            order = {"patch": patch, "arguments": arguments, "environment": dict(environment)}
            return _Fork(server, order | {"limits": limits}, line, **options)

    def start_parser(self, module, environment, *arguments):
        """Do what `start_module` does, for a crawl that runs in this process."""
        from sitecomb.engine.parse.subprocesses import start_module

        if not self._can_fork(environment):
            return start_module(module, environment, *arguments)
        order = {"parser": module, "environment": dict(environment), "path": sys.path}
        with self._lock:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return _Fork(self.server(), order, [module], **pipes)

    def server(self, turn=0, is_shared=False, source=None):
        """Return the process that forks, which is started at the first call."""
        if (key := (turn, is_shared, source)) not in self._servers:
            environment = self._environment | ({"PYTHONPATH": source} if source else {})
            self._servers[key] = _Server(() if is_shared else _OF_A_CLUSTER, environment)
        return self._servers[key]

    def close(self):
        for server in self._servers.values():
            server.close()

    def _can_fork(self, environment):
        ours, theirs = (
            {name: value for name, value in each.items() if name.startswith(_READ_AT_START)}
            for each in (self._environment, environment)
        )
        return ours == theirs


def _parts(line):
    """Return the source folder of a release, the code that runs first, and the arguments.

    The last is None if the line must be started afresh.
    """
    match line:
        case [sys.executable, "-m", "sitecomb", *arguments]:
            return None, "", arguments
        case [sys.executable, "-c", code, *arguments] if code.endswith(MAIN):
            # To hide a module, the code must run before any import.
            return None, code.removesuffix(MAIN), None if "sys.modules" in code else arguments
        case [_, path, sys.executable, "-m", "sitecomb", *arguments] if "PYTHONPATH=" in path:
            return path.removeprefix("PYTHONPATH="), "", arguments
    return None, "", None


class _Server:
    def __init__(self, left_out, environment):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, *_LEFT_OUT, *left_out]
            self._process = subprocess.Popen(command, stdin=theirs, env=environment)

    def fork(self, order, streams):
        """Return the new process's id. Its parent exits at once, which makes it our own child."""
        prctl = ctypes.CDLL(None).prctl
        prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            return _order(self._line, order | {"is_handed_over": True}, streams)
        finally:
            prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)

    def close(self):
        self._line.shutdown(socket.SHUT_RDWR)
        self._line.close()
        self._process.wait()


class _Fork(subprocess.Popen):
    def __init__(self, server, order, line, **options):
        self._server = server
        self._order = order | {"folder": os.path.abspath(options.get("cwd", "."))}
        super().__init__(line, **options)

    def _get_handles(self, *streams):
        self._handles = super()._get_handles(*streams)
        return self._handles

    def _execute_child(self, *_):
        stdin, _, _, stdout, _, stderr = self._handles
        streams = [n if each == -1 else each for n, each in enumerate((stdin, stdout, stderr))]
        self.pid = self._server.fork(self._order, streams)
        self._child_created = True
        self._close_pipe_fds(*self._handles)


def _order(line, order, streams):
    """Have the server fork into this thread's network namespace, and return the process's id."""
    told, tell = os.pipe()
    with open(told, "rb") as answer, open("/proc/thread-self/ns/net") as network:
        descriptors = [*streams, tell, network.fileno(), line.fileno()]
        socket.send_fds(line, [json.dumps(order, default=os.fspath).encode()], descriptors)
        os.close(tell)
        return int(answer.read())


class _Parser:
    """Stands for the `Popen` of a command's parser.

    The first is forked by the command, which has no thread yet, and the others by the server.
    """

    line = limits = None
    is_first = True

    def __init__(self, module, *_):
        (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
        self._is_child, _Parser.is_first = self.is_first and threading.active_count() == 1, False
        if not self._is_child:
            order = {"parser": module, "environment": dict(os.environ), "folder": os.getcwd()}
            self._pid = _order(self.line, order | {"limits": self.limits}, [requests, replies, 2])
        elif pid := os.fork():
            self._pid = pid
        else:
            os.close(stdin)
            os.close(stdout)
            _take_streams([requests, replies, os.dup(2)])
            _parse(module)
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


def _parse(module):
    os.setsid()
    try:
        import_module(module).main()
    finally:
        os._exit(1)


def _take_streams(descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    streams = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    errors = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.stdin, sys.stdout, sys.stderr = *streams, errors


def _take_environment(environment):
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment.items() - os.environ.items())
    time.tzset()
    tempfile.tempdir = None


def _preload(left_out):
    import sitecomb

    for module in pkgutil.walk_packages(sitecomb.__path__, "sitecomb."):
        if not any(name in module.name for name in left_out):
            imported = import_module(module.name)
            # The releases have this module in other packages.
            if module.name.endswith(".child"):
                imported.start_module = _Parser
    for name in _LIBRARIES:
        import_module(name)
    # A release has these elsewhere, or not at all.
    with suppress(ImportError):
        _fill_caches()
    gc.freeze()


def _fill_caches():
    from sitecomb.common.patterns import LazyPattern
    from sitecomb.common.urls import registrable_domain
    from sitecomb.refresh.clocks.names import vocabularies

    registrable_domain("example.org")
    # This also shows a pattern that does not compile, whether or not a test uses it.
    for pattern in [each for each in gc.get_objects() if type(each) is LazyPattern]:
        for method in ("search", "match", "fullmatch", "sub", "findall", "finditer", "split"):
            getattr(pattern, method)
    for language in ("", "en"):
        vocabularies(language, True), vocabularies(language, False)


def _serve():
    """Fork for each order, and twice to hand a process over. Return the order in that process."""
    line = socket.socket(fileno=os.dup(0))
    while True:
        message, descriptors, *_ = socket.recv_fds(line, 1 << 20, 6)
        if not message:
            os._exit(0)
        order, (*streams, tell, network, orders) = json.loads(message), descriptors
        if not (child := os.fork()):
            if "is_handed_over" in order and (pid := os.fork()):
                os.write(tell, b"%d" % pid)
                os._exit(0)
            _join(network)
            for each in (line.detach(), tell, network):
                os.close(each)
            _Parser.line = socket.socket(fileno=orders)
            _Parser.line.set_inheritable(False)
            _Parser.limits = Limits(order.get("limits", {}))
            _Parser.limits()
            _take_streams(streams)
            _take_environment(order["environment"])
            os.chdir(order["folder"])
            return order
        if "is_handed_over" in order:
            os.waitpid(child, 0)
        else:
            os.write(tell, b"%d" % child)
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


def _run(patch, arguments):
    sys.argv[1:] = arguments
    sys.path.insert(0, os.getcwd())
    # A patch is for the main process alone, so no parser may be a fork of that.
    _Parser.is_first = not patch
    try:
        exec(patch + MAIN, {"__name__": "__main__"})
    except SystemExit as ending:
        _exit(ending.code or 0)


if __name__ == "__main__":
    _preload(sys.argv[1:])
    if "parser" in (given := _serve()):
        sys.path[:] = given.get("path", sys.path)
        _parse(given["parser"])
    _run(given["patch"], given["arguments"])
