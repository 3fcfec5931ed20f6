"""The smallest documents that real readers accept, each built as bytes.

Text arguments are escaped. Wrap one in `Markup` to write the format's own XML instead.
"""

import io
import struct
import zipfile
from xml.sax.saxutils import escape, quoteattr

OFFICE = "http://schemas.openxmlformats.org"
RELATIONS = f"{OFFICE}/officeDocument/2006/relationships"
OOXML_NAMES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{RELATIONS}" '
    f'xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:p="{OFFICE}/presentationml/2006/main" '
    f'xmlns:mc="{OFFICE}/markup-compatibility/2006" xmlns:v="urn:schemas-microsoft-com:vml" '
    f'xmlns:wp="{OFFICE}/drawingml/2006/wordprocessingDrawing" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
)
ODF_NAMES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
    for prefix in ("office", "text", "table", "draw", "style", "presentation")
).replace(":draw:", ":drawing:")
# What a page draws: one grey pixel, stretched over all of it.
SCAN = b"q 612 0 0 792 0 0 cm /Scan Do Q"


class Markup(str):
    pass


def _xml(text, template="{}"):
    return text if isinstance(text, Markup) else template.format(escape(text))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return packed.getvalue()


def with_members(document, changes):
    """The same zip file with members added, replaced or, for None, removed."""
    with zipfile.ZipFile(io.BytesIO(document)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    return zipped({name: content for name, content in members.items() if content is not None})


def pdf(*pages, annotations=(), catalog="", trailer="", glyphs=None):
    """A page is its text, or bytes for what it draws. `glyphs` says what letters stand for."""
    meanings = [
        f"<{ord(letter):02x}> <{text.encode('utf-16-be').hex()}>"
        for letter, text in (glyphs or {}).items()
    ]
    first_page = 6 + len(annotations)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    notes = " ".join(f"{6 + index} 0 R" for index in range(len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
        + ("/ToUnicode 5 0 R>>" if glyphs else ">>"),
        _stream("\x80", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        _stream(f"begincmap {len(meanings)} beginbfchar {' '.join(meanings)} endbfchar endcmap"),
        *(f"<</Type/Annot/Rect[0 0 99 20]{annotation}>>" for annotation in annotations),
    ]
    for index, page in enumerate(pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
            f"/Annots[{'' if index else notes}]"
            "/Resources<</Font<</F 3 0 R>>/XObject<</Scan 4 0 R>>>>>>",
            _stream(page.decode("latin-1") if isinstance(page, bytes) else _typeset(page)),
        ]
    file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return f"{file}xref\n0 {size}\n{table}{end}".encode("latin-1")


def scanned_pdf(pages=1):
    return pdf(*[SCAN] * pages)


def locked_pdf():
    key = "ab" * 32
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>/ID[<00><00>]"
    return pdf("secret", trailer=lock)


def _stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def _typeset(text):
    lines = "".join(f"<{line.encode('cp1252').hex()}> Tj T* " for line in text.splitlines())
    return f"BT /F 12 Tf 14 TL 72 720 Td {lines}ET"


def _relations(*targets):
    listed = "".join(
        f'<Relationship Id="r{index}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def _ooxml(main, kind, members):
    types = (
        f'<Types xmlns="{OFFICE}/package/2006/content-types">'
        '<Default Extension="xml" ContentType="application/xml"/><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    root = _relations(("officeDocument", main))
    return zipped({"[Content_Types].xml": types, "_rels/.rels": root, **members})


def docx(*paragraphs, header="", footer="", footnote="", comment="", box=""):
    def paragraph(text):
        return f"<w:p>{_xml(text, '<w:r><w:t>{}</w:t></w:r>')}</w:p>"

    boxed = f"<w:txbxContent>{paragraph(box)}</w:txbxContent>"
    anchors = (
        '<w:p><w:r><w:footnoteReference w:id="1"/><w:commentReference w:id="1"/></w:r><w:r>'
        '<mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor><a:graphic>'
        f"<a:graphicData><wps:wsp><wps:txbx>{boxed}</wps:txbx></wps:wsp></a:graphicData>"
        "</a:graphic></wp:anchor></w:drawing></mc:Choice><mc:Fallback><w:pict><v:shape>"
        f"<v:textbox>{boxed}</v:textbox></v:shape></w:pict></mc:Fallback></mc:AlternateContent>"
        '</w:r></w:p><w:sectPr><w:headerReference w:type="default" r:id="r0"/>'
        '<w:footerReference w:type="default" r:id="r1"/></w:sectPr>'
    )
    remark = f'<w:comment w:id="1" w:author="Ann">{paragraph(comment)}</w:comment>'
    parts = {
        "header": ("hdr", paragraph(header)),
        "footer": ("ftr", paragraph(footer)),
        "footnotes": ("footnotes", f'<w:footnote w:id="1">{paragraph(footnote)}</w:footnote>'),
        "comments": ("comments", remark if comment else ""),
    }
    relations = _relations(*((kind, f"{kind}.xml") for kind in parts))
    body = "".join(map(paragraph, paragraphs))
    parts["document"] = ("document", f"<w:body>{body}{anchors}</w:body>")
    members = {
        f"word/{name}.xml": f"<w:{root} {OOXML_NAMES}>{content}</w:{root}>"
        for name, (root, content) in parts.items()
    }
    members["word/_rels/document.xml.rels"] = relations
    return _ooxml("word/document.xml", "wordprocessingml.document", members)


def xlsx(sheets, comment=None):
    """`sheets` maps each name to its rows. `comment` is on the first cell."""
    names = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    members, listed = {}, ""
    for index, (name, rows) in enumerate(sheets.items()):
        listed += f'<sheet name={quoteattr(name)} sheetId="{index + 1}" r:id="r{index}"/>'
        cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
        grid = "".join(f"<row>{''.join(_xml(text, cell) for text in row)}</row>" for row in rows)
        members[f"xl/{index}.xml"] = f"<worksheet {names}><sheetData>{grid}</sheetData></worksheet>"
    members["xl/workbook.xml"] = f"<workbook {names}><sheets>{listed}</sheets></workbook>"
    targets = (("worksheet", f"{index}.xml") for index in range(len(sheets)))
    members["xl/_rels/workbook.xml.rels"] = _relations(*targets)
    if comment:
        members["xl/_rels/0.xml.rels"] = _relations(("comments", "comments1.xml"))
        members["xl/comments1.xml"] = (
            f"<comments {names}><authors><author>Ann</author></authors><commentList>"
            f'<comment ref="A1" authorId="0"><text><t>{escape(comment)}</t></text><commentPr>'
            "<anchor><from><col>7</col></from></anchor></commentPr></comment></commentList></comments>"
        )
    return _ooxml("xl/workbook.xml", "spreadsheetml.sheet", members)


def pptx(*slides, notes="", master=""):
    """`notes` are those of the first slide."""

    def page(root, text, more=""):
        runs = _xml(text, "<a:r><a:t>{}</a:t></a:r>")
        shapes = f"{more}<p:sp><p:txBody><a:p>{runs}</a:p></p:txBody></p:sp>"
        return f"<p:{root} {OOXML_NAMES}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:{root}>"

    prompt = (
        '<p:sp><p:nvSpPr><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr>'
        "<p:txBody><a:p><a:r><a:t>Click to add title</a:t></a:r></a:p></p:txBody></p:sp>"
    )
    # Named against their order, as after slides are moved.
    names = [f"slide{len(slides) - index}.xml" for index in range(len(slides))]
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    members = {f"ppt/{name}": page("sld", text) for name, text in zip(names, slides, strict=True)}
    members |= {
        "ppt/presentation.xml": (
            f"<p:presentation {OOXML_NAMES}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>"
        ),
        "ppt/_rels/presentation.xml.rels": _relations(
            *(("slide", name) for name in names), ("slideMaster", "master.xml")
        ),
        f"ppt/_rels/{names[0]}.rels": _relations(("notesSlide", "notes.xml")),
        "ppt/notes.xml": page("notes", notes),
        "ppt/master.xml": page("sldMaster", master, prompt),
    }
    return _ooxml("ppt/presentation.xml", "presentationml.presentation", members)


def opendocument(kind, body, master="", manifest=""):
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": (
                f"<office:document-content {ODF_NAMES}><office:body><office:{kind}>{body}"
                f"</office:{kind}></office:body></office:document-content>"
            ),
            "styles.xml": (
                f"<office:document-styles {ODF_NAMES}><office:master-styles><style:master-page>"
                f"{master}</style:master-page></office:master-styles></office:document-styles>"
            ),
            "META-INF/manifest.xml": f"<manifest>{manifest}</manifest>",
        }
    )


def odt(*paragraphs, header=""):
    body = "".join(f"<text:p>{_xml(text)}</text:p>" for text in paragraphs)
    margin = f"<style:header><text:p>{_xml(header)}</text:p></style:header>"
    return opendocument("text", body, margin)


def epub(*chapters):
    numbers = range(len(chapters))
    kind = 'media-type="application/xhtml+xml"'
    items = "".join(f'<item id="c{n}" href="part%20{n}.xhtml" {kind}/>' for n in reversed(numbers))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": (
            '<container><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>'
        ),
        "OPS/book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for number, text in enumerate(chapters):
        members[f"OPS/part {number}.xhtml"] = (
            '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head>'
            f"<body>{_xml(text, '<p>{}</p>')}</body></html>"
        )
    return zipped(members)


def rtf(*paragraphs):
    def spelled(text):
        units = struct.iter_unpack("<h", text.encode("utf-16-le"))
        return "".join(chr(u) if 32 <= u < 123 and u != 92 else f"\\u{u}?" for (u,) in units)

    body = "".join(f"{spelled(text)}\\par\n" for text in paragraphs)
    return f"{{\\rtf1\\ansi {body}}}".encode()


def compound(name, stream):
    """The container of doc, xls and ppt, with one stream of up to 60 kB."""
    stream = stream.ljust(max(4096, -(-len(stream) // 512) * 512), b"\0")
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    chain = [0xFFFFFFFD, end, *range(3, 2 + len(stream) // 512), end]

    def entry(title, kind, child, start, size):
        fields = (title.encode("utf-16-le"), 2 * len(title) + 2, kind, 1, free, free, child)
        return struct.pack("<64sHBB3I36xIQ", *fields, start, size)

    directory = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, free, 2, len(stream))
    table = struct.pack(f"<{len(chain)}I", *chain)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + directory + bytes(256) + stream
