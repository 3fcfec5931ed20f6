import pytest
import turbohtml

from sitecomb.common import urls
from sitecomb.listings.reading import Entry, read_listing
from tests.support.listings import MENU, PUB, SITE, WHEN, index, line, link, names, pre, read, table

README = (
    '<div class="readme"><h2>About</h2><p>These files are rebuilt nightly. Read '
    '<a href="a.zip">a.zip</a> (9 GB, 1999-01-01) or <a href="https://other.test/">ask</a>.</p></div>'
)
NOTES = "<p>These files are rebuilt nightly; see <a href=/faq.html>the FAQ</a>.</p>"
SORTS = '<a href="?sort=name">Nom</a> <a href="?sort=size">Taille</a>'
THEMES = {
    "lines with icons that are links": (
        '<pre><a href="?C=N;O=D">Name</a> <a href="?C=S;O=A">Size</a><hr>{up}\n{rows}<hr></pre>',
        '<a href="{name}"><img src="/i.gif" alt="[ ]"></a> {link}   {date}  {size}  12 MB\n',
    ),
    "facts before the link": (
        "<PRE>{up}<BR><BR>{rows}</PRE>",
        ' 3/14/2021  9:26 AM     {size} <A HREF="/pub/{name}">{name}</A><BR>',
    ),
    "ls -l": ("<pre>{up}\n{rows}</pre>", "-rw-r--r--  1 ftp ftp {size} {date} {link}\n"),
    "table": (
        "<table><tr><td>{up}</td></tr>{rows}</table>",
        "<tr><td><img src=/i.png></td><td>{link}</td><td>{date}</td><td>{size}</td></tr>",
    ),
    "list items": ("<ul><li>{up}</li>{rows}</ul>", "<li>{link} ({size}, {date})</li>"),
    "flex rows with three links each": (
        "<div><div>{up}</div>{rows}</div>",
        '<div><a href="{name}"><i></i></a><div><b>{link}</b></div><div><span>{size}</span>'
        '<span>{date}</span></div><a href="{name}?download=1">Download</a></div>',
    ),
    "rows that are one link": (
        "<div>{up}{rows}</div>",
        '<a href="{name}"><div><span>{name}</span><span>{size}</span><span>{date}</span></div></a>',
    ),
    "flat grid": (
        "<div><div>{up}</div><div></div><div></div>{rows}</div>",
        "<div>{link}</div>\n<div>{size}</div>\n<div>{date}</div>\n",
    ),
    "flat grid with the name last": (
        "<div><div>{up}</div>{rows}</div>",
        "<div>{date}</div><div>{size}</div><div>{link}</div>",
    ),
    "definition list": ("<dl><dt>{up}</dt>{rows}</dl>", "<dt>{link}</dt><dd>{size} · {date}</dd>"),
    "line breaks": ("<p>{up}<br>{rows}</p>", "{link} - {size} - {date}<br>"),
    "cards with labels": (
        "<section>{up}{rows}</section>",
        "<article><h3>{link}</h3><p>Größe: {size}</p><p>Geändert: {date}</p></article>",
    ),
    "name beside a button": (
        "<table><tr><td>{up}</td></tr>{rows}</table>",
        '<tr><td>{name}</td><td>{size}</td><td>{date}</td><td><a href="{name}">Get</a></td></tr>',
    ),
}
FILES = [("sub/", None), ("a.zip", 2048), ("2019", 7), ("b.html", 0)]


def themed(theme, files):
    frame, row = THEMES[theme]
    rows = "".join(
        row.format(
            name=name, link=link(name), size="-" if size is None else size, date="2021-03-14 09:26"
        )
        for name, size in files
    )
    return frame.format(up=link("../", ".."), rows=rows)


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("files", [FILES, FILES[1:2], FILES[:1]], ids=["mixed", "file", "folder"])
@pytest.mark.parametrize(
    "page",
    [index("{}"), index(MENU + "{}" + README), "<title>Miroir</title>" + MENU + "{}" + README],
    ids=["plain", "dressed", "unannounced"],
)
def test_any_arrangement_of_rows_is_read(theme, files, page):
    listing = read(page.replace("a.zip", files[0][0]).format(themed(theme, files)))

    assert listing.generated
    assert listing.entries == tuple(
        Entry(PUB + name, size is None, size, size is not None, WHEN) for name, size in files
    )
    assert listing.more == ()


