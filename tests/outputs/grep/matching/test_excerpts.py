from sitecomb.outputs.grep.matching.excerpts import excerpt


def around(before, match, after):
    return excerpt(before + match + after, len(before), len(before) + len(match))


def test_an_excerpt_is_one_line():
    assert around("\n a\t\tb ", "c\r\n d", ",\n\ne\n") == ("a b ", "c d", ", e")


def test_each_side_is_cut_between_words():
    before, _, after = around("elephant " * 50, "x", " elephant" * 50)

    assert (before, after) == ("elephant " * 6, " elephant" * 6)


def test_text_without_spaces_is_cut_at_sixty_characters():
    assert around("語" * 500, "x", "語" * 500) == ("語" * 60, "x", "語" * 60)


def test_a_long_match_is_cut_short():
    assert around("", "x" * 5000, "") == ("", "x" * 199 + "…", "")


def test_the_hyphen_mark_of_a_pdf_is_shown_as_a_hyphen():
    assert around("", "under\ufffestand", "") == ("", "under-stand", "")
