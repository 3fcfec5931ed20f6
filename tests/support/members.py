"""A site behind a login form, whose sessions end when a test says so."""

import secrets
import threading
from urllib.parse import parse_qsl, quote

USER, PASSWORD = "alice", "s3cret-Tide&42"
FORM = """<title>Log in</title>
<form action="/search"><input name="q"></form>
<form method="post" action="{action}"><input type="hidden" name="token" value="{token}">
<input name="who"><input type="password" name="word"><button name="do" value="enter">Go</button>
</form>"""


def posted(handler):
    return handler.rfile.read(int(handler.headers["Content-Length"] or 0))


class Members:
    """Guards a `Site`: all but the `public` paths need a session.

    A session lasts for `lasts` requests. Then a visitor is answered by the method that `turns_away`
    names, and a wrong password by the one that `refuses` names.
    """

    def __init__(self, site, *, pages=12, lasts=10**6, turns_away="redirect", has_logout=True):
        self.site, self.lasts, self.turns_away = site, lasts, turns_away
        self.refuses, self.action, self.password = "form", "/login", PASSWORD
        self.public = {"/robots.txt"}
        self.tokens, self.sessions, self.passwords = set(), {}, []
        self._lock = threading.Lock()
        self.footer = '<a href="/logout">Log out</a>' if has_logout else ""
        self.paths = [f"/p{number}" for number in range(pages)]
        self.page("/", *self.paths)
        for path in self.paths:
            self.page(path)
        site.gate = self._gate

    def options(self, password=PASSWORD):
        return "--login", self.site.url("/login"), "--user", f"{USER}:{password}"

    def page(self, path, *links):
        anchors = "".join(f'<a href="{link}">on</a>' for link in links)
        self.site.html(path, f"<title>{path}</title>For members: {path} {anchors}{self.footer}")

    def form(self, handler, status=200):
        self.tokens.add(token := secrets.token_hex(8))
        cookie = {"Set-Cookie": f"form={token}; Path=/"}
        return handler.reply(FORM.format(action=self.action, token=token), status, headers=cookie)

    def redirect(self, handler, to="/login"):
        return handler.reply("", 302, headers={"Location": f"{to}?next={quote(handler.path)}"})

    def detour(self, handler):
        return handler.reply("", 302, headers={"Location": "/door"})

    def forbid(self, handler):
        return handler.reply("no", 403)

    def hide(self, handler):
        return handler.reply("no such page", 404)

    def tease(self, handler):
        return handler.reply("<title>Welcome</title>Members see more here.")

    def scold(self, handler):
        return handler.reply("Wrong password.", headers={"Set-Cookie": "tries=1"})

    def fail(self, handler):
        return handler.reply("oops", 500)

    def hang_up(self, handler):
        return handler.hang_up()

    def _gate(self, handler):
        cookies = dict(parse_qsl(handler.headers["Cookie"] or "", separator="; "))
        if handler.command == "POST":
            return self._log_in(handler, dict(parse_qsl(posted(handler).decode())), cookies)
        if handler.path.startswith(("/login", "/door")):
            return self.form(handler)
        if handler.path in self.public:
            return False
        with self._lock:
            left = self.sessions.get(cookies.get("id"), 0)
            if left:
                self.sessions[cookies["id"]] = left - 1
        return not left and getattr(self, self.turns_away)(handler)

    def _log_in(self, handler, fields, cookies):
        self.passwords.append(fields.get("word"))
        token = fields.pop("token", None)
        is_whole = token in self.tokens and token == cookies.get("form")
        self.tokens.discard(token)
        if not is_whole or fields != {"who": USER, "word": self.password, "do": "enter"}:
            return getattr(self, self.refuses)(handler)
        self.sessions[session := secrets.token_hex(16)] = self.lasts
        headers = {"Location": "/", "Set-Cookie": f"id={session}; Path=/"}
        return handler.reply("", 303, headers=headers)
