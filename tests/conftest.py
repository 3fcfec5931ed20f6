from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from tests.support import needs, nginx
from tests.support.command import Command
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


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
def sitecomb(stack, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return stack.enter_context(closing(Command(folder)))
