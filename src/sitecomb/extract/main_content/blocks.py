"""A page as a list of text blocks, each of which is kept or dropped whole."""

from typing import Any

from turbohtml import Element, Text

from sitecomb.extract.main_content.names import BITS, Vocabulary

# The number is a feature of the model, so similar tags are close together.
BLOCK_TAGS = {
    **{f"h{level}": level for level in range(1, 6)},
    **dict.fromkeys(("h6", "summary", "dt"), 6),
    **{tag: 7 + n for n, tag in enumerate(("pre", "blockquote", "p", "dd", "li"))},
    **dict.fromkeys(("td", "th", "caption"), 12),
    **dict.fromkeys(("div", "section", "article", "main", "body", "center", "details"), 13),
    **dict.fromkeys(("ul", "ol", "dl", "table", "tr", "header", "hgroup", "address"), 14),
    **dict.fromkeys(("figure", "figcaption", "aside", "form", "fieldset", "legend"), 15),
    **dict.fromkeys(("nav", "footer", "noscript", "menu", "dialog"), 15),
}
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
# The share of an element's weight that its children inherit.
INHERITANCE = 0.85
_LINK, _PREFORMATTED = BITS["link"], BITS["preformatted"]
_UNKNOWN = (0.0, 0)


class Box:
    """An element that has text in it. Its blocks are `blocks[start:end]`.

    No box refers to itself or to a child: a cycle would keep the page's whole tree alive until the
    next garbage collection.
    """

    __slots__ = (
        *(
            "container",
            "element",
            "end",
            "group",
            "kinds",
            "lowest",
            "name",
            "named",
            "own",
            "parent",
        ),
        *("path", "start", "tag", "weight"),
    )
    element: Element
    tag: str
    name: str  # its class and id
    parent: "Box"  # the root has none
    container: int  # the number of the nearest box that is not inline, which may be its own
    own: float  # the weight of its tag and name
    weight: float  # with what it inherits
    lowest: float  # the least `own` from the root down to it
    named: int  # its own kinds
    kinds: int  # with its ancestors'
    path: int  # equal for boxes that have the same tags from the root down
    start: int
    end: int
    group: int


class Block:
    """A run of text between two edges of elements that are not inline."""

    __slots__ = ("box", "first", "linked", "nodes", "text")

    def __init__(self, box: Box, first: Box) -> None:
        self.box = box
        self.first = first  # the parent of its first text node
        self.nodes: list[Text] = []
        self.text = ""
        self.linked = 0  # how many of its characters are in links


def is_made_of_links(blocks: list[Block]) -> bool:
    return sum([block.linked for block in blocks]) > 0.7 * sum(
        [len(block.text) for block in blocks]
    )


def split(root: Element, vocabulary: Vocabulary) -> tuple[list[Block], list[Box]]:
    """Return the blocks and the boxes, both in document order.

    This is the one walk over the nodes, and a third of the time of extraction.
    """
    boxes = [_root_box(root)]
    box_of: dict[object, Box] = {root: boxes[0]}
    blocks: list[Block] = []
    rate, tags = vocabulary.rate, vocabulary.tags
    block = Block(boxes[0], boxes[0])
    container, count = -1, 0
    parts: list[str] = []
    element: Any
    for node in root.descendants:
        if type(node) is not Text or not (text := node.data.strip()):
            continue
        element = node.parent
        unseen = []
        while (box := box_of.get(element)) is None:
            unseen.append(element)
            element = element.parent
        while unseen:
            element = unseen.pop()
            tag = element.tag
            is_block = tag in BLOCK_TAGS and not (box.kinds & _PREFORMATTED)
            if not is_block and box.container == container and tag != "a":
                # Markup in the middle of a block has no bearing on it.
                box_of[element] = box
                continue
            parent, box = box, Box()
            name = element.attr("class") or ""
            if is_block:
                box.container = len(boxes)
                box.start = count
                box.path = hash((parent.path, tag))
                if other := element.attr("id"):
                    name = f"{name} {other}"
            else:
                box.container = parent.container
                box.start = count - (parent.container == container)
                box.path = parent.path
            own, kinds = tags.get(tag, _UNKNOWN)
            if name:
                weight, more = rate(name)
                own += weight
                kinds |= more
            box.element, box.tag, box.name = element, tag, name
            box.parent, box.end, box.own = parent, 0, own
            box.weight = own + INHERITANCE * parent.weight
            box.lowest = own if own < parent.lowest else parent.lowest
            box.named, box.kinds = kinds, kinds | parent.kinds
            box_of[element] = box
            boxes.append(box)
        if box.container != container:
            block.text = " ".join(parts)
            container = box.container
            block, parts = Block(boxes[container], box), []
            blocks.append(block)
            count += 1
        box.end = count
        block.nodes.append(node)
        parts.append(text)
        if box.kinds & _LINK:
            block.linked += len(text) + 1
    block.text = " ".join(parts)
    for box in boxes[:0:-1]:
        if box.end > box.parent.end:
            box.parent.end = box.end
    return blocks, boxes


def _root_box(root: Element) -> Box:
    box = Box()
    box.element, box.tag, box.name = root, root.tag, ""
    box.own = box.weight = box.lowest = 0.0
    box.container = box.named = box.kinds = box.path = box.start = box.end = box.group = 0
    return box
