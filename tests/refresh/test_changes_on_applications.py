"""What `sitecomb changes` names on Fossil and a Hugo site. `benchmarks.changes` adds Redmine."""

import pytest

from tests.support import namespace
from tests.support.fossil import fossil
from tests.support.hugo import hugo
from tests.support.watching import watch


@pytest.mark.parametrize("start", [fossil, hugo])
def test_every_edit_is_named_and_no_noise(sitecomb, start):
    with namespace.loopback_only(), start() as site:
        # Fossil gives ages in seconds.
        passes = list(watch(sitecomb, site, wait=1 if start is fossil else 0))

    first, refresh, second, edited, last = passes
    assert [one.code for one in passes] == [0] * 5
    assert [one.unexplained for one in passes] == [[]] * 5
    assert (edited.missed, edited.not_in_diff) == ([], [])
    assert refresh.extra <= len(first.requested) / 10
    assert max(second.extra, last.extra) <= 1
