import atexit
import gc
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import trustme
from hypothesis import HealthCheck, settings

from sitecomb.engine.parse import child
from sitecomb.net import paces
from tests.support import needs, nginx, postgres
from tests.support.command import Command
from tests.support.preloaded import Launcher
from tests.support.site import Site
from tests.support.traffic import tls

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# No test may use this machine's proxy or its owner's passwords.
for _name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[_name]
os.environ["NETRC"] = os.devnull
# Nor may it leave a search index in the owner's cache.
_CACHE = tempfile.TemporaryDirectory(prefix="sitecomb-cache-")
atexit.register(_CACHE.cleanup)
os.environ["XDG_CACHE_HOME"] = _CACHE.name
# Or each command that a test starts would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Or Playwright's driver would be compiled anew for each browser.
os.environ["NODE_COMPILE_CACHE"] = str(Path(__file__).parents[1] / ".node_cache")
# A shell starts a background job with Ctrl-C ignored, which our children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So does `nohup` with a hang-up. A handler of our own is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

LONGEST_TEST = 300
ON_BOTH_STATES = (
    "test_depth",
    "test_sessions",
    "test_file_names",
    "test_scope",
    "test_redirects",
    "test_mirrors",
    "test_revisits",
    "test_kill_at_the_end",
    "test_many_nights",
)


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start a new interpreter for each command")


@pytest.fixture(scope="session", autouse=True)
def launcher(pytestconfig):
    """The `Launcher` that forks commands and parsers, or None if each starts afresh."""
    if pytestconfig.getoption("cold") or sys.platform != "linux":
        yield None
        return
    with closing(Launcher()) as launcher:
        Command.popen, child.start_module = launcher.popen, launcher.start_parser
        yield launcher


@pytest.fixture(autouse=True)
def _bounded():
    """A test that hangs fails instead, with a traceback of where it was."""

    def give_up(*_):
        pytest.fail(f"still running after {LONGEST_TEST} s")

    signal.signal(signal.SIGALRM, give_up)
    # It rings again, as the teardown may hang too.
    signal.setitimer(signal.ITIMER_REAL, LONGEST_TEST, 30)
    with pytest.MonkeyPatch.context() as patch:
        # With this set, pytest diffs all of a failed comparison, which for megabytes never ends.
        patch.delenv("CI", raising=False)
        yield
    signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.fixture(autouse=True)
def _own_paces(monkeypatch):
    """Every test's server has the same host name, and none inherits another's pace."""
    monkeypatch.setattr(paces, "PROCESS", paces.Paces())


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_site(stack):
    return lambda *arguments, **details: stack.enter_context(closing(Site(*arguments, **details)))


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def other_site(new_site):
    return new_site("127.0.0.2")


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def new_tls_site(new_site, authority):
    return lambda host="127.0.0.1": new_site(host, tls=tls(authority.issue_cert(host)))


@pytest.fixture
def new_nginx(stack):
    program = needs.program("nginx")
    return lambda root, **config: stack.enter_context(nginx.serve(program, root, **config))


@pytest.fixture
def new_http2(new_nginx, authority, tmp_path):
    pem = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    keys = f"ssl_certificate {pem}; ssl_certificate_key {pem}; autoindex on;"
    return lambda root, server="": new_nginx(root, listen="ssl http2", server=keys + server)


@pytest.fixture
def state_kind():
    return "sqlite"


@pytest.fixture
def sitecomb(request, stack, tmp_path, state_kind):
    folder = tmp_path / "work"
    folder.mkdir()
    state = request.getfixturevalue("database") if state_kind == "postgresql" else None
    return stack.enter_context(closing(Command(folder, state)))


@pytest.fixture(scope="session")
def postgres_server():
    with closing(postgres.Server()) as server:
        yield server


@pytest.fixture
def database(postgres_server):
    """The URL of a crawl of its own."""
    return postgres_server.new_crawl()


def pytest_collection_finish():
    """A full collection of all that has been imported would stop the test servers' threads."""
    gc.freeze()


def pytest_generate_tests(metafunc):
    """The frontier's logic has one suite, which runs on each kind of state."""
    if metafunc.definition.path.stem in ON_BOTH_STATES and "sitecomb" in metafunc.fixturenames:
        metafunc.parametrize("state_kind", ["sqlite", "postgresql"])
