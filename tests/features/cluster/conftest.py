from contextlib import closing

import pytest

from tests.support import cluster, jobs
from tests.support.command import Command


@pytest.fixture
def web(new_site):
    return cluster.Web(new_site)


@pytest.fixture
def alone(web, tmp_path):
    """The results of one process on SQLite. The servers then forget its requests."""
    (folder := tmp_path / "alone").mkdir()
    with closing(Command(folder)) as sitecomb:
        assert sitecomb("run", web.job(sitecomb, rate=0)).code == 0
        results = jobs.results(sitecomb)
    assert set(results["list"]) >= set(web.pages)
    assert set(results["archive"].values()) == {1}
    for site in web.sites:
        site.log.clear()
    return results