@pytest.mark.parametrize(
    "markup",
    [
        index('<ul><li><a href="/"> Parent Directory</a><li>{0}<li>{1}</ul>' + NOTES),
        "<title>Directory listing for /pub/</title><hr><ul><li>{0}<li>{1}</ul><hr>",
        "<h1>Inhalt von /pub/</h1>{0}<br>{1}<address>Server 1.0 at files.test Port 80</address>",
        "<pre>\n{0}\n{1}\n</pre>",
    ],
)
def test_names_alone_can_be_a_listing(markup):
    listing = read(markup.format(link("a.zip"), link("sub/")))

    assert listing.generated
    assert listing.entries == (
        Entry(PUB + "a.zip", False, None, False, None),
        Entry(PUB + "sub/", True, None, False, None),
    )


@pytest.mark.parametrize(
    "markup",
    [
        pre(),
        f"<h1>Directory Listing For [/pub/] - {link('/', 'Up To [/]')}</h1>{NOTES}",
        "<title>Directory listing for /pub/</title><hr><ul></ul><hr>",
        '<h1>files.test - /pub/</h1><pre><A HREF="/">[To Parent Directory]</A><br></pre>',
        f'<h1><a href="../">/</a> <a href="">pub</a> /</h1><p>0 fichiers</p>{SORTS}{MENU}',
    ],
)
def test_an_empty_folder_is_a_listing_of_nothing(markup):
    listing = read(markup)

    assert (listing.generated, listing.entries) == (True, ())


@pytest.mark.parametrize(
    ("href", "text", "expected"),
    [
        ("a-very-long-name.tar.gz", "a-very-long-na..&gt;", "a-very-long-name.tar.gz"),
        ("100%25%20better.mp3", "100% better.mp3", "100%25%20better.mp3"),
        ("%2541.txt", "%41.txt", "%2541.txt"),
        ("a%23b%3F.txt", "a#b?.txt", "a%23b%3F.txt"),
        ("Sub:Dir/", "Sub:Dir/", "Sub:Dir/"),
        ("./Sub:Dir/", "Sub:Dir/", "Sub:Dir/"),
        ("latest/", "latest@", "latest/"),
        ("latest", "latest@", "latest"),
        ("caf%E9.txt", "caf\ufffd.txt", "caf%E9.txt"),
        ("caf%C3%A9.txt", "cafÃ©.txt", "caf%C3%A9.txt"),
        ("sub/", "📁 sub", "sub/"),
        ("sub/?C=N&amp;O=A", "sub/", "sub/"),
        ("sub/?C=N;O=A", "sub/", "sub/"),
        ("sub/?key=k&amp;sort=name", "sub/", "sub/?key=k"),
        ("a.zip?download=1", "a.zip", "a.zip?download=1"),
        ("a.zip;jsessionid=AB12", "a.zip", "a.zip;jsessionid=AB12"),
        ("http://files.test/pub/a.zip", "a.zip", "a.zip"),
        ("next", "next", "next"),
    ],
)
def test_the_name_comes_from_the_href(href, text, expected):
    listing = read(pre(line(href, text)))

    assert listing.generated
    assert names(listing) == [expected]


def test_a_folder_is_known_without_a_slash_in_its_href():
    listing = read(pre(line("one", "one/"), line("two", facts="14-Mar-2021 09:26  &lt;DIR&gt;")))

    assert [(entry.is_folder, entry.size) for entry in listing.entries] == [(True, None)] * 2


@pytest.mark.parametrize(
    ("url", "path", "href"),
    [
        ("/pub/v1.2", "/pub/v1.2/", "/pub/v1.2/a.zip"),
        ("/pub/?C=M;O=D", "/pub/", "a.zip"),
        ("/pub/;jsessionid=AB12", "/pub/", "a.zip"),
        ("/~ann/", "/~ann/", "/%7Eann/a.zip"),
        ("/caf%c3%a9/", "/café/", "/caf%C3%A9/a.zip"),
        ("/mirror/", "/srv/behind/a/proxy/", "a.zip"),
    ],
)
def test_a_listing_is_known_however_its_url_is_spelled(url, path, href):
    listing = read(pre(line(href, "a.zip"), path=path), SITE + url)

    assert listing.generated
    assert [entry.url for entry in listing.entries] == [urls.resolve(SITE + url, href)]


