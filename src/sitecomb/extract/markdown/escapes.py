"""Corrects the renderer's backslashes, which are many more than a parser needs."""

import re
from functools import partial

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
    return line[:start] + _NEEDLESS.sub(partial(_unescaped, is_struck="~~" in line), line[start:])


def _unescaped(found: re.Match[str], *, is_struck: bool) -> str:
    if found["space"]:
        return chr(int(found["space"]))
    # GitHub would try a lone tilde as the start of a strike on its line.
    if found["needless"] and not (found[0] == "\\~" and is_struck):
        return found[0].replace("\\", "")
    return "\\" if found["backslash"] else found[0]
