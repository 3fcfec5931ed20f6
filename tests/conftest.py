import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from tests.support import needs, nginx, postgres
from tests.support.command import Command
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# No test may use this machine's proxy or its owner's passwords.
for _name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[_name]
os.environ["NETRC"] = os.devnull
# Or each command that a test starts would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

ON_BOTH_STATES = (
    "test_depth",
    "test_scope",
    "test_redirects",
    "test_mirrors",
    "test_revisits",
    "test_kill_at_the_end",
)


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


@pytest.fixture
def new_nginx(stack):
    program = needs.program("nginx")
    return lambda root, **config: stack.enter_context(nginx.serve(program, root, **config))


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


def pytest_generate_tests(metafunc):
    """The frontier's logic has one suite, which runs on each kind of state."""
    if metafunc.definition.path.stem in ON_BOTH_STATES and "sitecomb" in metafunc.fixturenames:
        metafunc.parametrize("state_kind", ["sqlite", "postgresql"])