def test_links_resolve_against_the_base():
    listing = read(index("<pre>" + line("pub/a.zip", "a.zip") + "</pre>"), base=SITE + "/")

    assert names(listing) == ["a.zip"]


def test_the_menu_of_a_root_listing_is_not_among_its_entries():
    rows = table([link("a.zip"), "2K", WHEN], [link("pub/"), "-", WHEN])
    listing = read(f'<div class="has-sidebar">{index(MENU + rows, "/")}</div>', SITE + "/")

    assert listing.generated
    assert names(listing, SITE) == ["/a.zip", "/pub/"]


def test_breadcrumbs_stand_in_for_a_heading():
    trail = '<ol><li><a href="/">Start</a><li><a href="/pub/">pub</a><li>iso</ol>'
    rows = table([link("a.zip"), "2 Ko", "14.03.2021 09:26"])

    assert read(trail + rows + README, PUB + "iso/").generated


def test_folders_set_apart_from_the_files_are_kept():
    folders = f"<ul><li>{link('one/', 'one')}<li>{link('two/', 'two')}</ul>"
    listing = read(index(folders + table([link("a.zip"), "2K", WHEN])))

    assert names(listing) == ["one/", "two/", "a.zip"]


def test_a_signature_beside_a_file_is_listed_without_the_files_size():
    listing = read(index(table([link("a.zip"), "2K", WHEN, link("a.zip.asc", "sig")])))

    assert [entry.size for entry in listing.entries] == [2048, None]


def test_a_details_link_on_each_line_is_not_an_entry():
    facts = f"14-Mar-2021 09:26  2K  {link('a.zip.mirrorlist', 'Details')}"
    listing = read(pre(line("a.zip", facts=facts)))

    assert listing.generated
    assert names(listing) == ["a.zip"]


def test_a_row_inside_its_link_may_show_the_same_number_as_name_and_size():
    rows = (
        '<li><a href="sub" class="icon-folder"><span>sub</span><span></span></a>'
        '<li><a href="12"><span>12</span><span>12</span></a>'
    )
    listing = read(index(f"<ul><li>{link('../')}{rows}</ul>"))

    assert [(entry.is_folder, entry.size) for entry in listing.entries] == [
        (True, None),
        (False, 12),
    ]


def test_a_link_in_a_description_does_not_disturb_the_listing():
    facts = f"14-Mar-2021 09:26  2K  from {link('https://other.test/', 'upstream')}"
    listing = read(pre(line("a.zip", facts=facts), line("b.zip")))

    assert listing.generated
    assert [entry.size for entry in listing.entries] == [2048, 2048]


@pytest.mark.parametrize(
    ("query", "pager", "more"),
    [
        ("", link("?page=1", "1") + link("?page=2", "2") + link("?page=2", "»"), ["?page=2"]),
        ("", link("?offset=50&sort=name", "Weiter"), ["?offset=50&sort=name"]),
        ("", '<a rel="next" href="?from=b">Suite</a>', ["?from=b"]),
        ("", link("?from=b&sort=name", "Next"), ["?from=b&sort=name"]),
        ("", '<link rel="next" href="page/2/">', ["page/2/"]),
        ("", link("?layout=grid", "grid") + link("?ND", "Name") + SORTS, []),
        ("?page=2", link("?page=2&sort=size", "Size") + link("?page=1&sort=name", "Name"), []),
        ("?page=2", link("?page=1", "1") + link("?page=3", "3"), ["?page=3"]),
    ],
)
def test_further_pages_are_told_from_other_views(query, pager, more):
    listing = read(pre(line("a.zip")) + pager, PUB + query)

    assert listing.generated
    assert list(listing.more) == [PUB + page for page in more]


def test_the_document_is_left_as_it_was():
    document = turbohtml.parse(index(MENU + themed("table", FILES) + README))
    before = document.html

    read_listing(document, PUB, PUB)

    assert document.html == before
