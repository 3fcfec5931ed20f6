"""Reads what a PDF holds beside its pages: comments, filled-in forms, attachments, a title."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.files import Member
from sitecomb.documents.readers.pdf.handles import string

# A pop-up repeats its parent's text, and a link's is never shown.
_SILENT = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)
_CHOICES = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)


@contextmanager
def form_of(document: Any) -> Iterator[Any]:
    """Open the document's form.

    Even one that declares none may have fields, as merging files often loses the form.
    """
    callbacks = pdfium.FPDF_FORMFILLINFO(version=2)  # PDFium keeps a pointer to it
    form = pdfium.FPDFDOC_InitFormFillEnvironment(document, callbacks)
    try:
        yield form
    finally:
        pdfium.FPDFDOC_ExitFormFillEnvironment(form)


def annotation_texts(page: Any, form: Any) -> list[str]:
    """Return the text of a page's comments, and what is filled in on it."""
    texts: list[str] = []
    is_told = False
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            if not is_told:
                # This is how the form learns of fields that it does not list.
                pdfium.FORM_OnAfterLoadPage(page, form)
                is_told = True
            texts += _filled_in(form, annotation)
        elif kind not in _SILENT:
            texts.append(string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        pdfium.FPDFPage_CloseAnnot(annotation)
    if is_told:
        pdfium.FORM_OnBeforeClosePage(page, form)
    return list(filter(None, texts))


def property_of(document: Any, key: bytes) -> str:
    """Return an entry of the document's information, such as `Title`."""
    return " ".join(string(pdfium.FPDF_GetMetaText, document, key).replace("\0", "").split())


def attachments_of(document: Any) -> Iterator[Member]:
    """Yield the files attached to the document, as a portfolio's are."""
    for index in range(pdfium.FPDFDoc_GetAttachmentCount(document)):
        yield _member(pdfium.FPDFDoc_GetAttachment(document, index))


def attachments_on(page: Any) -> Iterator[Member]:
    """Yield the files pinned to the page."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        is_file = pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_FILEATTACHMENT
        attachment = pdfium.FPDFAnnot_GetFileAttachment(annotation) if is_file else None
        pdfium.FPDFPage_CloseAnnot(annotation)
        if is_file:
            yield _member(attachment)


def _member(attachment: Any) -> Member:
    """Return an attachment, whose content can be read while its document is open."""
    name = string(pdfium.FPDFAttachment_GetName, attachment)
    return Member(name or "attachment", _content(attachment))


def _content(attachment: Any) -> Iterator[bytes]:
    size = ctypes.c_ulong()
    if not pdfium.FPDFAttachment_GetFile(attachment, None, 0, size):
        raise ValueError("its content is missing")
    Allowance().check(size.value)
    buffer = ctypes.create_string_buffer(size.value)
    pdfium.FPDFAttachment_GetFile(attachment, buffer, size.value, size)
    yield buffer.raw


def _filled_in(form: Any, field: Any) -> list[str]:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, field)
    if kind not in (pdfium.FPDF_FORMFIELD_TEXTFIELD, *_CHOICES):
        return []
    # The value of a choice is a code for the server, and only the first of several.
    chosen = [
        string(pdfium.FPDFAnnot_GetOptionLabel, form, field, index)
        for index in range(pdfium.FPDFAnnot_GetOptionCount(form, field) if kind in _CHOICES else 0)
        if pdfium.FPDFAnnot_IsOptionSelected(form, field, index)
    ]
    return chosen or [string(pdfium.FPDFAnnot_GetFormFieldValue, form, field)]
