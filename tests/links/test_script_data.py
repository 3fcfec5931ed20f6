import pytest

from sitecomb.links import bundles, script_data, shell


@pytest.mark.parametrize(
    ("source", "pages"),
    [
        ('menu = [{text:"A",url:"a.html"}]', ["a.html"]),
        ("""[["A", 'a.html#x', null], ["B", "..\\/b.htm"]]""", ["a.html", "../b.htm"]),
        ('{"a.html":[0],"b.html":[1]}', ["a.html", "b.html"]),
        ('[{"href": "/a/", "title": "A"}, {label: "B", link: "b.php?n=1"}]', ["/a/", "b.php?n=1"]),
        ('nav.innerHTML = "<a class=\\"x\\" href=\\"a/\\">A</a>"', ["a/"]),
        ('terms = {"cgitb.html": 3}', []),
        ('open(name + ".html", "b.html"); if (page == "c.html") go("d.html")', []),
        ('$.ajax({url: "/cart/clear", data: {name: "x"}})', []),
        ('[{name: "Logo", url: "/logo.png"}, {text: "Mail", href: "mailto:a@b.test"}]', []),
        ("""html = '<a href="' + url + '">' + '<a href="/item/' + id + '">'""", []),
        ('/*\n * Such as ["a.html", "b.html"]\n */', []),
    ],
)
def test_the_pages_in_a_scripts_data(source, pages):
    assert script_data.pages(source) == pages


@pytest.mark.parametrize(
    ("source", "files", "unknown"),
    [
        ('$.getJSON("_static/glossary.json", show)', ["_static/glossary.json"], ""),
        ("await fetch('a.json', {cache: 'no-store'})", ["a.json"], ""),
        ('Search.loadIndex("searchindex.js")', ["searchindex.js"], ""),
        ('request.open("GET", "/a.xml", true); d3.csv("b.csv")', ["b.csv", "/a.xml"], ""),
        ('fetch("/a.json", {method: "POST"}); files.get("package.json")', [], ""),
        ('fetch("/cart/clear.js")', [], "/cart/clear.js"),
        ('fetch("/api/items")', [], "/api/items"),
        ("fetch(`/api/items/${id}`)", [], "/api/items/*"),
        ('script.src = name + ".js"', [], "*.js"),
        ("import(`./locale/${name}.js`)", [], "*.js"),
        ('save(name + ".json")', [], ""),
        ("new XMLHttpRequest().open(method, url); fetch(url); image.src = url", [], ""),
        ('tag.src = host + "count.js"; fetch("https://stats.test/hit")', [], ""),
    ],
)
def test_what_a_script_asks_for(source, files, unknown):
    found, other = script_data.requests(source)

    assert (found, other or script_data.computed_name(source)) == (files, unknown)


@pytest.mark.parametrize(
    ("source", "references"),
    [
        (
            'r.u=e=>"js/"+({__proto__:null,7:"about"}[e]||e)+"."+{7:"5f",3e3:"c0"}[e]+".js"',
            ["../js/about.5f.js", "../js/3000.c0.js"],
        ),
        (
            'return n.p + "css/" + e + "." + {"a-b": "5f"}[e] + ".chunk.css"}; n.p = "/site/"',
            ["/site/css/a-b.5f.chunk.css"],
        ),
        ('u=e=>e+"."+{1:"5f"}[e]+".js"', ["1.5f.js"]),
        ('u=e=>({1:"a",2:"b"})[e]+"."+({1:"5f"})[e]+".js"', ["a.5f.js"]),
        ('u=e=>"js/"+e+".js"; v=e=>"A "+{1:"cat"}[e]+"."', []),
    ],
)
def test_names_that_are_joined_from_tables(source, references):
    assert bundles.chunks_of(source, "http://a.test/js/main.js") == references


@pytest.mark.parametrize(
    ("body", "lacks"),
    [
        (b'<body><div id="main-nav"></div>', True),
        (b"<body><NAV>\n</nav>", True),
        (b'<body><div class="clear"></div><nav><a href=b>B</a></nav>', False),
    ],
)
def test_an_empty_place_for_a_menu(body, lacks):
    assert shell.lacks_menu(body, "http://a.test/", ["Lhttp://a.test/b"]) is lacks
