"""Hides the values in URLs that may be secrets, as a report is made to be sent on."""

import re

_PARAMETER = re.compile(
    r"""(?P<name> (?:[?&;]|%3F|%26) (?:
        [\w.-]{0,40} (?: token | secret | passw(?:or)?d | signature | credential | api_?key
            | access_?key(?:_?id)? | sess(?:ion)?_?id )
        | (?:[\w.-]{0,40}[_.-])? (?: authorization | pass | pwd | jwt | hmac
            | (?P<ambiguous> key | sig | auth | session | sid | ticket ) )
    ) (?:=|%3D) ) (?P<value> [^&\s]+ )""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = r"(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12}|\d{1,7})"
# Such as `east`, `PROJ-123` or `q3`, which nobody would choose to guard anything.
_ORDINARY = re.compile(rf"{_WORD}(?:(?:[-_.+]|%20){_WORD}){{0,2}}|.{{1,5}}")


class Masker:
    """Replaces each such value by an ellipsis, numbered so that different URLs stay different."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, text: str) -> str:
        return _PARAMETER.sub(self._masked, text)

    def _masked(self, found: re.Match[str]) -> str:
        value = found["value"]
        if value.startswith("…") or (found["ambiguous"] and _ORDINARY.fullmatch(value)):
            return found[0]
        number = self._numbers.setdefault(value, len(self._numbers) + 1)
        return f"{found['name']}…{number if number > 1 else ''}"
