"""Asking `serve` as a plain HTTP client does, and reading its pages."""

import html
import http.client
import re
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        """The words of the page's main part."""
        main = self.body.decode().partition("<main")[2].partition(">")[2].partition("</main>")[0]
        main = re.sub(r"</?(mark|a|span|bdi|wbr)\b[^>]*>", "", main)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())

    def link(self, label):
        """The target of the first link with that text."""
        pattern = rf'href="([^"]*)"[^>]*>{re.escape(label)}</a>'
        return html.unescape(re.search(pattern, self.body.decode())[1])


def ask(server, target, method="GET", body=None, **headers):
    address = urlsplit(getattr(server, "url", server)).netloc
    with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request(method, target, body, {k.replace("_", "-"): headers[k] for k in headers})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def visit(server, target):
    address = urljoin(server.url, target)
    for _ in range(5):
        answer = ask(address, "/" + address.split("/", 3)[3].partition("#")[0])
        if "Location" not in answer.headers:
            break
        address = answer.headers["Location"]
    return answer
