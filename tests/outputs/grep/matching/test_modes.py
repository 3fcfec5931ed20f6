import pytest

from sitecomb.outputs.grep.matching import make_matcher

MODES = ["default", "exact", "fuzzy", "regex"]


def found(keyword, text, mode="default", **options):
    return [text[start:end] for start, end in make_matcher(keyword, mode, **options).find(text)]


@pytest.mark.parametrize("mode", ["default", "fuzzy"])
@pytest.mark.parametrize(
    ("keyword", "spelling"),
    [
        ("definition", "DeFINITION"),
        ("definition", "de\ufb01nition"),
        ("definition", "defi\xadni\u200btion"),
        ("strasse", "Straße"),
        ("ΟΔΟΣ", "οδος"),
        ("linux", "Ｌｉｎｕｘ"),
        ("ガイド", "ｶﾞｲﾄﾞ"),
        ("café", "cafe\u0301"),
        ("việt", "viê\u0323t"),
        ("l'utilisateur", "l’utilisateur"),
        ('a "b" c', "a “b” c"),
        ("1990-95", "1990–95"),
        ("كتب", "كَتَبَ"),
        ("كتاب", "كتـــاب"),
        ("سلام", "ﺳﻼﻡ"),
        ("thread safe", "thread\r\n   safe"),
        ("thread  safe", "thread\xa0safe"),
        ("thread safe", "thread\n\nsafe"),
        ("understandable", "under-\nstandable"),
        ("understandable", "under- \r\n  standable"),
        ("understandable", "under\xad\nstandable"),
        ("understandable", "under\ufffestandable"),
        ("understandable", "under\ufffe\r\nstandable"),
        ("well-known", "well-\nknown"),
        ("well-known", "well\ufffeknown"),
        ("pre- and post", "pre-\nand post"),
        ("淡々と最期", "淡々と\r\n最期"),
        ("尾崎、淡々", "尾崎、\n淡々"),
        ("C++", "c++"),
        ("...", "…"),
    ],
)
def test_typesetting_does_not_hide_a_keyword(keyword, spelling, mode):
    assert found(keyword, f"Æ\u200b\ufb03 0 {spelling} 0", mode, edits=0) == [spelling]


@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("cafe", "café cafe\u0301"),
        ("café", "cafe"),
        ("하", "한"),
        ("カ", "ガ"),
        ("wellknown", "well-known well known well- known well\nknown"),
        ("well-known", "wellknown well known well- known"),
        ("well known", "well-known wellknown"),
        ("19901995", "1990-\n1995"),
        ("日本語", "日本 語"),
    ],
)
def test_accents_and_what_is_inside_a_line_count_by_default(keyword, text):
    assert found(keyword, text) == []


@pytest.mark.parametrize("mode", ["default", "fuzzy"])
@pytest.mark.parametrize("gap", ["\t", "\n\n", "\r\n\r\n", "\f", "-\n\n", "-\t"])
def test_no_word_runs_across_cells_or_paragraphs(gap, mode):
    assert found("foobar", f"foo{gap}bar", mode) == []
    assert found("東京都庁", f"東京{gap}都庁", mode) == []


def test_two_hits_in_one_ligature_do_not_overlap():
    assert found("f", "o\ufb00 f") == ["\ufb00", "f"]


def test_exact_is_a_case_sensitive_literal():
    assert found("a.B", "a.B a.b axB a.\xadB", "exact") == ["a.B"]


def test_a_regex_sees_lines_and_reports_no_empty_match():
    assert found(r"^\d*$", "12\n\nx3\n45", "regex") == ["12", "45"]


@pytest.mark.parametrize(
    ("keyword", "spelling"),
    [
        ("ete", "été"),
        ("lodz", "Łódź"),
        ("usa", "U.S.A"),
        ("thread safe", "thread-safe"),
        ("thread-safe", "thread safe"),
        ("e-mail", "email"),
        ("שלום", "שָׁלוֹם"),
        ("احمد", "أحمد"),
    ],
)
def test_fuzzy_spends_no_edit_on_diacritics_or_punctuation(keyword, spelling):
    assert found(keyword, f"({spelling})", "fuzzy", edits=0) == [spelling]


