import pytest

from sitecomb.config.term_lists import read_terms

NAMES = ["Kowalski, Jan", "Zoë Müller", 'Al "Red" Ray', "#budget"]
PLAIN = "\n".join(NAMES)
CELLS = ['"Kowalski, Jan"', "Zoë Müller", '"Al ""Red"" Ray"', "#budget"]


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_terms(tmp_path / name, **options)


@pytest.mark.parametrize("name", ["names.txt", "names.CSV"])
@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        f"```text\n{PLAIN}\n```\n",
        PLAIN.replace("\n", " \r\n\r\n  ").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode("utf-16"),
        "\n".join(CELLS),
        *("".join(f"{cell}{end}\r\n" for cell in CELLS) for end in (",,", ";", "\t")),
        "sep=;\n" + "\n".join(CELLS),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, name, content):
    assert read(tmp_path, name, content) == NAMES


def test_only_a_sheet_has_a_heading_or_a_cell_of_two_lines(tmp_path):
    assert read(tmp_path, "a.csv", 'Name\n"Jan\nKowalski"\nLi') == ["Jan Kowalski", "Li"]
    assert read(tmp_path, "a.csv", "Case 12\n\nNames\nLi") == ["Li"]
    assert read(tmp_path, "a.csv", "Ray\nName\nLi") == ["Ray", "Name", "Li"]
    assert read(tmp_path, "a.txt", "Name\nLi") == ["Name", "Li"]


def test_commas_in_every_line_need_not_part_columns(tmp_path):
    assert read(tmp_path, "a.csv", "Li, Wei\nRay, Al") == ["Li, Wei", "Ray, Al"]
    assert read(tmp_path, "a.txt", "1,000\n2,500") == ["1,000", "2,500"]


def test_patterns_keep_their_quotes(tmp_path):
    assert read(tmp_path, "a.txt", '".*",\na{1,2},', are_patterns=True) == ['".*",', "a{1,2},"]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.txt", " \n\n", "holds no terms"),
        ("a.csv", "Name\n", "holds no terms"),
        ("a.csv", "Name,Born\nLi,1970", "line 1 has 2 columns"),
        ("a.txt", "Ray\nLi\t1970", "line 2 has 2 columns"),
        ("a.csv", 'Li\n"Ray\nKim', "check its quotes"),
        ("a.xlsx", b"PK\x03\x04", "save the column of terms as CSV"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    ],
)
def test_what_is_no_list_of_terms_is_refused(tmp_path, name, content, problem):
    with pytest.raises(ValueError, match=problem):
        read(tmp_path, name, content)
