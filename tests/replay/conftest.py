import pytest

import sitecomb as api
from tests.support import namespace


@pytest.fixture
def serve(sitecomb, stack):
    return lambda name: stack.enter_context(api.serve(sitecomb.folder / name))


@pytest.fixture
def browser(stack):
    """Name it first among a test's fixtures, so that the others are in its namespace."""
    stack.enter_context(namespace.loopback_only())
    return stack.enter_context(namespace.chromium())
