"""Makes the answers that the server writes itself."""

from sitecomb.saved.base import Response, StoredBody
from sitecomb.templates.environment import environment

_JINJA = environment("serve")


def markup(name: str, /, **values: object) -> str:
    """Fill in one of the templates of `serve`."""
    return _JINJA.get_template(f"serve/{name}.html").render(values)


def page(name: str, status: int = 200, /, **values: object) -> Response:
    """Return that as a page."""
    body = StoredBody.of(markup(name, **values).encode(errors="replace"))
    return Response(status, {"content-type": "text/html; charset=utf-8"}, body)


def plain(status: int, text: str) -> Response:
    """Return a line of text."""
    body = StoredBody.of(f"{text}\n".encode(errors="replace"))
    return Response(status, {"content-type": "text/plain; charset=utf-8"}, body)


def redirect(address: str, status: int = 302) -> Response:
    """Return a redirect."""
    return Response(status, {"location": address})
