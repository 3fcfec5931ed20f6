"""Writes a formula in MathML, or in Office's own markup, on one line: `(a+b)/2`, `x^2`."""

import re
from collections.abc import Iterator

from sitecomb.documents.readers.xml_events import Event, Open, inside, skip

_TOKENS = frozenset(("t", "mi", "mn", "mo", "mtext", "ms"))
_UNSEEN = frozenset(("annotation", "annotation-xml", "mphantom", "del", "moveFrom"))
# What stands before each operand but the first.
_SIGNS = {
    **dict.fromkeys(("mfrac", "f"), "/"),
    **dict.fromkeys(("msup", "sSup", "limUpp"), "^"),
    **dict.fromkeys(("msub", "sSub", "munder", "limLow"), "_"),
    **dict.fromkeys(("msubsup", "sSubSup", "munderover"), "_^"),
}
_SEPARATORS = {
    **dict.fromkeys(("mtable", "m", "eqArr", "oMathPara"), "; "),
    **dict.fromkeys(("mtr", "mr"), ", "),
    "func": " ",
}
_NEEDS_NO_BRACKETS = re.compile(r"[\w.]*|.|\([^()]*\)")


def formula_text(stream: Iterator[Event]) -> str:
    """Return the formula in the element just opened."""
    # For each open element: its tag, the text of its children, and the characters that it names.
    stack: list[tuple[str, list[str], dict[str, str]]] = [("", [], {})]
    for event in (content := inside(stream)):
        if isinstance(event, str):
            if stack[-1][0] in _TOKENS:
                stack[-1][1].append(event.replace("\n", " "))
        elif not isinstance(event, Open):
            tag, operands, characters = stack.pop()
            stack[-1][1].append(_written(tag, operands, characters))
        elif event.tag in _UNSEEN:
            skip(content)
        elif event.tag.endswith("Pr"):
            stack[-1][2].update((e.tag, e.get("val")) for e in inside(content) if type(e) is Open)
        else:
            stack.append((event.tag, [], {}))
    return "".join(stack[0][1]).strip()


def _written(tag: str, operands: list[str], characters: dict[str, str]) -> str:
    match tag, operands:
        case _, [first, *rest] if tag in _SIGNS and len(rest) == len(_SIGNS[tag]):
            return _grouped(first) + _after_signs(_SIGNS[tag], rest)
        case "nary", [lower, upper, body]:
            return f"{characters.get('chr', '∫')}{_after_signs('_^', [lower, upper])} {body}"
        case ("rad", [degree, body]) | ("mroot", [body, degree]):
            return f"{_grouped(body)}^(1/{_grouped(degree)})" if degree else f"√{_grouped(body)}"
        case "msqrt", _:
            return f"√{_grouped(''.join(operands))}"
        case "d" | "mfenced", _:
            between = characters.get("sepChr", "|" if tag == "d" else ",").join(operands)
            return characters.get("begChr", "(") + between + characters.get("endChr", ")")
    return _SEPARATORS.get(tag, "").join(operands)


def _after_signs(signs: str, operands: list[str]) -> str:
    return "".join(sign + _grouped(o) for sign, o in zip(signs, operands, strict=True) if o)


def _grouped(operand: str) -> str:
    return operand if _NEEDS_NO_BRACKETS.fullmatch(operand) else f"({operand})"
