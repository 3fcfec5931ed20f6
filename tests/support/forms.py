"""Makes login pages from a seed, with all that bears on what a browser posts.

The fields that a person would fill in have the ids `first` and `second`.
"""

import random
from html import escape
from typing import NamedTuple

ENCODINGS = ["utf-8"] * 4 + ["iso-8859-1", "windows-1251", "shift_jis", "euc-kr", "gbk", "big5"]
ACCEPTED = [
    *("ISO-8859-1", "latin1", "utf8", "UTF-16", "bogus", "bogus koi8-r", "sjis,utf-8", ""),
    *("us-ascii", "euc-jp", "iso-8859-15", "gb18030", "iso-2022-kr", "cp437", "UNKNOWN"),
]
ENCTYPES = ["multipart/form-data", "MULTIPART/FORM-DATA", "text/plain", "application/json", ""]
WORDS = [
    *("", "1", "a b", " pad ", "a+b&c=d", "~*-._!'()", "50%", "zoë", "€“”", "Жук", "日本", "😀"),
    *('say "hi"', "a\nb", "a\r\nb", "a\rb", "tab\there", "<b>", "a/b\\c", "שלום"),
]
NAMES = ["t", "csrf", "a[]", "a[]", "x y", 'q"r', "né", "n\nl", "_charset_", "next", "isindex"]
TYPED_VALUES = {
    "number": ["7", "1e3", "seven", ""],
    "range": ["", "30", "500"],
    "date": ["2024-02-29", "2023-02-29"],
    "time": ["09:30", "25:00"],
    "datetime-local": ["2024-01-02 03:04:00", "no"],
    "color": ["#AABBCC", "", "nonsense", "#abc"],
    "url": [" http://a.test/ "],
    "search": ["a\nb"],
}
HIDINGS = [
    *("<div style='display: none'>{}</div>", "<div hidden><p>{}</p></div>"),
    *("<span style='visibility:hidden'>{}</span>", "<div class=trap>{}</div>"),
    "<div style='position:absolute; left:-9999px'>{}</div>",
    "<div style='height:0;overflow:hidden'>{}</div>",
    "<details><summary>More</summary>{}</details>",
]
# Each has the form's start tag, then two runs of controls.
LAYOUTS = [
    "{form}{a}{b}</form>",
    "{form}<fieldset><legend>Members</legend>{a}</fieldset><p>{b}",
    "<table>{form}<tr><td>{a}</td></tr><tr><td>{b}</td></tr></form></table>{after}",
    "<table><tr>{form}<td>{a}<td>{b}</td></form></tr><tr><td>{after}</table>",
    "<table>{form}<tr><td>{a}</td></tr>{b}</form></table>{after}",
    "<table><tr><td>{form}{a}</td><td>{b}</form>{after}</td></tr></table>",
    "{form}<table><tr><td>{a}</td></tr></form><tr><td>{b}</table>",
    "<div>{form}{a}</div><div>{b}</div></form>{after}",
    "{form}<div>{a}</form>{b}</div>{after}",
    "{form}{a}<form action=/inner>{b}</form>{after}</form>",
    "<div>{form}{a}</div><!-- </form> --><script>'</form>'</script>{b}</form>{after}",
    "<div>{form}{a}</div><template><form></form></template>{b}</form>{after}",
    "<p>{form}{a}</p>{b}</form>{after}",
    "<ul><li>{form}{a}<li>{b}</ul></form>{after}",
    "<b><div>{form}{a}</b>{b}</div></form>{after}",
    "<table><tbody>{form}</tbody><tr><td><table><tr><td>{a}</table><td>{b}</table></form>{after}",
    "<b>{form}{a}</b>{b}</form>{after}",
]
OTHER_FORMS = [
    "<form id=other action=/search><input name=q><button>Find</button></form>",
    "<form method=post action=/join><input name=mail><input type=password name=a>"
    "<input type=password name=b></form>",
    "<div hidden><form method=post action=/trap><input name=u><input type=password name=p>"
    "</form></div>",
]


class LoginPage(NamedTuple):
    body: bytes
    content_type: str
    name: str
    password: str


def login_page(seed):
    """Return a page, and what to type in it."""
    return _Maker(seed).page()


