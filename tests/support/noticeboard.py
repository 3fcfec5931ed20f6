"""A small application for members, in which every kind of action is a plain GET link.

It runs on the `site` fixture. Each request for an action changes its database, and each request
for a page counts a visit. Some of its pages have titles that look like commands.
"""

import sqlite3
import weakref
from html import escape
from threading import Lock
from urllib.parse import quote, unquote

from tests.support import edits

COOKIE = "session=4f9d2c7ab1e84356"
LOGIN = ("--header", f"Cookie: {COOKIE}")

# Only the URL tells.
BY_URL = """
    /attachments/7/delete /delete_product.php?id=7 /posts/my-trip/delete /posts/my-trip/publish
    /posts/7/delete.html /downloads/7/remove /files/delete/report.pdf /deleteComment/7 /del.php?id=7
    /admin/deleteuser.php?name=ann /posts/7/remove-from-favourites /tasks/7/mark-done /tasks/7/close
    /cart/clear /users/7/ban /photos/7/move_up /inbox/mark-all-read /posts/7/destroy/confirm
    /beitrag/7/loeschen /beitrag/7/löschen /kommentar-entfernen/7 /articles/7/supprimer
    /entradas/7/eliminar /borrar.php?id=7 /artigos/7/excluir /articoli/7/cancella
    /berichten/7/verwijderen /wpisy/7/usuń /yazi/7/sil /записи/7/удалить /文章/7/删除 /記事/7/削除
    /?controller=Board&action=collapse /?do=archive&id=7 /index.php?cmd=frob /index.php?op=7
    /?aktion=weg /?delete=7 /?add-to-cart=7 /?r=post/delete&id=7 /?q=node/7/delete /?a=star&id=7
    /nutzer/ann/sperren
    /?page=remove&id=7 /list?_method=DELETE /settings?theme=dark&csrf_token=1f2e
""".split()  # noqa: SIM905
# Only the link's attributes tell, or what it shows.
BY_ATTRIBUTES = (
    *('data-method="post"', 'data-method="delete"', 'data-turbo-method="patch"'),
    *('data-confirm="Sure?"', 'data-turbo-confirm="Sure?"', 'data-remote="true"'),
    *("onclick=\"return confirm('Sure?')\"", 'onClick="return askToConfirm(this)"'),
    *('hx-post="/x"', 'hx-confirm="Sure?"', 'class="btn btn-danger"', 'class="js-modal-confirm"'),
    'role="button"',
)
BY_WORDS = (
    *("Delete", "Remove this photo", "Delete this post and all of its comments", "Mark as read"),
    *("Unsubscribe", "Löschen", "Diesen Beitrag endgültig löschen", "Supprimer l'article"),
    *(
        "Eliminar",
        "Apagar comentário",
        "Rimuovi",
        "Verwijderen",
        "Usuń",
        "Ta bort",
        "Poista",
        "Sil",
    ),
    *(
        "Удалить запись",
        "Видалити",
        "删除",
        "刪除文章",
        "この記事を削除する",
        "삭제",
        "حذف",
        "हटाएं",
    ),
    *("Xóa", "Hapus", "ลบ", "מחק", "Διαγραφή", "🗑", "&times;", "<button>Go</button>"),
    *('<i class="fa fa-trash"></i>', '<img alt="Supprimer">', '<svg aria-label="Delete"></svg>'),
)
# By path: the words of the link to it.
PAGES = {
    "/posts/how-to-delete-a-file": "How to delete a file",
    "/posts/remove-rust-from-an-old-anchor": "Remove rust from an old anchor",
    "/posts/my-trip": "My trip",
    "/posts/clear-skies": "Clear skies",
    "/wiki/Removal": "Removal",
    "/wiki/Delete": "Delete",
    "/wiki/How_to_delete_a_file": "How to delete a file",
    "/beitrag/wie-man-dateien-loeschen-kann": "Wie man Dateien löschen kann",
    "/noticias/museo-del-prado": "Museo del Prado",
    "/記事/8": "ファイルを削除する方法",
    "/docs/sql-delete.html": "DELETE",
    "/tags/delete": "delete",
    "/search?q=delete": "Search",
    "/?action=view&id=7": "Minutes",
    "/?do=show&id=8": "Agenda",
    "/archive/2020/": "Archive",
    "/tickets/1": "The lamp is out",
    "/tickets/2": "Remove dead code",
    "/tickets/3": "Paint the door",
    "/tickets/4": "Order new rope",
}
FILES = ("/attachments/7/delete-me.pdf", "/download.php?action=get&id=7", "/icons/delete.png")


class Noticeboard:
    """The application. `actions` lists the path of every action."""

    def __init__(self, site):
        self._db, self._lock = sqlite3.connect(":memory:", check_same_thread=False), Lock()
        weakref.finalize(self, self._db.close)
        buttons = [(path, "", "Go on") for path in BY_URL]
        buttons += [(f"/a/{n}", each, "Go on") for n, each in enumerate(BY_ATTRIBUTES)]
        buttons += [(f"/w/{n}", "", each) for n, each in enumerate(BY_WORDS)]
        self.actions = [path for path, _, _ in buttons]
        self._db.execute("CREATE TABLE records (action TEXT)")
        self._db.execute("CREATE TABLE visits (path TEXT)")
        self._db.executemany("INSERT INTO records VALUES (?)", [(each,) for each in self.actions])
        toolbar = "".join(_link(*button) for button in buttons)
        # As in Rails, a record is deleted by another method at its own address.
        toolbar += _link("/posts/my-trip", 'data-method="delete" data-confirm="Sure?"', "Delete")
        toolbar += _link("/posts/my-trip", "", "Cancel")
        index = "".join(_link(path, "", words) for path, words in PAGES.items())
        index += "".join(_link(path, "", "Download") for path in FILES)
        self._pages = {path: f"<p>{edits.paragraph(path)}</p>" for path in PAGES}
        self._pages["/"] = index + _link("/manage", "", "Manage")
        self._pages["/manage"] = toolbar
        site.fallback = self._answer

    def dump(self):
        """Return each table's rows."""
        with self._lock:
            return {
                table: self._db.execute(f"SELECT * FROM {table}").fetchall()
                for table in ("records", "visits")
            }

    def _answer(self, handler):
        path = unquote(handler.record.path)
        if handler.headers["Cookie"] != COOKIE and path != "/robots.txt":
            return handler.reply("Members only", 403)
        with self._lock:
            self._db.execute("DELETE FROM records WHERE action = ?", (path,))
            self._db.execute("INSERT INTO visits VALUES (?)", (path,))
        if path in self._pages:
            page = f"<title>{escape(path)}</title>{self._pages[path]}"
            return handler.reply_like_a_file_server(page.encode(), "text/html; charset=utf-8")
        if path in FILES:
            start = b"\x89PNG\r\n\x1a\n" if path.endswith(".png") else b"%PDF-1.4\n"
            return handler.reply(start + path.encode(), type="application/octet-stream")
        return handler.reply("Done", 200 if path in self.actions else 404, type="text/plain")


def _link(path, attributes, words):
    return f'<p><a href="{escape(quote(path, "/?&="))}" {attributes}>{words}</a>'
