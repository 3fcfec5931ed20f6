"""sitecomb's messages, for a user who has only the tool's flags and settings to give."""

import re

from sitecomb.cli.flags import flag_name
from sitecomb.dropins.base import Tool
from sitecomb.options import options_of

_FLAG = re.compile(r"(?<!\S)--[a-z][a-z-]*")
# A clause that only points at a flag, so that the message is whole without it.
_ADVICE = re.compile(
    r" \(see [^()]*\)"
    r"|(?:, see|; (?:see|try|use|lower|to choose)| or choose) [^;()]*?(?=\.?$|[;)])"
)


def spellings(tool: type[Tool], key: str) -> list[str]:
    """Of one of its flags, the usual one first."""
    name = flag_name(key)
    return [name[1:], name] if tool.has_go_flags else [name]


class Wording:
    def __init__(self, tool: type[Tool]) -> None:
        self._names = {flag_name(key): name for key, name in tool.own_names.items()}
        self._names |= {flag_name(key): spellings(tool, key)[0] for key in options_of(tool)}

    def __call__(self, text: str) -> str:
        text = _ADVICE.sub(self._what_applies, text)
        return _FLAG.sub(lambda flag: self._names.get(flag[0], flag[0]), text)

    def _what_applies(self, advice: re.Match[str]) -> str:
        text = advice[0]
        for flag in _FLAG.findall(text):
            if flag not in self._names:
                text = text.replace(f" and {flag}", "").replace(f"{flag} and ", "")
                if flag in text:
                    return ""
        return text
