"""Writes TeX between dollar signs, in a form that is inert to a parser that knows no formulas.

Backslashes cannot escape anything in TeX, so what Markdown would obey is respelled in ways that
TeX reads the same: mostly with a space, which it ignores.
"""

import re

from turbohtml import Element, Text

from sitecomb.extract.markdown.characters import FORMULA_MARK
from sitecomb.extract.markdown.syntax import CODE_SPAN, TARGET

_COMMENT = re.compile(r"(\\.)|%.*")
_ACTIVE = re.compile(
    r"""\\ (?P<markup> href|url|html[A-Z][a-z]+|includegraphics|style|class|cssId|require|unicode )
        (?![a-zA-Z])
    | \\. | \\$ | [`~$|\[\]]
    | < (?!\ )
    | (?<![a-z]) \* | \* (?![{}])    # the star of `align*` can open nothing
    | (?<![^\W_]) _ (?!\ )           # nor can an underscore after a letter
    """,
    re.VERBOSE,
)
_SPACE_BEFORE_SUBSCRIPT = re.compile(r"(?<=[^\W_]) _")
_RESPELLED = {"\\": "", "`": "‘", "~": "\\ ", "$": r"\$", "*": r"\ast ", "_": "_ ", "<": "< "}
_IN_CELL = {"|": r"\|", r"\|": r"\Vert "}
_IN_LINK = {"[": r"\lbrack ", "]": r"\rbrack "}
_BALANCED = re.compile(r"(?:[^\[\]\\]|\\[^\[\]]|\[[^\[\]\\]*+\])*+")
_PLACEHOLDER = re.compile(f"{FORMULA_MARK}([0-9]+){FORMULA_MARK}")
_DOLLAR = re.compile(rf"\\.|{CODE_SPAN}|\]\({TARGET}\)|\$")


def simplify_formula(math: Element, *, may_stand_alone: bool) -> None:
    """Put the TeX of a formula on one line between its dollar signs."""
    tex = " ".join(_COMMENT.sub(lambda found: found[1] or "", math.text).split())
    is_displayed = may_stand_alone and math.attr("display") == "block"
    if not tex or math.closest("pre, code, kbd, samp, tt"):
        math.replace_with(Text(tex))
        return
    math.set_text(f"$${tex}$$" if is_displayed else f"${tex}$")
    math.attrs["display"] = "block" if is_displayed else "inline"
    if is_displayed:
        math.wrap(Element("div"))


def take_formulas(tree: Element) -> list[tuple[str, str]]:
    """Return each formula as Markdown and as text, leaving a numbered placeholder."""
    formulas: list[tuple[str, str]] = []
    for math in list(tree.iter_elements("math")):
        text = math.text
        sign = "$$" if math.attr("display") == "block" else "$"
        tex = _inert(text[len(sign) : -len(sign)], math)
        math.replace_with(Text(f"{FORMULA_MARK}{len(formulas)}{FORMULA_MARK}"))
        formulas.append((tex and sign + tex + sign, text))
    return formulas


def put_formulas_back(rendered: str, formulas: list[tuple[str, str]], *, is_markdown: bool) -> str:
    """Replace each placeholder with its formula."""
    if not formulas:
        return rendered
    if is_markdown:
        lines = rendered.split("\n")
        rendered = "\n".join(_escape_dollars(x) if FORMULA_MARK in x else x for x in lines)
    rendered = rendered.replace(FORMULA_MARK * 2, f"{FORMULA_MARK} {FORMULA_MARK}")
    return _PLACEHOLDER.sub(lambda found: formulas[int(found[1])][not is_markdown], rendered)


def _escape_dollars(line: str) -> str:
    """Keep a price from pairing with the sign of a formula beside it."""
    return _DOLLAR.sub(lambda found: r"\$" if found[0] == "$" else found[0], line)


def _inert(tex: str, math: Element) -> str:
    respelled = _RESPELLED | (_IN_CELL if math.closest("td") else {})
    if math.closest("a") and not _BALANCED.fullmatch(tex):
        respelled |= _IN_LINK

    def replacement(found: re.Match[str]) -> str:
        if found["markup"]:
            # With these, a typesetter would make links, pictures and styles of the site's choice.
            return rf"\mathrm{{{found['markup']}}}"
        return respelled.get(found[0], found[0])

    tex = re.sub(r"(?<!\\)\$([^$\\]*+(?:\\.[^$\\]*+)*+)\$", r"\\(\1\\)", tex)
    tex = _ACTIVE.sub(replacement, _SPACE_BEFORE_SUBSCRIPT.sub("_", tex))
    tex = re.sub(r"\](?=[(:])", "] ", tex).strip()
    # These have just lost the space that keeps them from acting on the closing sign.
    return tex + " {}" if tex.endswith(("_", "\\")) else tex
