"""Replaces each formula, however it is published, with one `<math>` element whose text is its TeX.

A typesetter writes a formula up to three times: as its source, as MathML for screen readers, and as
positioned glyphs. The source is taken where there is one, and otherwise the MathML is converted.
"""

import re

from turbohtml import Element, Text

from sitecomb.extract.normalizing.mathml import tex_of
from sitecomb.extract.normalizing.survey import Survey

_DONE = "data-tex"
_TYPESET = ".katex, .mwe-math-element, mjx-container, .MathJax, .MathJax_CHTML, .MathJax_SVG"
_DISPLAYED = (
    "[display=block], [display=true], .katex-display, .mwe-math-element-block,"
    ".mwe-math-mathml-display"
)
_SOURCE = (
    "annotation:is([encoding='application/x-tex' i], [encoding='application/x-latex' i],"
    "[encoding=tex i], [encoding=latex i])"
)
_HOLDS_SOURCE = ".math, .arithmatex, img.latex, .math-container, math-renderer"
_TYPESETTER = "script:is([src*=mathjax i], [src*=katex i], [type*=mathjax])"
_VERBATIM = "pre, code, kbd, samp, tt, script, style, textarea, math"
# No formula runs past the start of the next, so a start that has no end is read only once.
_DELIMITED = re.compile(
    r"""\\\( (?P<inline>(?:[^\\]|\\[^()])++) \\\)
    | \\\[ (?P<display>(?:[^\\]|\\[^\[\]])++) \\\]
    | \$\$ (?P<dollars>(?:[^\\$]|\\.)++) \$\$""",
    re.VERBOSE | re.DOTALL,
)
_WHOLE = re.compile(r"\$(?P<inline>[^$]+)\$|(?P<display>\\begin\{.+\})", re.DOTALL)
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.DOTALL)


def normalize_formulas(root: Element, found: Survey) -> None:
    """Replace the formulas. One that stands on its own line has `display=block`."""
    for script in found.by_tag["script"]:
        if (script.attr("type") or "").startswith("math/tex"):
            _replace_script(script)
    for math in found.by_tag["math"]:
        if math.attr(_DONE) is None and not (math.parent and _is_in_math(math)):
            _replace_mathml(math, root)
    for holder in (
        *root.select("[class*=mat]"),
        *found.by_tag["math-renderer"],
        *found.by_tag["img"],
    ):
        if holder.matches(_HOLDS_SOURCE) and holder.parent is not None:
            _replace_source(holder)
    if _has_typesetter(root, found):
        for node in list(root.descendants):
            if isinstance(node, Text) and ("\\" in node.data or "$$" in node.data):
                _replace_delimited(node)


def _formula(tex: str, *, is_displayed: bool) -> Element:
    attributes = {_DONE: "", "display": "block" if is_displayed else "inline"}
    return Element("math", attributes, [Text(tex.strip())])


def _is_in_math(element: Element) -> bool:
    return isinstance(parent := element.parent, Element) and parent.closest("math") is not None


def _replace_script(script: Element) -> None:
    """Replace what MathJax 2 leaves: a preview and the glyphs, and then a script of the source."""
    while isinstance(before := script.previous_sibling, Element | Text):
        if isinstance(before, Text):
            earlier = before.previous_sibling
            if before.data.strip() or not isinstance(earlier, Element):
                break
            before = earlier
        if not before.matches("[class*=MathJax], [class*=MJXc]"):
            break
        before.extract()
    source = re.sub(r"^\s*% <!\[CDATA\[|%\]\]>\s*$", "", script.text)
    script.replace_with(_formula(source, is_displayed="display" in (script.attr("type") or "")))


def _replace_mathml(math: Element, root: Element) -> None:
    whole = math.closest(_TYPESET)
    if whole is None or root not in whole.ancestors or _has_several(whole):
        whole = math
    source = math.select_one(f":scope > semantics > {_SOURCE}")
    stated = (source.text if source else math.attr("data-latex") or "").strip()
    # Without a backslash or a script, alternative text may be words for a screen reader.
    if not stated and re.search(r"[\\^_]", alternative := math.attr("alttext") or ""):
        stated = alternative
    if (wrapped := _STYLE_WRAPPER.fullmatch(stated)) and whole.has_class("mwe-math-element"):
        stated = wrapped[1]
    is_displayed = math.closest(_DISPLAYED) is not None
    whole.replace_with(_formula(stated or tex_of(math), is_displayed=is_displayed))


def _has_several(whole: Element) -> bool:
    return len(whole.find_all("math", limit=2)) > 1


def _replace_source(holder: Element) -> None:
    """Replace TeX that a script has yet to typeset, or that a picture of it has as its text."""
    if holder.tag == "img":
        if alt := holder.attr("alt"):
            holder.replace_with(_formula(alt, is_displayed=False))
        return
    for node in list(holder):
        if not isinstance(node, Text):
            continue
        if found := _WHOLE.fullmatch(node.data.strip()):
            if holder.closest(_VERBATIM) is None:
                node.replace_with(_formula_of(found))
        else:
            _replace_delimited(node)


def _has_typesetter(root: Element, found: Survey) -> bool:
    *_, top = root, *root.ancestors
    head = top.find("head")
    scripts = (*found.by_tag["script"], *(head.iter_elements("script") if head else ()))
    return any(script.matches(_TYPESETTER) for script in scripts)


def _replace_delimited(node: Text) -> None:
    if not isinstance(parent := node.parent, Element) or parent.closest(_VERBATIM):
        return
    text, done = node.data, 0
    for found in _DELIMITED.finditer(text):
        node.insert_before(Text(text[done : found.start()]), _formula_of(found))
        done = found.end()
    node.data = text[done:]


def _formula_of(found: re.Match[str]) -> Element:
    assert found.lastgroup
    return _formula(found[found.lastgroup], is_displayed=found.lastgroup != "inline")