@pytest.mark.parametrize(
    ("keyword", "near", "far"),
    [
        ("cat", "cat", "cot"),
        ("form", "from", "frum"),
        ("receive", "recieve", "recievd"),
        ("database", "dtaabaze", "dtaobaze"),
        ("thread safe", "thraedsafe", "thraedsofe"),
        ("библиотека", "библеатека", "бублеатека"),
        ("المكتبة", "المكنبة", "الهكنبة"),
        ("東京都庁舎", "東京府庁舎", "東北府庁舎"),
        ("C++", "C++", "C c+ C#"),
        ("C#", "C#", "C c++"),
    ],
)
def test_longer_keywords_allow_more_typos(keyword, near, far):
    assert found(keyword, f"{far}\t{near}", "fuzzy") == [near]


def test_an_exact_hit_and_a_typo_are_both_counted():
    text = "depricated, deprecated deprecated"

    assert found("deprecated", text, "fuzzy") == ["depricated", "deprecated", "deprecated"]


def test_the_number_of_edits_can_be_chosen():
    assert found("cat", "cot", "fuzzy", edits=1) == ["cot"]
    assert found("deprecated", "depricated", "fuzzy", edits=0) == []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("keyword", "text", "count"),
    [
        ("cat", "cat, concat cats (cat) cat5 cat\xadalog caté", 2),
        ("a a", "aa a a", 1),
        ("東京", "私は東京に行く", 1),
        ("PDF", "このPDFを", 1),
        ("Java", "Java™", 1),
        ("कम", "कम कमी", 1),
    ],
)
def test_whole_words_end_where_a_reader_would_end_them(keyword, text, count, mode):
    assert found(keyword, text, mode, whole_words=True) == [keyword] * count


@pytest.mark.parametrize("mode", MODES)
def test_a_whole_word_may_end_in_a_symbol(mode):
    keyword = r"C\+\+" if mode == "regex" else "C++"

    assert found(keyword, "C++ ObjC++ (C++)", mode, whole_words=True) == ["C++", "C++"]


@pytest.mark.parametrize("pattern", ["(?i)cat|catalog", "(?ix) cat | catalog # either"])
def test_a_whole_word_regex_keeps_its_flags_and_tries_every_choice(pattern):
    assert found(pattern, "Catalog cats", "regex", whole_words=True) == ["Catalog"]


@pytest.mark.parametrize("mode", ["default", "fuzzy"])
def test_hits_are_placed_rightly_all_through_a_long_text(mode):
    text = "\ufb03\u200b é, — under-\r\nstandable 語\n語 " * 5000

    assert found("understandable", text, mode) == ["under-\r\nstandable"] * 5000


def test_typos_are_found_all_through_a_long_text():
    assert (
        found("understandable", "an undrestandible " * 4000, "fuzzy") == ["undrestandible"] * 4000
    )


@pytest.mark.parametrize("mode", ["default", "fuzzy"])
@pytest.mark.parametrize("filler", [" ", "-", "\n", "\u200b", "\u0301\u0323", "\ud800"])
def test_long_runs_of_odd_characters_are_passed_over(filler, mode):
    assert found("word", f"w{filler * 100_000}x word", mode) == ["word"]


@pytest.mark.parametrize(
    ("keyword", "mode", "edits", "complaint"),
    [
        ("", "exact", None, "empty"),
        ("x" * 1001, "default", None, "longer than"),
        (" \xad", "default", None, "only spaces or marks"),
        ("\u064e", "fuzzy", None, "only spaces or marks"),
        ("(", "regex", None, "not valid"),
        ("a{99999999999999999999}", "regex", None, "not valid"),
        ("cat", "fuzzy", 3, "anything would match"),
        ("C++", "fuzzy", 2, "anything would match"),
    ],
)
def test_a_hopeless_keyword_is_refused_with_a_reason(keyword, mode, edits, complaint):
    with pytest.raises(ValueError, match=complaint):
        make_matcher(keyword, mode, edits=edits)
