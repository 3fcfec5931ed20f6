"""Spells superscripts and subscripts on the line, as `2^n`, `2^(n+1)` and `H_2O`."""

import re

from turbohtml import Element, Node, Text

_ONE_TERM = re.compile(r"[-−+]?(?:\d+(?:[.,]\d+)*|[^\W\d_]+)|\d*[-−+]|\([^()]*\)")
_BRACKETED = re.compile(r"\[.*\]", re.DOTALL)
_CENTS = re.compile(r"[.,]\d\d")
_SIGNS = {"TM": "™", "SM": "℠"}
# The endings of ordinals and abbreviations, which mean the same on the line.
_ENDING = re.compile(r"\d(?:st|nd|rd|e?r|re|[èe]re|[èe]me|nde)s?|\wth|M(?:me|lle)s?", re.IGNORECASE)
# Elsewhere these letters are exponents.
_ENDINGS_BY_LANGUAGE = {"fr": ("e", "es"), **dict.fromkeys(("es", "pt", "it"), ("o", "a"))}
_INLINE = ("a", "b", "strong", "i", "em", "span", "code", "var", "sup", "sub", "font", "small")
_FARTHEST = 8  # steps through the tree in search of a neighbouring character


def spell_script(script: Element) -> None:
    """Add the signs that keep a `<sup>` or `<sub>` from running on from its base."""
    text = script.text.strip()
    if not text:
        return
    before = _neighbour(script, is_before=True)
    if text in _SIGNS:
        script.set_text(_SIGNS[text])
    elif _is_numerator(script):
        script.insert_before(Text(" " if before.isdigit() else ""))
    elif _reads_the_same(script, text, before):
        return
    elif script.tag == "sup" and _leads_to_a_note(script, text):
        _enclose(script, "[", "]")
    # With no base, it is small print, or the number that starts a note or names an isotope.
    elif before.strip() or (script.tag == "sup" and " " not in text):
        after = _neighbour(script, is_before=False)
        runs_on = after.isdigit() or (after.lower() != after.upper() and text[-1].isalpha())
        sign = "^" if script.tag == "sup" else "_"
        opening, closing = (
            (sign, "") if _ONE_TERM.fullmatch(text) and not runs_on else (f"{sign}(", ")")
        )
        if script.find(True) is None:
            _enclose(script, opening, closing)
        else:
            script.insert(0, Text(opening))
            script.append(Text(closing))


def _leads_to_a_note(script: Element, text: str) -> bool:
    link = script.find("a") or script.closest("a")
    return link is not None and "#" in (link.attr("href") or "") and link.text.strip() == text


def _is_numerator(script: Element) -> bool:
    slash = script.next_sibling
    if script.tag != "sup" or not isinstance(slash, Text) or slash.data not in ("/", "⁄"):
        return False
    under = slash.next_sibling
    return (
        isinstance(under, Element) and under.tag == "sub" and (script.text + under.text).isdigit()
    )


def _reads_the_same(script: Element, text: str, before: str) -> bool:
    """Whether it is a sign such as ®, a mark in brackets, cents, a denominator or an ending."""
    if not any(each.isalnum() or each in "+-−∞" for each in text):
        return True
    if script.tag == "sub":
        return before in ("/", "⁄") and text.isdigit()
    if _BRACKETED.fullmatch(text) or (before.isdigit() and _CENTS.fullmatch(text)):
        return True
    if before and before != " " and _ENDING.fullmatch(before + text):
        return True
    stated = script.closest("[lang]") if before.isdigit() or before.isupper() else None
    language = (stated.attr("lang") or "")[:2].lower() if stated else ""
    return text in _ENDINGS_BY_LANGUAGE.get(language, ())


def _enclose(script: Element, opening: str, closing: str) -> None:
    """Put signs around the words, in place of the spaces that pad them."""
    texts = [node for node in script.descendants if isinstance(node, Text) and node.data.strip()]
    texts[0].data = opening + texts[0].data.lstrip()
    words = texts[-1].data.rstrip()
    texts[-1].data = words + closing + texts[-1].data[len(words) :]


def _neighbour(node: Node, *, is_before: bool) -> str:
    """Return the character that is shown next to a node, or nothing at the edge of its line."""
    for _ in range(_FARTHEST):
        sibling = node.previous_sibling if is_before else node.next_sibling
        step = node.parent if sibling is None else sibling
        if step is None or (isinstance(step, Element) and step.tag not in (*_INLINE, "math")):
            break
        if sibling is not None and isinstance(sibling, Element | Text) and (text := sibling.text):
            return text[-1] if is_before else text[0]
        node = step
    return ""
