"""Turns Markdown into HTML, with GitHub's tables, task lists, formulas and footnotes.

To CommonMark alone a formula's backslashes are escapes, and a short footnote is a link's target.
"""

import re
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

_FORMULA = re.compile(
    r"""\$\$ (?P<block> (?:[^\\$]|\\.)++ ) \$\$
    | \$ (?![\s$]) (?P<inline> (?:[^\\$]|\\.)++ ) (?<!\s) \$ (?!\d)""",
    re.VERBOSE | re.DOTALL,
)
# Prices and shell variables have dollar signs too. What lacks these reads the same either way.
_TEX = re.compile(r"\\[^*<\[\]_#~`$]|\^|_[{ ]|[)\]}]_|\w\*\w")
_MARKUP = re.compile(r"`|\]\(|\*\*|~~")
_NOTE = re.compile(r"(\[\^[^\s\]]++\]):")
_TASK = re.compile(r"\[([ xX])\]\s")


def markdown_as_html(text: str) -> str:
    """Render Markdown, which may hold any HTML and any link, so that it can be written anew."""
    html: str = _parser().render(text)
    return html


@cache
def _parser() -> MarkdownIt:
    # The parser drops what is nested deeper than its limit, which is 20 unless set.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "formula", _formula_lines)
    parser.block.ruler.before("reference", "note", _note, {"alt": ["paragraph"]})
    parser.core.ruler.before("inline", "tasks", _tasks)
    parser.inline.ruler.before("escape", "formula", _formula)
    return parser


def _formula(state: StateInline, is_probe: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not (found and found.lastgroup):
        return False
    tex = found[found.lastgroup]
    if not _TEX.search(tex) or _MARKUP.search(tex):
        # The closing sign must not open another formula.
        if found.lastgroup == "inline":
            return False
        state.pending += "" if is_probe else "$$"
        state.pos += 2
        return True
    if not is_probe:
        source = f'<annotation encoding="application/x-tex">{escape(tex)}</annotation>'
        markup = f'<math display="{found.lastgroup}"><semantics>{source}</semantics></math>'
        state.push("html_inline", "", 0).content = markup
    state.pos = found.end()
    return True


def _formula_lines(state: StateBlock, start: int, end: int, _is_probe: bool) -> bool:
    """Make one paragraph of a displayed formula, whose lines may start as a list's items do."""
    if _line(state, start).rstrip() != "$$" or state.is_code_block(start):
        return False
    for last in range(start + 1, end):
        if state.isEmpty(last) or state.sCount[last] < state.blkIndent:
            break
        if "$$" in _line(state, last):
            state.push("paragraph_open", "p", 1)
            words = state.push("inline", "", 0)
            words.content, words.children = state.getLines(start, last + 1, 0, False).strip(), []
            state.push("paragraph_close", "p", -1)
            state.line = last + 1
            return True
    return False


def _note(state: StateBlock, start: int, end: int, is_probe: bool) -> bool:
    """Make a paragraph of a footnote, which starts with its mark as a document's does."""
    if state.is_code_block(start) or not _NOTE.match(_line(state, start)):
        return False
    if not is_probe:
        paragraph(state, start, end, False)
        words = state.tokens[-2]
        words.content = _NOTE.sub(r"\1 ", words.content, count=1)
    return True


def _tasks(state: StateCore) -> None:
    for item, words in zip(state.tokens, state.tokens[2:], strict=False):
        is_start = item.type == "list_item_open" and words.type == "inline"
        if is_start and (box := _TASK.match(words.content)):
            ticked = "" if box[1] == " " else " checked"
            words.content = f"<input type=checkbox disabled{ticked}>{words.content[3:]}"


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]
