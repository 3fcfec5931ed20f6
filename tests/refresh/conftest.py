import pytest

from tests.support.newspaper import Newspaper


@pytest.fixture
def paper(site):
    return Newspaper(site)
