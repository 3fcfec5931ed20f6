"""Over plain http, a password from .netrc is sent only to a site that asks for it."""

import os
from itertools import pairwise

import pytest


@pytest.fixture
def env(tmp_path):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password pw")
    return os.environ | {"NETRC": str(netrc)}


def asking(site, scheme="Basic", password="Basic bWU6cHc="):
    def gate(handler):
        if handler.headers["Authorization"] != password and handler.path != "/robots.txt":
            return handler.reply("", 401, headers={"WWW-Authenticate": f'{scheme} realm="x"'})
        return False

    site.gate = gate
    return site.page("/", "/a.zip").file("/a.zip")


def test_a_site_that_does_not_ask_is_not_told(site, sitecomb, env):
    run = sitecomb.get(site.page("/").url(), env=env)

    assert not any("Authorization" in request.headers for request in site.log)
    assert "Logged in with a password from .netrc" in run.err


def test_the_request_is_repeated_once_at_the_usual_pace(site, sitecomb, env):
    run = sitecomb("archive", "--rate", 4, "--retries", 0, asking(site).url(), env=env)

    assert run.code == 0
    assert [request.status for request in site.log] == [404, 401, 200, 200]
    assert min(b.time - a.time for a, b in pairwise(site.log)) > 0.2
    assert "4 requests" in run.err


def test_a_wrong_password_is_tried_once(site, sitecomb, env):
    assert sitecomb.get(asking(site, password="another").url(), env=env).code == 4
    assert site.requested == ["/", "/"]


def test_a_site_that_wants_another_scheme_is_not_told(site, sitecomb, env):
    assert sitecomb.get(asking(site, "Digest").url(), env=env).code == 4
    assert not any("Authorization" in request.headers for request in site.log)


def test_over_https_it_costs_no_request(new_tls_site, sitecomb, env, ca_file):
    site = asking(new_tls_site())

    assert sitecomb.get("--ca-cert", ca_file, site.url(), env=env).code == 0
    assert site.requested == ["/", "/a.zip"]
