import json

import pytest

from sitecomb.config.languages import parse_language
from sitecomb.documents.text import PageText
from sitecomb.extract.language import judge
from tests.support import needs
from tests.support.prose import ARABIC, CHINESE, ENGLISH, FRENCH, GERMAN, JAPANESE, RUSSIAN


def judged(*lines, title=""):
    return judge(PageText(title, [], "\n\n".join(lines)))


def languages(*lines):
    return [language for _, language in judged(*lines).paragraphs]


def test_the_declaration_of_human_rights_is_told_in_each_known_language():
    cases = json.loads((needs.shared("languages") / "cases.json").read_bytes())
    # The detector does not know Swahili.
    cases = [case for case in cases if case["lang"] != "sw"]

    assert len(cases) == 31
    assert [list(judged(case["text"]).weights) for case in cases] == [
        [parse_language(case["lang"])] for case in cases
    ]


def test_the_title_comes_first_and_then_a_line_each():
    prose = judge(
        PageText("Horaires", ["a summary"], f"{FRENCH}\n\n \xa0\n\n  un\ndeux\u2028trois")
    )

    assert [text for text, _ in prose.paragraphs] == ["Horaires", FRENCH, "un", "deux", "trois"]


def test_the_same_words_weigh_about_the_same_in_any_script():
    weights = judged(ENGLISH, FRENCH, GERMAN, ARABIC, RUSSIAN, CHINESE, JAPANESE).weights

    assert weights.keys() == {"eng", "fra", "deu", "ara", "rus", "cmn", "jpn"}
    assert max(weights.values()) < 2 * min(weights.values())


def test_one_paragraph_among_hundreds_is_noticed():
    lines = [f"{ENGLISH} {number}" for number in range(500)]
    lines.insert(317, FRENCH)

    assert languages(*lines) == ["eng"] * 317 + ["fra"] + ["eng"] * 183


def test_headings_go_with_their_text():
    found = languages(
        "Opening hours", ENGLISH, "Prêt", FRENCH, "Contact", FRENCH, "المكتبة", ARABIC
    )

    assert found == ["eng"] * 2 + ["fra"] * 4 + ["ara"] * 2


def test_a_heading_of_chinese_characters_on_a_japanese_page_is_japanese():
    assert languages("図書館", JAPANESE) == ["jpn", "jpn"]


def test_an_untranslated_line_does_not_pass_for_the_pages_language():
    assert languages(FRENCH, "This is not yet translated", FRENCH) == ["fra", None, "fra"]


def test_a_menu_of_languages_brings_none_of_them():
    menu = ["Deutsch", "Español", "Français", "Русский", "العربية", "日本語", "Ελληνικά", "한국어"]

    assert list(judged(*menu, ENGLISH).weights) == ["eng"]


@pytest.mark.parametrize(
    "code",
    [
        "public void paint(Graphics g, Component c, Container p, int x, int y, boolean validate)",
        "for (int i = 0; i < items.length; i++) { total += items[i].price * items[i].count; }",
        "$ apt install libreoffice-writer libreoffice-calc libreoffice-impress thunderbird",
        "report-2021.pdf   04-May-2021 21:37   14M",
        "12,345.67",
    ],
)
def test_code_has_no_language(code):
    assert languages(FRENCH, code, FRENCH) == ["fra", None, "fra"]


def test_latin_names_do_not_hide_another_script():
    line = "使用 apt install network manager gnome desktop 即可安装这些软件包及其依赖。"

    assert languages(line) == ["cmn"]


def test_a_russian_title_is_not_taken_for_a_kindred_language():
    lines = ["Настольная книга администратора Debian", "Пред.", "След.", "Наверх", "Начало"]

    assert list(judged(*lines).weights) == ["rus"]


@pytest.mark.parametrize(("text", "code"), [(FRENCH, "fra"), (GERMAN, "deu"), (ARABIC, "ara")])
def test_a_page_of_short_lines_is_judged(text, code):
    words = text.split()
    lines = [" ".join(words[start : start + 3]) for start in range(0, len(words), 3)]

    assert set(languages(*lines)) == {code}


@pytest.mark.parametrize(
    "lines", [[], ["Welcome"], ["Accueil", "Suite"], ["مرحبا"], ["a.txt  14M", "b.tar.gz  2K"] * 50]
)
def test_a_page_with_few_words_is_not_judged(lines):
    prose = judged(*lines)

    assert prose.weights == {}
    assert not any(language for _, language in prose.paragraphs)


def test_a_very_long_line_has_its_whole_weight():
    weights = judged(" ".join([FRENCH] * 100), ENGLISH).weights

    assert 80 < weights["fra"] / weights["eng"] < 120
