import pytest

from sitecomb.config.seeds import parse_seed_list

A, B = "http://h.test/a.pdf", "http://h.test/b.pdf"


def read(text, **details):
    return parse_seed_list(text.replace("<a>", A).replace("<b>", B), "list", **details)


@pytest.mark.parametrize(
    "text",
    [
        "url\n<a>\n<b>",
        "My reading list\n\nLinks\n<a>\n<b>",
        '"<a>"\n"<b>"',
        "<a> # the first, and best\n# see below, url\n\t<b>",
        "url,size\n<a>,1\n\n,\n<b>,2\n",
        "url,size\n<a>,1\n<b>,2\nTotal,3",
        "url,size\n<a>,1\nurl,size\n<b>,2",
        "<a>,1\n<b>,2\nurl,size",
        "#;Name;URL\n1;One, two;<a>\n2;;\n3;Three;<b>",
        "Source:,http://h.test/\n,\nname,url\nOne,<a>\nTwo,<b>",
        "sep=;\nOne;<a>\nTwo;<b>",
        "Papers;;\nTitel;Adresse;Preis\nEins;<a>;1,5\nZwei;<b>;2,5",
        "Adresse;Preis\n<a>;1,5\n<b>;2,5",
        "file,link\na.pdf,<a>\nb.pdf,<b>",
        "mirror,Url\nhttp://m.test/a,<a>\nhttp://m.test/b,<b>",
        'note,url\n"two\nlines, ""quoted""",<a>\n, <b> ',
        "<a>\t1\n<b>\t2",
        "1,<a>\n2,<b>",
        "<a>,\n<b>,",
        "<a>,Annual report\n<b>,Minutes",
        '<a>,"One, two"\n<b>,Three',
        "<a>;Annual report;1,5\n<b>;Minutes;2,5",
        "<a>,10,true,,\n<b>,,false,,application/pdf",
        "<a>,,,\n<b>,,,",
        '["<a>", "<b>"]',
        '{\n "url": "<a>"\n}\n{\n "URL": "<b>"\n}',
        '  {"url": "<a>"},\n,{"url": "<b>"}',
    ],
)
def test_the_urls_are_found(text):
    assert read(text) == [A, B]


@pytest.mark.parametrize(
    "paths",
    [
        ["/a,b.pdf", "/c,d.pdf"],
        ["/a;b.pdf", "/c.pdf"],
        ["/main.c,v", "/util.c,v"],
        ["/@52.1,4.3,12z", "/@48.8,2.3,10z"],
        ["/a.pdf;jsessionid=1", "/b.pdf;jsessionid=2"],
        ["/?ids=1,2,3"],
        ["/?a=1;b=2"],
        ["/go?to=1,http://other.test/"],
        ["/Smith, John.pdf"],
        ["/Smith, John Paul/"],
        ["/?q=Paris,New York"],
        ["/a,url"],
        ["/a,", "/b"],
    ],
)
@pytest.mark.parametrize("heading", ["", "url\n"])
def test_a_plain_list_keeps_its_commas_and_semicolons(paths, heading):
    urls = ["http://h.test" + path for path in paths]

    assert read(heading + "\n".join(urls)) == [url.replace(" ", "%20") for url in urls]


def test_hosts_need_no_scheme():
    assert read("intranet\n[::1]:81/a") == ["https://intranet/", "http://[::1]:81/a"]
    assert read("[::1]:81/a") == ["http://[::1]:81/a"]
    assert read("name,website\nA,a.sh\nB,b.test") == ["https://a.sh/", "https://b.test/"]


def test_the_name_of_a_file_says_that_it_has_columns():
    assert read("<a>,1\n<b>,2", is_named_csv=True) == [A, B]
    with pytest.raises(ValueError, match="heads the column of URLs with 'url'"):
        read("http://h.test/?id=1,2", is_named_csv=True)


@pytest.mark.parametrize("text", ["", "\n# none\n", "url,size\n", "Name;Link", "[]", "url"])
def test_a_list_may_be_empty(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\n<a>,<b>", "columns 1 and 2 both hold URLs"),
        ("<a>,<b>", "columns 1 and 2 both hold URLs"),
        ("<a>,link,<b>,", "columns 1 and 3 both hold URLs"),
        ("url,URL\n<a>,<b>", "columns 1 and 2 both hold URLs"),
        ("name,url\nOne,<a>\nTwo,n/a", "line 3: column 2 holds something that is not a URL"),
        ("url,link\n,<a>", "line 2: column 1, which should hold the URLs, is empty"),
        ('name,url\n"One,<a>\nTwo,<b>', "line 2: this row cannot be read"),
        ("name,url\nOne,gopher://h.test/", "line 2: 'gopher://h.test/' is not an http"),
        ('[\n{"url": "<a>"},\n', "line 3: this is not whole JSON"),
        ('{"url": "<a>"}\n{"size": 1}', "line 2: expected URLs, or objects"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
