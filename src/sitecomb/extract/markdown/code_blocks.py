"""Takes code blocks out of a tree before it is rendered, and puts them back untouched."""

import re
from itertools import islice

from turbohtml import Element, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.characters import CODE_MARK

_LINES = ("br", "div", "p", "li", "tr", "pre")
_GUTTERS = ".linenos, .lineno, .line-number, .ln, .lnt, .gutter, button"
_WRAPPERS = 3
_NAME = r"([a-z0-9][\w+#.-]{0,30})"
_LANGUAGE_CLASS = re.compile(
    rf"(?:^|\s)(?:language-|lang-|highlight-(?:source-|text-)?|brush:\s*|sourcecode\s+|src-){_NAME}",
    re.ASCII,
)
_BESIDE_HIGHLIGHTER = re.compile(rf"(?:hljs|highlight|code) {_NAME}|{_NAME} hljs", re.ASCII)
_LANGUAGE = re.compile(_NAME, re.ASCII)
_NO_LANGUAGE = ("default", "none", "plain", "plaintext", "nohighlight", "undefined", "notranslate")
_TICKS = re.compile(r"```+")
_PLACEHOLDER = re.compile(f"{CODE_MARK}([0-9]+){CODE_MARK}")
_LIST_MARKER = re.compile(r"[^>]")


def take_code_blocks(root: Element) -> list[CodeBlock]:
    """Return the code blocks, leaving a numbered placeholder in each `<pre>`."""
    blocks: list[CodeBlock] = []
    if root.find("pre") is None:
        return blocks
    for inner in root.select("pre pre"):
        inner.tag = "div"
    for pre in list(root.iter_elements("pre")):
        code = _code(pre)
        if not code.strip() or _is_gutter(pre, code):
            pre.extract()
            continue
        blocks.append(CodeBlock(code, _language(pre)))
        pre.set_text(f"{CODE_MARK}{len(blocks) - 1}{CODE_MARK}")
    return blocks


def put_back(rendered: str, blocks: list[CodeBlock], *, is_fenced: bool) -> str:
    """Replace each placeholder, which ends its line, with its code."""

    def block(found: re.Match[str]) -> str:
        taken = blocks[int(found[1])]
        if not is_fenced:
            return taken.code
        return _fenced(taken, rendered[rendered.rfind("\n", 0, found.start()) + 1 : found.start()])

    return _PLACEHOLDER.sub(block, rendered) if blocks else rendered


def _fenced(block: CodeBlock, containers: str) -> str:
    """Return the block as it follows the markers of the lists and quotes that hold it."""
    fence = "`" + max(_TICKS.findall(block.code), key=len, default="``")
    fenced = f"{fence}{block.language}\n{block.code}\n{fence}"
    return fenced.replace("\n", "\n" + _LIST_MARKER.sub(" ", containers))


def _code(pre: Element) -> str:
    if pre.select_one("[class]") is not None:
        pre.remove(_GUTTERS)
    # The mark stands for the edge of a block, which ends a line only if nothing else has.
    lines = [line for line in pre.iter_elements(_LINES) if line != pre]
    for line in lines:
        if line.tag == "br":
            line.insert_after(Text("\n"))
        else:
            line.insert_before(Text(CODE_MARK))
            line.insert_after(Text(CODE_MARK))
    code = pre.text
    if lines:
        code = re.sub(f"(?<=[^\n{CODE_MARK}]){CODE_MARK}++(?!\n)", "\n", code)
    return code.replace(CODE_MARK, "").removesuffix("\n")


def _is_gutter(pre: Element, code: str) -> bool:
    """Whether this is the column of line numbers that a highlighter puts beside the code."""
    if not code.lstrip()[:1].isdecimal() or (cell := pre.closest("td")) is None:
        return False
    beside = next((node for node in cell.next_siblings if isinstance(node, Element)), None)
    if beside is None or beside.find("pre") is None:
        return False
    names = f"{cell.attr('class')} {pre.attr('class')}"
    is_named = "line" in names or "gutter" in names or "lnt" in names
    return is_named and all(map(str.isdecimal, code.split()))


def _language(pre: Element) -> str:
    inner = pre.find("code")
    own = [pre] if inner is None else [inner, pre]
    table = pre.closest("table")
    # A table that adds line numbers stands between the code and its wrappers.
    around = [*islice(pre.ancestors, _WRAPPERS)]
    if table is not None and "highlight" in (table.attr("class") or ""):
        around += [table, *islice(table.ancestors, _WRAPPERS)]
    for element in (*own, *around):
        if not isinstance(element, Element):
            break
        stated = element.attr("data-language") or element.attr("data-lang") or ""
        classes = (element.attr("class") or "").lower()
        found = _LANGUAGE.fullmatch(stated.lower()) or _LANGUAGE_CLASS.search(classes)
        if found := found or _BESIDE_HIGHLIGHTER.fullmatch(classes):
            name = found[found.lastindex or 1]
            if name not in _NO_LANGUAGE and element.tag not in ("body", "html"):
                return name
    return ""
