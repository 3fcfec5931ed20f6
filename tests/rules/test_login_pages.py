"""Which addresses and which pages are taken for a site's login."""

import pytest

from sitecomb.applications import APPLICATIONS
from sitecomb.common import media
from sitecomb.common.model import Capture, Document, Facts, Head, Reason, Role
from sitecomb.config.job import Job
from sitecomb.extract.fetched import Body, Fetched
from sitecomb.rules import closed_pages, login_form
from sitecomb.rules.login_address import LoginSign, login_sign
from sitecomb.store.frontier import Record

ADDRESSES = {
    LoginSign.NAME: """
        /login /accounts/login/?next=/ /users/sign_in /Account/LogOn /log-in /signin.aspx
        /wp-login.php /anmelden /connexion /inloggen
    """,
    LoginSign.WORD: """
        /login/step2 /?do=login /index.php?title=Special:UserLogin /login.html /docs/social-login
    """,
    LoginSign.HINT: """
        /oauth/authorize /sso/start /session/new /door?next=/a /?ReturnUrl=/a /anmeldeformular
        //login.a.test/
    """,
    LoginSign.NONE: "/ /authors/ann /logout /register /blog/in /door?page=next",
}
FORM = "<form method=post><input name=user><input type=password name=pass></form>"
DENIED = "<div class='dokuwiki mode_denied'>No</div>"
SESSION = {"header": "Cookie: session=a1b2c3d4e5"}


@pytest.mark.parametrize(
    ("address", "sign"), [(each, sign) for sign, some in ADDRESSES.items() for each in some.split()]
)
def test_how_strongly_an_address_suggests_a_login_page(address, sign):
    start = "https:" if address.startswith("//") else "https://a.test"

    assert login_sign(start + address) is sign


@pytest.mark.parametrize(
    ("markup", "is_one"),
    [
        (FORM, True),
        (f"<noscript>{FORM}</noscript>", True),
        ("<form><input name=q></form>", False),
        ("<form><input type=password name=p autocomplete=new-password>", False),
        ("<form><input type=password name=p><input type=password name=again>", False),
    ],
)
def test_which_forms_are_for_logging_in(markup, is_one):
    assert bool(login_form.find(markup.encode(), "text/html", None)) is is_one


@pytest.mark.parametrize(
    ("seed", "target", "options", "reason"),
    [
        ("a.test/", "a.test/door?next=/", {}, Reason.NEEDS_LOGIN),
        ("a.test/", "sso.a.test/", SESSION, Reason.LOGGED_OUT),
        ("login.a.test/", "login.a.test/form", {}, Reason.NEEDS_LOGIN),
        ("a.test/login", "a.test/login/", {}, None),
        ("a.test/", "a.test/home", {}, None),
    ],
)
def test_a_seed_that_redirects_to_a_password_field(seed, target, options, reason):
    job = Job(seeds=f"https://{seed}", **options)
    task = Record(f"https://{target}", Role.FORWARDED, 0).task()

    assert closed_pages.after_a_redirect(job, task, FORM.encode()) is reason


@pytest.mark.parametrize(
    ("path", "markup", "options", "reason"),
    [
        ("/", f"<title>Sign in | Coast</title>{FORM}", {}, Reason.NEEDS_LOGIN),
        ("/", f"<h1>Access denied</h1>{FORM}", SESSION, Reason.LOGGED_OUT),
        ("/", DENIED + FORM, {}, Reason.NEEDS_LOGIN),
        ("/", DENIED, {}, Reason.FORBIDDEN),
        ("/", f"<title>Coast</title><h1>News</h1><h2>Log in</h2>{FORM}", {}, None),
        ("/", f"<title>How to log in</title>{FORM}<p>{'word ' * 200}", {}, None),
        ("/", f"<title>Sign in</title>{FORM}", {"trust_changes": True}, None),
        ("/login", f"<title>Sign in</title>{FORM}", {}, None),
    ],
    ids=["visitor", "expired", "wiki", "no form", "sidebar", "article", "trusted", "asked for"],
)
def test_a_seed_that_is_only_a_login_form_or_a_refusal(path, markup, options, reason):
    url, body = "https://a.test" + path, markup.encode()
    capture = Capture(url, Head(200, {"content-type": "text/html"}), body, len(body))
    fetched = Fetched(capture, Body(body, len(body), "", body), str)
    task, document = Record(url, Role.SEED, 0).task(), Document(media.HTML, Facts())

    found = closed_pages.refusal(Job(seeds=url, **options), APPLICATIONS, task, document, fetched)

    assert found is reason


def test_such_a_seed_stops_the_crawl_and_is_not_saved(site, sitecomb):
    run = sitecomb.get(site.html("/", f"<title>Sign in | Coast</title>{FORM}").url())

    assert (run.code, "needs a login" in run.err, sitecomb.saved()) == (4, True, {})
