import hashlib
import itertools
import os
import re

import pytest

from sitecomb.config.seeds import Login
from sitecomb.net import http_auth
from tests.net.test_echoes import assert_nowhere
from tests.support import needs
from tests.support.command import files_in
from tests.support.nginx import free_port, listening
from tests.support.traffic import JITTER, folder_of_files, gaps, with_files


@pytest.mark.parametrize(
    ("algorithm", "response"),
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_examples_of_rfc_7616(algorithm, response):
    (challenge,) = http_auth.challenges(
        f'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"'
    )
    challenge.uses, cnonce = 1, "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    login = Login(b"Mufasa", b"Circle of Life")

    answer = http_auth.digest(challenge, login, "GET", "/dir/index.html", cnonce)

    assert f'response="{response}"' in answer


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256", "MD5-sess"])
def test_lighttpd_lets_us_in(sitecomb, tmp_path, algorithm):
    root, port = folder_of_files(tmp_path / "root", 20), free_port()
    (tmp_path / "users").write_text("me:pässword 1\n")
    (tmp_path / "conf").write_text(
        f'server.document-root = "{root}"\nserver.bind = "127.0.0.1"\nserver.port = {port}\n'
        'server.modules = ("mod_auth", "mod_authn_file")\ndir-listing.activate = "enable"\n'
        f'auth.backend = "plain"\nauth.backend.plain.userfile = "{tmp_path}/users"\n'
        'auth.require = ("/" => ("method" => "digest", "realm" => "a, b", '
        f'"require" => "valid-user", "algorithm" => "{algorithm}"))\n'
    )
    with listening([needs.program("lighttpd"), "-D", "-f", tmp_path / "conf"], port):
        refused = sitecomb.get(f"127.0.0.1:{port}", "--user", "me:wrong")
        run = sitecomb.get(f"127.0.0.1:{port}", "--user", "me:pässword 1")

    assert (refused.code, run.code) == (4, 0)
    assert sitecomb.saved(f"127.0.0.1_{port}") == files_in(root)
    # One more than for an open site.
    assert "(23 requests" in run.err


class Guard:
    """A gate that wants Digest. Each nonce is good for `uses` requests."""

    def __init__(self, uses=10**6, stale="", others=""):
        self._uses, self._extra, self._others = uses, stale, others
        self._left, self._nonces = {}, map(str, itertools.count(1))

    def __call__(self, handler):
        sent = dict(re.findall(r'(\w+)="?([^",]*)', handler.headers["Authorization"] or ""))
        key, target = _md5("me:r:s3cret-pw"), _md5(f"{handler.command}:{handler.path}")
        parts = [sent.get(name, "") for name in ("nonce", "nc", "cnonce", "qop")]
        is_right = sent.get("response") == _md5(":".join([key, *parts, target]))
        if is_right and next(self._left[sent["nonce"]], None) is not None:
            return False
        self._left[nonce := next(self._nonces)] = iter(range(self._uses))
        offer = f'{self._others}Digest realm="r", qop="auth", nonce="{nonce}"'
        headers = {"WWW-Authenticate": offer + (self._extra if is_right else "")}
        return handler.reply("", 401, headers=headers)


def _md5(text):
    return hashlib.md5(text.encode()).hexdigest()


@pytest.mark.parametrize("stale", [", stale=TRUE", ""])
@pytest.mark.parametrize("uses", [1, 5])
def test_a_nonce_that_runs_out_is_renewed(site, sitecomb, uses, stale):
    with_files(site, 20).gate = Guard(uses, stale)

    run = sitecomb.get(site.url(), "--user", "me:s3cret-pw")

    assert (run.code, len(sitecomb.saved())) == (0, 20)


def test_repeats_are_paced_and_leave_no_secret(site, sitecomb):
    with_files(site, 2).gate = Guard(1)

    run = sitecomb("archive", site.url(), "--user", "me:s3cret-pw", "--rate", 5, "-v")

    assert run.code == 0
    assert min(gaps(site.log)) > 1 / 5 - JITTER
    assert_nowhere(site.log[-1].headers["Authorization"].partition("response=")[2], sitecomb, run)


def test_a_password_that_waits_for_the_challenge_is_never_sent_as_basic(site, sitecomb, tmp_path):
    with_files(site, 2).gate = Guard(others='Basic realm="r", ')
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s3cret-pw")

    assert sitecomb.get(site.url(), env=os.environ | {"NETRC": str(netrc)}).code == 0
    assert {(r.headers["Authorization"] or "none").split()[0] for r in site.log} == {
        "none",
        "Digest",
    }


def test_a_wrong_password_repeats_only_the_first_request(site, sitecomb):
    with_files(site, 5).gate = Guard()
    seeds = [site.url(f"/{number}.zip") for number in range(5)]

    assert sitecomb.get(*seeds, "--user", "me:wrong").code == 4
    assert len(site.log) == 2 + 5


def test_a_server_for_which_every_nonce_is_stale_is_given_up(site, sitecomb):
    with_files(site, 0).gate = Guard(0, ", stale=true")

    assert sitecomb.get(site.url(), "--user", "me:s3cret-pw", "--ignore-robots").code == 4
    assert len(site.log) == 4


def test_one_folder_may_want_digest_and_the_rest_basic(site, sitecomb):
    digest = Guard()

    def basic(handler):
        is_basic = (handler.headers["Authorization"] or "").startswith("Basic")
        return not is_basic and handler.reply("", 401, headers={"WWW-Authenticate": "Basic"})

    with_files(site, 9).gate = lambda h: (digest if h.path in ("/2.zip", "/5.zip") else basic)(h)

    run = sitecomb.get(site.url(), "--user", "me:s3cret-pw")

    assert (run.code, len(sitecomb.saved())) == (0, 9)
