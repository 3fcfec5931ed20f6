"""A link check behind a login form. It needs both features, and goes if either does."""

import re

from tests.support import wikis
from tests.support.namespace import loopback_only


def test_a_check_through_the_login_form_leaves_no_lock_and_no_change(sitecomb):
    with loopback_only(), wikis.dokuwiki(is_private=True) as wiki:
        login = "--login", wiki.login_url, "--user", f"{wikis.USER}:{wikis.PASSWORD}"
        before = wiki.contents()

        run = sitecomb("check", wiki.url(), "--rate", 0, "--external", "none", *login)

        assert run.code == 0, run.out + run.err
        assert (wiki.locks, wiki.contents()) == ([], before)
        assert not re.search(r"do=(?!login)|taskrunner", " ".join(wiki.requested))
    kept = [path.read_bytes() for path in sitecomb.folder.rglob("*") if path.is_file()]
    assert not any(wikis.PASSWORD.encode() in content for content in kept)
