"""Tells a command, such as "Delete post", from a title, such as "How to delete a file".

A phrase is a link's words or one part of a URL. Only a request could show what a link does, and
by then it would be done, so this is the one rule that has to go by lists of words.
"""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]

_LONGEST_COMMAND = 4  # words
_LONGEST_PHRASE = 200  # characters that are looked at
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Chinese, Japanese and Thai have no spaces, and about two letters to a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+")
_DESTROYS_WITHIN_A_WORD = re.compile(
    r"(?:削除|消去)(?:する|します)?|删除|刪除|移除|清空|清除|销毁|銷毀|(?:삭제|제거)(?:하기)?|지우기"
    r"|हटा\S*|मिटा\S*|মুছ\S*|^ลบ|🗑"
)


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _listed(words: str) -> frozenset[str]:
    return frozenset(_folded(words).split())


_DESTROYS = _listed(
    "delete remove destroy erase purge trash wipe discard revoke unlink expunge truncate "
    "löschen loeschen lösche loesche entfernen entferne leeren verwerfen "
    "supprimer supprime suppr effacer efface retirer détruire vider enlever "
    "eliminar elimina borrar borra suprimir quitar destruir vaciar excluir apagar remover deletar "
    "eliminare cancella cancellare rimuovi rimuovere svuota verwijder verwijderen "
    "radera tabort slet slett slette fjern poista usuń usunąć skasuj kasuj "
    "smazat smaž vymazat odstranit odstrániť zmazať törlés töröl șterge obriši izbriši "
    "sil kaldır kaldir hapus padam xóa διαγραφή حذف احذف إزالة מחק מחיקה הסר "
    "удалить удали стереть очистить udalit видалити вилучити изтрий "
    "esborrar esborra kustuta dzēst ištrinti eyða briši الحذف shanchu sakujo"
)
# As in `deleteuser` and `userdelete`, but not in `deleted` or `destroyer`.
_DESTROYS_JOINED = re.compile(
    r"(?:delete|remove|destroy|supprimer|eliminar|borrar|excluir|verwijder)"
    r"(?!ing|ers|able)[a-z]{3,}|[a-z]{2,}(?:delete|remove|loe?schen|entfernen|verwijderen)"
    r"|del(?:user|post|item|file|all|id|eteid)|removeid"
)
# These are other words too, as in "Museo del Prado" or "Clear skies", so they count only alone.
_CHANGES = _listed(
    "del rm drop kill clear reset flush empty cancel close reopen restore untrash revert rollback "
    "undo approve unapprove reject accept decline publish unpublish lock unlock unblock ban unban "
    "unwatch subscribe unsubscribe unfollow like unlike unstar unpin unprotect uninstall unarchive "
    "vote upvote downvote activate deactivate enable disable suspend toggle dismiss hide unhide "
    "collapse resend regenerate restart reboot shutdown edit rename copy duplicate "
    "unassign unshare unflag detach terminate prune refund impersonate reindex rebuild "
    "schließen fermer cerrar fechar chiudi sluiten zamknij закрыть wissen loesch "
    "sperren entsperren freigeben aktivieren deaktivieren zurücksetzen zuruecksetzen stornieren "
    "kündigen abbestellen veröffentlichen genehmigen ablehnen archivieren bearbeiten editar "
    "annuler activer désactiver publier bloquer réinitialiser désabonner approuver archiver "
    "cancelar anular activar desactivar ativar desativar publicar bloquear restablecer aprobar "
    "archivar annulla attiva disattiva pubblica blocca annuleren blokkeren anuluj zablokuj "
    "отменить заблокировать сбросить отключить опубликовать отписаться 取消 禁用 重置 解除"
)
# These are as often nouns or the names of forms, so they count only beside a record's id.
_MAY_CHANGE = _listed(
    "add create save submit update upload move clone install upgrade "
    "watch follow star pin block protect archive mark flag reply complete done finish resolve "
    "assign join leave confirm send set start stop run retry pay promote demote merge "
    "make grant expire rotate refresh sync spam favorite favourite bookmark increment decrement "
    "deletion removal suppression löschung eliminación ștergere usuwanie удаление"
)
_FILLERS = _listed(
    "all as to from un read unread done up down now this my the it item post comment reply topic "
    "thread page file user account order cart basket list wishlist cache id your entry "
    "record ticket task message messages history log logs data database password passwords session "
    "sessions subscription notifications settings queue index"
)
_ASKS = _listed("how why what when wie warum pourquoi como hoe jak как 如何 怎么 怎样 方法")


@lru_cache(maxsize=4096)
def words_of(phrase: str) -> Words:
    """Split a phrase into words without case or accents, in whatever way they were joined."""
    spaced = _DESTROYS_WITHIN_A_WORD.sub(" delete ", phrase[:_LONGEST_PHRASE])
    return tuple(
        _WORD.findall(re.sub("ta[ _-]bort", "tabort", _folded(_CAMEL_HUMP.sub(" ", spaced))))
    )


def is_short(words: Words) -> bool:
    """Whether there are too few words for most titles."""
    return sum(word not in _FILLERS for word in words) <= _LONGEST_COMMAND


def has_destructive_verb(words: Words) -> bool:
    """Whether any of the words is a verb such as "delete", wherever it stands."""
    return any(word in _DESTROYS or _DESTROYS_JOINED.fullmatch(word) for word in words)


def has_changing_verb(words: Words) -> bool:
    """Whether any of the words is a verb that destroys or changes, wherever it stands."""
    return has_destructive_verb(words) or not _CHANGES.isdisjoint(words)


def is_a_question(words: Words) -> bool:
    """Whether the phrase asks or explains how a thing is done. Japanese says so at the end."""
    return not _ASKS.isdisjoint((*words[:1], *words[-1:]))


def is_bare(words: Words) -> bool:
    """Whether it is a destructive verb with no subject of its own, such as "Delete this post"."""
    return has_destructive_verb(words) and sum(word not in _FILLERS for word in words) == 1


def begins_with_a_verb(words: Words) -> bool:
    """Whether it is a verb and at most one thing to apply it to, such as "Leave group"."""
    rest = [word for word in words if word not in _FILLERS] or words[:1]
    return 0 < len(rest) <= 2 and (rest[0] in _CHANGES or rest[0] in _MAY_CHANGE)


def destroys(words: Words) -> bool:
    """Whether a destructive verb stands where a command has it: first, last, or among few words."""
    if not words or is_a_question(words):
        return False
    if len(words) < _LONGEST_COMMAND:
        return has_destructive_verb(words)
    return has_destructive_verb((words[0], words[-1]))


def changes(words: Words) -> bool:
    """Whether the phrase is no more than a command, such as "Approve" or "Mark all as read"."""
    rest = [word for word in words if word not in _FILLERS]
    if rest in (["mark"], ["add"]):
        return len(words) > 2 or words[-1] in ("read", "unread", "done")
    return len(rest) == 1 and rest[0] in _CHANGES


def may_change(phrase: str) -> bool:
    """Whether a part of a URL is a command if it is about one record, as `move_up` is."""
    words = words_of(phrase)
    rest = [word for word in words if word not in _FILLERS]
    ends_in_a_verb = len(rest) == 2 and begins_with_a_verb((rest[1],))
    # Titles are joined by hyphens, as in `/posts/7/fresh-start`.
    return begins_with_a_verb(words) or (ends_in_a_verb and "-" not in phrase)
