"""Says how strongly a URL suggests a login page.

An address proves nothing alone, so each caller asks for as strong a sign as its other evidence
calls for: a hint is enough beside a redirect and a password field, but a link is left out unseen
only for its name.
"""

import re
from enum import IntEnum
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex

LOG_IN = r"(?:log|sign)[-_ ]?[io]n|anmeld(?:en|ung)|connexion|inloggen"
_WORD = lazy_regex(LOG_IN, re.IGNORECASE)
# A script's name is no title, so a word may stand before it, as in `user-login.php`.
_SCRIPT = rf"(?:\w+[-_])?(?:{LOG_IN})\.(?![sx]?html?$)\w+"
_NAME = lazy_regex(rf"/(?:(?:{LOG_IN})/*|{_SCRIPT})$", re.IGNORECASE)
_HINT = lazy_regex(
    rf"{LOG_IN}|anmeld|auth(?!or(?!i[sz]))|sso|session"
    r"|[?&](?:next|return_?(?:to|url)|redirect(?:_?(?:to|ur[il]))?|destination)=",
    re.IGNORECASE,
)


class LoginSign(IntEnum):
    """Grades what a URL shows of being a login page's. Higher includes lower."""

    NONE = 0
    HINT = 1  # `/oauth/start`, `/door?next=/a`, or any address on `login.example.org`
    WORD = 2  # `/login/step2`, `/?do=login`
    NAME = 3  # `/users/sign_in`, `/login.php`


def login_sign(url: str) -> LoginSign:
    """Grade a URL, or a path alone."""
    target = url.removeprefix(urls.origin(url)) if urls.is_web(url) else url
    if not _WORD.search(target):
        return LoginSign.HINT if _HINT.search(url) else LoginSign.NONE
    return LoginSign.NAME if _NAME.search(unquote(target.partition("?")[0])) else LoginSign.WORD