class _Maker(random.Random):
    def page(self):
        name, password = self.choice(["user", "login", "email"]), self.choice(["pw", "pass[0]"])
        first = self.tag("input", id="first", name=name, **self.some(0.15, **self.field_extras()))
        extras = self.some(0.15, **self.field_extras())
        second = self.tag("input", id="second", type="password", name=password, **extras)
        is_apart = self.random() < 0.1
        controls = [first] if is_apart else [first, second]
        others = [self.control(name, password) for _ in range(self.randint(0, 8))]
        # With no button, Enter does nothing in a form that has two fields.
        for each in [*others, *(self.button() for _ in range(self.randint(1, 3)))]:
            controls.insert(self.randint(0, len(controls)), each)
        settings = self.some(0.4, **{"accept-charset": self.choice(ACCEPTED)})
        settings |= self.some(0.4, enctype=self.choice(ENCTYPES), dir="rtl")
        settings |= self.some(0.8, action=self.action())
        form = self.tag(
            "form", id="f", method=self.choice(["post", "POST"]), novalidate="", **settings
        )
        cut = self.randint(0, len(controls))
        markup = self.choice(LAYOUTS).format(
            form=form,
            a="\n".join(controls[:cut]),
            b="\r\n".join(controls[cut:]),
            after=self.hidden(),
        )
        before, after = (self.outside() for _ in range(2))
        if "</form>" not in markup and "password" in after:
            # It would become part of the login form, and a person could not tell where to type.
            after = ""
        after += second.replace("<input", "<input form=f") * is_apart
        base = self.choice(["", "", "<base href=/base/>"])
        encoding = self.choice(ENCODINGS)
        policy = self.choice(["no-referrer", "origin", "same-origin", *[""] * 5])
        base += policy and f"<meta name=referrer content={policy}>"
        in_meta = self.random() < 0.3
        text = (
            f"<!doctype html>{f'<meta charset={encoding}>' * in_meta}<title>Members</title>{base}"
            "<style>/* { */ .trap { display: none } @media print { #second { display: none } }"
            f"</style>{before}{markup}{after}"
        )
        return LoginPage(
            text.encode(encoding, "xmlcharrefreplace"),
            "text/html" if in_meta else f"text/html; charset={encoding}",
            self.choice(["ann", "zoë", "ann lee", "Жанна"]),
            self.choice(["s3cret-Tide&42", "pä55 wörd€", "~a*b+c%20", "密码-😀-9"]),
        )

    def some(self, chance, **attributes):
        return {name: value for name, value in attributes.items() if self.random() < chance}

    def tag(self, tag, **attributes):
        def quoted(value):
            return escape(str(value)).replace("\r", "&#13;")

        return f"<{tag}" + "".join(f' {k}="{quoted(v)}"' for k, v in attributes.items()) + ">"

    def field_extras(self):
        return {"dirname": "way", "dir": "rtl", "maxlength": 6, "value": "old"}

    def action(self):
        return self.choice(["/in", "in?a=1&b=2", "", " /in ", "?x=é", "/in#part", "../ü"])

    def named(self):
        return self.some(0.9, name=self.choice(NAMES)) | self.some(0.85, value=self.choice(WORDS))

    def hidden(self, **more):
        return self.tag("input", type="hidden", **self.named(), **more)

    def outside(self):
        kinds = ["", "", self.hidden(form="f"), self.hidden(), self.choice(OTHER_FORMS)]
        return self.choice(kinds)

    def button(self):
        own = self.named() | self.some(0.15, formaction=self.action(), formmethod="post")
        own |= self.some(0.15, formenctype=self.choice(ENCTYPES), dirname="way")
        return self.choice(
            [
                self.tag("input", type=self.choice(["submit", "SUBMIT"]), **own),
                self.tag("input", type="image", alt="Go", **own),
                self.tag("button", **self.some(0.5, type=self.choice(["submit", "odd"])), **own)
                + "Go</button>",
            ]
        )

    def control(self, name, password):
        kind = self.choice(list(TYPED_VALUES))
        decoys = [
            self.tag("input", type="password", name=self.choice([password, "decoy"])),
            self.tag("input", name=self.choice([name, "username"]), **self.some(0.3, value="x")),
        ]
        tick = self.choice(["checkbox", "radio"])
        ticks = (
            self.tag("input", type=tick, name=tick, **self.some(0.6, checked="", value=number))
            for number in range(3)
        )
        way = self.some(0.5, dirname="way", dir=self.choice(["auto", "rtl", "ltr"]))
        area = self.tag("textarea", name=self.choice(NAMES), **way)
        return self.choice(
            [
                *(self.hidden(), self.hidden(**way), self.hidden(disabled="")),
                self.hidden(form=self.choice(["f", "other", "missing", ""])),
                self.tag("input", type="hidden", name=self.choice(["_charset_", "_CHARSET_"])),
                *(self.choice(HIDINGS).format(each) for each in (*decoys, "".join(decoys))),
                self.tag("input", type=kind, name="k", value=self.choice(TYPED_VALUES[kind])),
                self.tag("input", type=self.choice(["file", "reset", "button"]), **self.named()),
                self.tag("input", type="odd", name="note", value=self.choice(WORDS), **way),
                "".join(ticks),
                self.select(),
                f"{area}{escape(self.choice(['', chr(10)]) + self.choice(WORDS))}</textarea>",
                f"<fieldset disabled><legend>{self.hidden()}</legend>{self.hidden()}{decoys[0]}"
                "</fieldset>",
                self.choice(["<noscript>{}</noscript>", "<template>{}</template>"]).format(
                    self.hidden()
                ),
                f"<datalist>{self.hidden()}</datalist>",
                "<output name=sum>3</output><button type=button name=show>Show</button>",
            ]
        )

    def select(self):
        options = [
            self.tag("option", **self.some(0.3, selected="", disabled="", value=self.choice(WORDS)))
            + escape(self.choice(WORDS))
            for _ in range(self.randint(0, 4))
        ]
        if options and self.random() < 0.3:
            options[0] = (
                f"{self.tag('optgroup', **self.some(0.5, disabled=''))}{options[0]}</optgroup>"
            )
        start = self.tag("select", name="pick", **self.some(0.25, multiple="", size=3))
        return f"{start}{''.join(options)}</select>"
