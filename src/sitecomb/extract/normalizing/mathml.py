"""Converts presentation MathML to TeX. Most symbols stay Unicode, which KaTeX and MathJax read."""

import re

from turbohtml import Element, Node, Text

_LAYOUTS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "munderover": r"\overset{{{2}}}{{\underset{{{1}}}{{{0}}}}}",
}
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^"}
_LIMITS = {"munder": "_", "mover": "^", "munderover": "_^"}
_ACCENTS = {
    **dict.fromkeys("^ˆ\u0302", "hat"),
    **dict.fromkeys("~˜\u0303", "tilde"),
    **dict.fromkeys("¯‾―_\u0304\u0305", "overline"),
    **dict.fromkeys("→\u20d7", "vec"),
    **dict.fromkeys("˙.\u0307", "dot"),
    **dict.fromkeys("¨\u0308", "ddot"),
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_FUNCTIONS = re.compile(
    "(?:arc)?(?:sin|cos|tan)|(?:sin|cos|tan|cot)h|cot|sec|csc|log|ln|exp|lim|max|min|sup|inf|det|gcd"
)
_TAKES_LIMITS = re.compile(r"[∐∬∭∮⋀⋁⋂⋃⨁⨂]|\\(?:sum|prod|int|lim|max|min|sup|inf) ")
_UNSHOWN = ("annotation", "annotation-xml", "mphantom", "none")
_CHARACTERS = str.maketrans(
    {
        **{each: f"\\{each}" for each in "{}#$%&_"},
        **dict.fromkeys("\u2061\u2062\u2063\u2064", ""),  # operators that are never drawn
        "\\": r"\backslash ",
        "^": r"\hat{}",
        "~": r"\sim ",
        "∑": r"\sum ",
        "∏": r"\prod ",
        "∫": r"\int ",
        "−": "-",
        "′": "'",
    }
)
_ONE_TOKEN = re.compile(r"[^\\]|\\[a-zA-Z]+ |\\.")
_ONE_BASE = re.compile(r"[\d.]+|\\[a-z]+\{\w*\}|\([^()]*\)")
_DEEPEST = 60


def tex_of(node: Node, depth: int = 0) -> str:
    """Return the TeX for an element of MathML. An unknown element is the row of its children."""
    if isinstance(node, Text):
        return node.data.strip().translate(_CHARACTERS)
    if not isinstance(node, Element) or node.tag in _UNSHOWN:
        return ""
    if node.tag in ("mi", "mn", "mo", "mtext", "ms") or depth > _DEEPEST:
        return _token(node)
    children = [each for each in node if isinstance(each, Element) or each.text.strip()]
    parts = [tex_of(each, depth + 1) for each in children]
    return _scripted(node.tag, parts, children) or _laid_out(node, parts, children)


def _token(element: Element) -> str:
    text = re.sub(r"\s+", " ", element.text)
    if element.tag in ("mtext", "ms"):
        escaped = re.sub(r"[{}#$%&_]", r"\\\g<0>", text.replace("\\", "∖"))
        return rf"\text{{{escaped}}}" if text.strip() else " "
    text = text.strip()
    if _FUNCTIONS.fullmatch(text):
        return f"\\{text} "
    font = _FONTS.get(element.attr("mathvariant") or "")
    if font is None and len(text) > 1 and text.isalpha():
        font = "mathrm"
    text = text.translate(_CHARACTERS)
    return f"\\{font}{{{text}}}" if font else text


def _scripted(tag: str, parts: list[str], children: list[Node]) -> str | None:
    """Return a base with its scripts, limits or accent, if the element is one."""
    if len(parts) < 2:
        return None
    base, *scripts = parts
    if tag == "mover" and (accent := _ACCENTS.get(children[1].text.strip())):
        return f"\\{accent}{{{base}}}"
    signs = _SCRIPTS.get(tag) or (_LIMITS.get(tag) if _TAKES_LIMITS.fullmatch(base) else None)
    if signs is None or len(signs) != len(scripts):
        return None
    written = [
        script if set(script) == {"'"} else sign + _grouped(script)
        for sign, script in zip(signs, scripts, strict=True)
    ]
    return (base if _ONE_BASE.fullmatch(base) else _grouped(base)).rstrip() + "".join(written)


def _laid_out(element: Element, parts: list[str], children: list[Node]) -> str:
    tag = element.tag
    if tag in _LAYOUTS and len(parts) == 2 + (tag == "munderover"):
        if re.fullmatch(r"0(?:\.0*)?[a-z]*", element.attr("linethickness") or ""):
            return rf"{{{parts[0]} \atop {parts[1]}}}"
        return _LAYOUTS[tag].format(*parts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{_row(parts)}}}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mspace":
            return " "
        case "mfenced":
            opening, closing, separators = (
                (element.attr(name, default) or "").strip()
                for name, default in (("open", "("), ("close", ")"), ("separators", ","))
            )
            inside = separators[:1].translate(_CHARACTERS).join(parts)
            return opening.translate(_CHARACTERS) + inside + closing.translate(_CHARACTERS)
        case "mmultiscripts" if parts:
            tags = [each.tag if isinstance(each, Element) else "" for each in children]
            cut = tags.index("mprescripts") if "mprescripts" in tags else len(parts)
            return _pairs(parts[cut + 1 :], "{}") + _grouped(parts[0]) + _pairs(parts[1:cut], "")
    return _row(parts)


def _pairs(scripts: list[str], start: str) -> str:
    written = ["_^"[n % 2] + f"{{{script}}}" for n, script in enumerate(scripts) if script]
    return start + "".join(written) if written else ""


def _row(parts: list[str]) -> str:
    """Join the parts, with a space where a number would otherwise run on into the next."""
    joined = [""]
    for part in filter(None, parts):
        joined.append(f" {part}" if joined[-1][-1:].isdigit() and part[0].isdigit() else part)
    return "".join(joined)


def _grouped(tex: str) -> str:
    return tex if _ONE_TOKEN.fullmatch(tex) else f"{{{tex.strip()}}}"
