import pytest

import sitecomb as api
from tests.support import namespace


@pytest.fixture
def serve(sitecomb, stack):
    return lambda name: stack.enter_context(api.serve(sitecomb.folder / name))


@pytest.fixture(scope="module")
def _chromium():
    with namespace.loopback_only(), namespace.chromium() as chromium:
        yield chromium


@pytest.fixture
def browser(_chromium):
    """One Chromium serves a file's tests, which then all run in its network namespace."""
    yield _chromium
    for context in _chromium.contexts:
        context.close()
