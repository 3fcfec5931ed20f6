"""Decides which of a document's paragraphs are headings, and of what level.

Those that the PDF declares are. Others are judged by their fonts, as bookmarks often stop at some
depth, and many PDFs declare nothing.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout import signs
from sitecomb.documents.readers.pdf.layout.geometry import BodyText
from sitecomb.documents.readers.pdf.layout.paragraphs import Draft
from sitecomb.documents.readers.pdf.layout.spans import without_styles
from sitecomb.documents.structure import Heading, Paragraph, Span, Style

_LARGER = 1.12
_LONGEST = 160
_MOST_LINES = 3
_RUNNING_TEXT = 80  # characters
# Tags call these headings too. Without tags, their indent and their repeats give most away.
_BOX_TITLES = frozenset(("note", "tip", "hint", "warning", "caution", "important", "danger"))

_Place = tuple[int, int]  # a page's index, and a draft's on that page


class _Look(NamedTuple):
    """What headings of one level have in common. They sort from the highest level down."""

    smallness: float
    is_light: bool
    depth: int  # of its number: 2 for "3.1"
    is_lower_case: bool
    is_italic: bool


def mark_headings(pages: list[list[Draft]], body: BodyText) -> None:
    """Replace the block of each draft that is a heading."""
    texts = {
        (number, index): "".join(span.text for span in draft.block.spans)
        for number, drafts in enumerate(pages)
        for index, draft in enumerate(drafts)
        if isinstance(draft.block, Paragraph) and (draft.level or _stands_out(draft, body))
    }
    looks = {place: _look(pages[place[0]][place[1]], text) for place, text in texts.items()}
    found = {
        (number, index): level
        for (number, index), text in texts.items()
        if (level := pages[number][index].level) and not _is_label(text)
    }
    declared = {looks[place] for place in found}
    _add_levels(found, list(_by_font(pages, texts, looks, declared, body)), looks)
    for (number, index), level in found.items():
        draft = pages[number][index]
        assert isinstance(draft.block, Paragraph)
        spans = without_styles(draft.block.spans, Style.BOLD, *[Style.ITALIC] * draft.is_italic)
        pages[number][index] = draft._replace(block=Heading(level, spans))
    for drafts in pages:
        _join_chapter_numbers(drafts, body)


def _stands_out(draft: Draft, body: BodyText) -> bool:
    if draft.is_entry or draft.has_bullet:
        return False
    is_emphatic = draft.is_bold or draft.is_italic
    return draft.size > _LARGER * body.size or (is_emphatic and draft.size > 0.85 * body.size)


def _look(draft: Draft, text: str) -> _Look:
    number = signs.SECTION_NUMBER.match(text)
    depth = number[1].rstrip(".").count(".") + 1 if number else 1
    size = round(2 * draft.size) / 2
    return _Look(-size, not draft.is_bold, depth, not text.isupper(), draft.is_italic)


def _is_label(text: str) -> bool:
    """Return whether this names a table, a figure or a box."""
    return bool(signs.CAPTION.match(text)) or signs.key_of(text) in _BOX_TITLES


def _reads_as_title(draft: Draft, text: str) -> bool:
    if len(text) > _LONGEST or draft.lines > _MOST_LINES or signs.BULLET.match(text):
        return False
    letters = sum(map(str.isalpha, text))
    is_sentence = text[-1] in ".,;。" and not (draft.is_bold and signs.SECTION_NUMBER.match(text))
    return letters > 1 and 3 * letters > len(text) and not is_sentence


def _by_font(
    pages: list[list[Draft]],
    texts: dict[_Place, str],
    looks: dict[_Place, _Look],
    declared: set[_Look],
    body: BodyText,
) -> Iterator[_Place]:
    """Yield the places of the headings that the PDF does not declare."""
    titles = {p for p, text in texts.items() if _reads_as_title(pages[p[0]][p[1]], text)}
    repeats = Counter(texts[place] for place in titles)
    # A large font that is mostly used for sentences is that of a preface or a slide's text.
    balance: Counter[_Look] = Counter()
    for place, look in looks.items():
        balance[look] += 1 if place in titles else -2
    later = {looks[place] for place in titles if place[0]}
    largest = max((pages[0][index].size for number, index in titles if not number), default=0)
    for place in sorted(titles):
        (number, index), text, look = place, texts[place], looks[place]
        draft, following = pages[number][index], pages[number][index + 1 : index + 2]
        if (
            draft.level
            or _is_label(text)
            or (signs.CHAPTER.fullmatch(text) and following and following[0].level)
        ):
            continue
        is_numbered = bool(signs.SECTION_NUMBER.match(text))
        is_aside = draft.indent > draft.size and not draft.is_centred
        if draft.size > _LARGER * body.size:
            is_heading = balance[look] > 0 and not (is_aside and repeats[text] > 1)
            if not (number or is_numbered or draft.size == largest):
                # Under a title come its authors, whose font is large too.
                after = looks.get((number, index + 1))
                has_part = after is not None and {look, after} <= later and after[:2] > look[:2]
                is_brief = draft.is_bold and len(pages) < 3
                is_heading &= has_part or is_brief or _leads_text(following, body)
        elif is_numbered and (draft.is_bold or look.depth > 1 or draft.is_centred):
            is_heading = _leads_text(following, body) or look.depth > 1 or draft.is_centred
            is_heading = is_heading or any(each.is_bold for each in following)
        else:
            is_heading = draft.is_bold and (
                not declared or (look in declared and not look.is_lower_case)
            )
            is_heading &= not is_aside and (repeats[text] < 3) and text[-1] not in ":："
            is_heading &= not text[0].islower() and _leads_text(following, body)
        if is_heading:
            yield place


def _leads_text(following: list[Draft], body: BodyText) -> bool:
    """Return whether the next block is the sort that starts a section."""
    if not following:
        return False
    draft = following[0]
    if not isinstance(draft.block, Paragraph):
        return True
    text = "".join(span.text for span in draft.block.spans)
    if draft.size > 1.05 * body.size or draft.is_bold:
        return False
    is_item = draft.has_bullet or signs.BULLET.match(text) or signs.ITEM_NUMBER.match(text)
    is_prose = len(text) > _RUNNING_TEXT or signs.SENTENCE_END.search(text[-2:])
    return bool(is_item or is_prose) and "\n" not in text


def _add_levels(
    found: dict[_Place, int], guessed: list[_Place], looks: dict[_Place, _Look]
) -> None:
    """Give each look its declared level, or else one below the headings that it mostly follows."""
    votes: dict[object, Counter[int]] = defaultdict(Counter)
    for place, level in found.items():
        votes[looks[place]][level] += 1
        votes[looks[place][:3]][level] += 1
    by_look: dict[_Look, list[_Place]] = defaultdict(list)
    for place in guessed:
        by_look[looks[place]].append(place)
    for look in sorted(by_look):
        own = votes[look] or votes[look[:3]]
        if not own:
            higher = sorted(place for place in found if looks[place] < look)
            before = (bisect(higher, place) for place in by_look[look])
            own = Counter(found[higher[index - 1]] + 1 if index else 1 for index in before)
        found |= dict.fromkeys(by_look[look], own.most_common(1)[0][0])


def _join_chapter_numbers(drafts: list[Draft], body: BodyText) -> None:
    """Make one heading of "Chapter 3" and the title under it."""
    for index in range(len(drafts) - 2, -1, -1):
        label, title = drafts[index], drafts[index + 1]
        if not isinstance(label.block, Paragraph | Heading) or not isinstance(title.block, Heading):
            continue
        text = "".join(span.text for span in label.block.spans)
        if _LARGER * body.size < label.size <= title.size and signs.CHAPTER.fullmatch(text):
            spans = [Span(f"{text} "), *title.block.spans]
            drafts[index : index + 2] = [title._replace(block=title.block._replace(spans=spans))]
