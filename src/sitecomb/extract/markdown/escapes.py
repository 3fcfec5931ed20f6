"""Corrects the renderer's backslashes, which are many more than a parser needs."""

import re

from sitecomb.extract.markdown.syntax import CODE_SPAN, CONTAINERS, TARGET

_NEEDLESS = re.compile(
    rf"""{CODE_SPAN} | \]\({TARGET}\)
    | \\ (?P<needless>
        (?<=[^\W_]\\) _ (?:\\_)*+ (?=[^\W_]|\()    # within a word
      | (?<=[^\s>.)-]\ \\) [*_] (?=\ )          # between spaces, and not first on a line
      | (?<=[\ (]\\) ~ (?=[\w/ ])               # it could only open, and nothing closes
      | \[ [^\\\[\]`*~|\n]*+ \\\] (?![(:])      # brackets with no target
      | < (?=\ )
      | (?<=\d\\) [.)] (?=\w)                   # 1.5 starts no list
      | - (?=\w)                                # nor does -5
    )
    | &\# (?P<space>160|5760|819[2-9]|820[0-2]|8239|8287|12288) ;
    | \\ (?P<backslash>\\(?=[^\W_])) | \\.""",
    re.VERBOSE,
)
_BLANK_PARAGRAPH = re.compile(r"\n\n&#160;(?:&#160;|[ \xa0])*+(?=\n\n)")
_TASK_BOX = re.compile(rf"{CONTAINERS}\\\[[ xX]\\\]")
# After a line break, a row of pipes and hyphens would make a table of the line above.
_TABLE_RULE = re.compile(r"  \n[ >]*+(?=[:|][-:| \t]*+$)", re.MULTILINE)
# In a tight list no blank line comes before a table, which would continue the block above it.
_TABLE_IN_ITEM = re.compile(r"\n(?<![\n >]\n)([ >]*  )\| .*\n\1\| --- \|")
_RULE = re.compile(rf"{CONTAINERS}---")


def correct_escapes(markdown: str) -> str:
    """Drop the escapes that change nothing, and add those that the renderer leaves out."""
    if "  \n" in markdown:
        markdown = _TABLE_RULE.sub(r"\g<0>\\", markdown)
    if "  | --- |" in markdown:
        markdown = _TABLE_IN_ITEM.sub(r"\n\1\g<0>", markdown)
    if markdown.startswith("&#160;") or "\n\n&#160;" in markdown:
        markdown = f"\n\n{markdown}\n\n"  # As a step of its own, this frees the first copy.
        markdown = _BLANK_PARAGRAPH.sub("", markdown).strip("\n")
    lines = markdown.split("\n")
    del markdown  # A large page would be in memory three times.
    return "\n".join(
        [
            _corrected(line) if "\\" in line or "&#" in line or "---" in line else line
            for line in lines
        ]
    )


def _corrected(line: str) -> str:
    if _RULE.fullmatch(line):
        # Text between two rules of hyphens would pass for front matter.
        return line[:-3] + "***"
    start = box.end() if (box := _TASK_BOX.match(line)) else 0
    return line[:start] + _NEEDLESS.sub(
        _unescaped_but_tildes if "~~" in line else _unescaped, line[start:]
    )


def _unescaped_but_tildes(found: re.Match[str]) -> str:
    """Keep the escape of a lone tilde, which GitHub would pair with the end of a strike."""
    return found[0] if found[0] == "\\~" else _unescaped(found)


def _unescaped(found: re.Match[str]) -> str:
    kind = found.lastgroup
    if kind == "space":
        return chr(int(found["space"]))
    if kind == "needless":
        return found[0].replace("\\", "")
    return "\\" if kind == "backslash" else found[0]
