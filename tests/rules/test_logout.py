import pytest

from sitecomb.common.model import Reason
from sitecomb.config.job import Job
from sitecomb.rules.logout import logs_out
from sitecomb.rules.selection import Selection

COMMANDS = """
    /logout /logout/ /Account/LogOff /users/sign_out /log-out.php /logout.do /logout/4f9c
    /logout.html
    /wp-login.php?action=logout&_wpnonce=1 /ucp.php?mode=logout /?logout /?logout=1 /?do=log%20out
    /index.php?title=Special:UserLogout /wiki/Special%3AUserLogout /index.php?task=user.logout
    /index.php?route=account/logout /my-account/customer-logout/ /j_spring_security_logout
    /Shibboleth.sso/Logout /connect/endsession /_layouts/SignOut.aspx /doLogout /logoutAll
    /logout;jsessionid=1 /abmelden /d%C3%A9connexion /?q=user/logout /session/destroy
"""
INNOCENTS = """
    /blog/how-to-logout-safely /blog/logout-button-design.html /wiki/How_to_log_out /img/logout.png
    /js/logout.js /search?q=logout /login?next=/logout /blogout /catalog-offers /api/LogOutput.html
    /design-office /dialog-out.html /catalogoff /tags/logout /?topic=how+to+log+out
"""


@pytest.mark.parametrize("path", COMMANDS.split())
def test_a_link_that_ends_the_session(path):
    assert logs_out("https://a.test" + path)


@pytest.mark.parametrize("path", INNOCENTS.split())
def test_a_page_that_does_not(path):
    assert not logs_out("https://a.test" + path)


def test_only_where_the_crawl_is_logged_in():
    selection = Selection(Job(seeds=["https://me:pw@a.test/", "b.test"]))
    anonymous = Selection(Job(seeds="a.test", header="Accept-Language: fr"))

    assert selection.refuses_request("https://a.test/logout") is Reason.LOGOUT
    assert selection.refuses_request("https://b.test/logout") is None
    assert anonymous.refuses_request("https://a.test/logout") is None
