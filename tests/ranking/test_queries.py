"""What a query finds, and in what order. All of it is asked of one small folder."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sitecomb
from tests.support.articles import PROSE
from tests.support.documents import pdf

FRENCH = "Les bateaux sont amarrés dans le port, où la sécurité des équipages est surveillée."
PAGES = {
    "moorings": "<h1>Moorings</h1><p>The ferry is moored at the north quay.",
    "cranes": f"<h1>Cranes</h1><p>{PROSE} A crane stands on the quay, north of the ferry.",
    "quay": "<h1>Quay</h1><p>Quay, quay and quay again.",
    "api": """<h1>Reference</h1><dl><dt id=join>os.path.join(a, *p)<dd>Puts segments together.
        <dt id=level><code>wal_level</code><dd>How much is logged.
        <dt id=get><code>getOrDefault</code><dd>A value. See also C++ and a ?| b.</dl>""",
    "howto": "<h1>Tips</h1><p>To join the path of an OS, set the level. Then call os.path.join.",
    "fr": f"<h1>Le port</h1><p>{FRENCH} {FRENCH}",
    "ru": "<h1>Порт</h1><p>Новые корабли стоят у причала, и всё ещё ждут погоды.",
    "ar": "<h1>الميناء</h1><p>تصلُ السُّفُنُ إلى المرفأ كل يوم وتحمل البضائع الثقيلة.",
    "ja": "<h1>港</h1><p>東京都の港では、パッケージを毎日船に積みます。",
    "kyoto": "<h1>古都</h1><p>京都の川からメッセージが届きました。",
    "th": "<h1>ท่าเรือ</h1><p>เรือสินค้าจอดที่ท่าเรือทุกวัน",
    "index": "<h1>Guide</h1><p>Read about <a href=b.html>dredging schedules</a> and more.",
    "a": "<h1>Works A</h1><p>Some dredging is done in May.",
    "b": "<h1>Works B</h1><p>Some dredging is done in June.",
    "long": f"<h1>Log</h1>{f'<p>{PROSE}' * 30}<p id=late>An albatross.{f' {PROSE}' * 12}",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    for name, body in PAGES.items():
        page = f"<meta charset=utf-8><nav><a href=/>Sitemenu</a></nav><main>{body}</main>"
        (folder / f"{name}.html").write_text(page, "utf-8")
    (folder / "moorings-copy.html").write_bytes((folder / "moorings.html").read_bytes())
    (folder / "dues.pdf").write_bytes(pdf("Agenda", "Pilotage rises"))
    return folder


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("mooring", "moorings.html"),
        ("MOORS", "moorings.html"),
        ("pilotage", "dues.pdf#page=2"),
        ("albatross", "long.html#late"),
        ("sitemenu", ""),
        ('"north quay"', "moorings.html"),
        ("“north quay”", "moorings.html"),
        ('"north quays"', ""),
        ("ferry -cranes", "moorings.html"),
        ('ferry -"north quay"', "cranes.html"),
        ("-ferry", ""),
        ("?|", "api.html#get"),
        ("default", "api.html#get"),
        ("getordefault", "api.html#get"),
        ("securite", "fr.html"),
        ("bateau amarré", "fr.html"),
        ("équipage", "fr.html"),
        ("корабль", "ru.html"),
        ("ЕЩЕ", "ru.html"),
        ("سفن", "ar.html"),
        ("بضائع", "ar.html"),
        ("東京都", "ja.html"),
        ("ﾊﾟｯｹｰｼﾞ", "ja.html"),
        ("船に積む", "ja.html"),
        ("川", "kyoto.html"),
        ("大阪", ""),
        ("สินค้า", "th.html"),
    ],
)
def test_what_is_found(folder, found, query, expected):
    assert found(query, folder) == expected.split()


@pytest.mark.parametrize(
    ("query", "first", "later"),
    [
        ("quay", "quay.html", "cranes.html"),
        ("quay crane", "cranes.html", "quay.html"),
        ("quay ferry submarine", "moorings.html", "quay.html"),
        ("north quay", "moorings.html", "cranes.html"),
        ("os.path.join", "api.html#join", "howto.html"),
        ("wal_level", "api.html#level", "howto.html"),
        ("dredging june", "b.html", "a.html"),
    ],
)
def test_what_comes_first(folder, found, query, first, later):
    results = found(query, folder)

    assert (results[0], later in results) == (first, True)


def test_a_table_of_contents_comes_after_the_page_that_it_names(tmp_path, found):
    (tmp_path / "contents.html").write_text("<h1>Dredging</h1><a href=x.html>Dredging works</a>")
    (tmp_path / "log.html").write_text("<h1>Dredging</h1><p>It works on most days.")

    assert found("dredging", tmp_path) == ["log.html", "contents.html"]


def test_the_words_of_a_link_count_for_its_target(folder, found):
    results = found("dredging", folder)

    assert results.index("b.html") < results.index("a.html")


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("mooring ferries", ["ferry", "moored"]),
        ("albatross", ["albatross"]),
        ("wal_level", ["wal_level"]),
        ("securite", ["sécurité", "sécurité"]),
        ("パッケージ", ["パッケージ"]),
    ],
)
def test_an_excerpt_is_short_and_has_the_words_marked(folder, query, marked):
    best = sitecomb.search(query, folder)[0]

    assert [best.snippet[start:end] for start, end in best.marks] == marked
    assert len(best.snippet) < 250


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("ferries", None),
        ("north fery", "north ferry"),
        ("olbatrozs -quay", "albatross -quay"),
        ("surveilee", "surveillée"),
        ("xylophone", None),
    ],
)
def test_a_misspelt_word_gets_a_suggestion(folder, query, suggestion):
    assert sitecomb.search(query, folder).suggestion == suggestion


_ODD = ['"', "-", "AND", "OR", "NOT", "*", "(", "title:", "^2", "~", "\\", "\0", "\ud800", " quay "]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(_ODD) | st.text(max_size=5)).map("".join))
def test_no_query_is_an_error(folder, query):
    scores = [each.score for each in sitecomb.search(query, folder)]

    assert scores == sorted(scores, reverse=True)


def test_other_programs_syntax_is_only_words(folder, found):
    assert found("title:(ferry*) AND NOT", folder)[0] in ("moorings.html", "cranes.html")
    assert found("quay " * 50_000, folder) == found("quay quay", folder)
