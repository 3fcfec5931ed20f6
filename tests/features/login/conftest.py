import pytest

from tests.support.site import Handler


@pytest.fixture(autouse=True)
def _takes_posts(monkeypatch):
    monkeypatch.setattr(Handler, "do_POST", Handler.do_GET, raising=False)
