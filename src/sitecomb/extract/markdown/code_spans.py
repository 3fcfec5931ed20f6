"""Makes each `<code>` a span that Markdown can write: plain text that touches no other span."""

from turbohtml import Comment, Element, Text

_MARKING = ("a", "b", "i", "del")


def free_code(root: Element) -> None:
    """Turn code inside out where it holds links or strikes.

    Bold and italics move out only if they cover all of it: code in pieces is hard to search for.
    """
    for code in dict.fromkeys(each.parent for each in root.select("code > *")):
        assert isinstance(code, Element)
        if code.tag == "code" and code.parent is not None:
            _turn_inside_out(code)
    for blank in [each for each in root.iter_elements("code") if not each.text.strip()]:
        blank.unwrap()


def _turn_inside_out(code: Element) -> None:
    while len(code) == 1 and isinstance(only := code[0], Element) and only.tag in _MARKING:
        code.tag, only.tag = only.tag, "code"
        if code.tag == "a":
            code.attrs["href"] = only.attr("href")
        code = only
    if len(code) == 1 and isinstance(code[0], Text):
        return
    inner = list(code.iter_elements())
    for element in inner:
        if element.tag in ("b", "i", "code"):
            element.unwrap()
    if any(element.tag in ("a", "del") for element in inner):
        for text in [node for node in code.descendants if isinstance(node, Text)]:
            text.wrap(Element("code"))
        code.unwrap()


def join_code(root: Element) -> None:
    """Join the code spans that touch, whose backticks would run together."""
    for code in root.select("code + code"):
        before = code.previous_sibling
        while isinstance(before, Comment) or (isinstance(before, Text) and not before.data):
            before = before.previous_sibling
        if isinstance(before, Element) and before.tag == "code":
            before.append(code)
            code.unwrap()
