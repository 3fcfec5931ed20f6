"""YAML front matter, written as the JSON that YAML also reads."""

import json
import re
from collections.abc import Mapping

_BARE_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z_][A-Za-z0-9_-]*")
# YAML forbids these, or takes them for line ends. JSON leaves them as they are.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
# Most viewers show front matter as Markdown unless it starts the file. These would be live there.
_MARKUP = re.compile(r"<(?! )|(?<=\])\(")


def front_matter(fields: Mapping[str, object]) -> str:
    """Return the fields between two `---` lines, one a line, and then a blank line.

    A value is a string, an integer, a boolean, None, or a list or dict of those.
    """
    lines = (
        f"{key if _BARE_KEY.fullmatch(key) else _quoted(key)}: {_quoted(value)}\n"
        for key, value in fields.items()
    )
    return f"---\n{''.join(lines)}---\n\n"


def _quoted(value: object) -> str:
    written = json.dumps(value, ensure_ascii=False, default=str)
    # Some readers end the front matter at the first three hyphens, wherever they stand.
    written = written.replace("---", "--\\u002d")
    return _MARKUP.sub(_escaped, _UNPRINTABLE.sub(_escaped, written))


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"
