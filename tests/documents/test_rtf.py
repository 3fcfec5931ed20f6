import pytest

from sitecomb.documents import read_text
from tests.support.documents import rtf

FONTS = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial Cyr;}{\f2\fcharset128 Mincho;}}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (r"de{\b fi}ni" "\r\n" r"tion\par a\cell b", "definition a b"),
        (FONTS + r"\f0 caf\'e9 {\f1 \'ec\'e8\'f0} \'e9", "café мир é"),
        (FONTS + r"\f2 \'93\'8c\'8b\'9e \'83A\'83\\", "東京 アソ"),
        (r"\deff1" + FONTS + r"\f0\plain \'ff", "я"),
        (r"\ansicpg1253 \'e1", "α"),
        (r"\uc2\u26481\'93\'8c{\uc0\u233}\u-10179??\u-8704??!", "東é😀!"),
        (r"{\upr{?}{\*\ud{\u1103?}}}", "я"),
        (r"one{\footnote note} two{\*\annotation why}", "one two note why"),
        (r"{\headerl top}{\headerr top}{\footer bottom}body", "body top bottom"),
        (
            r"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt box}}{\shprslt{\*\do{\dptxbxtext box}}}}",
            "box",
        ),
        (r"{\field{\*\fldinst HYPERLINK x}{\fldrslt link}}{\*\unknown no}{\deleted no}", "link"),
        (r"{\shp{\*\shpinst{\sp{\sn gtextUNICODE}{\sv art}}}}", "art"),
        (r"{\pict\bin3 }}}}a \{b\}", "a {b}"),
    ],
)
def test_text_is_read_as_a_word_processor_shows_it(written, expected):
    text = read_text(rb"{\rtf1\ansi " + written.encode() + b"}", "letter.doc", "application/msword")

    assert " ".join(text.passages[0].text.split()) == expected
    assert text.gap is None


def test_a_file_cut_short_gives_what_it_has_and_says_so():
    text = read_text(rtf("première", "second")[:-9], "letter.rtf", "")

    assert text.passages[0].text.startswith("première\n")
    assert text.gap == "damaged (cut short)"
