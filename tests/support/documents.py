"""The smallest documents that real readers accept, each built as bytes.

Text arguments are escaped. Wrap one in `Markup` to write the format's own XML instead.
"""

import io
import random
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage
from typing import NamedTuple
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


class Formatted(NamedTuple):
    """A cell of `xlsx` that holds a number. Its format is a code, or a built-in one's number."""

    number: float
    format: str | int


def _xml(text, template="{}"):
    return text if isinstance(text, Markup) else template.format(escape(text))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return packed.getvalue()


def tarred(members, layout=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=layout) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def mailed(text, attachments=None, subject="Notes"):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", subject
    message.set_content(text)
    for name, content in (attachments or {}).items():
        if isinstance(content, bytes):
            message.add_attachment(content, "application", "octet-stream", filename=name)
        else:
            message.add_attachment(content, filename=name)
    return message.as_bytes()


def with_members(document, changes):
    """The same zip file with members added, replaced or, for None, removed."""
    with zipfile.ZipFile(io.BytesIO(document)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    return zipped({name: content for name, content in members.items() if content is not None})


def pdf(
    *pages, annotations=(), catalog="", trailer="", glyphs=None, streams=(), others=(), fonts=None
):
    """A page is its text, or bytes for what it draws. `glyphs` says what letters stand for.

    `streams` are further objects, each as its content and its entries, numbered after the pages.
    `others` follow them. `fonts` names standard fonts for a page to use besides /F.
    """
    named = "".join(
        f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in (fonts or {}).items()
    )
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
        *(
            f"<</Type/Annot{'/Rect[0 0 99 20]' * ('/Rect' not in annotation)}{annotation}>>"
            for annotation in annotations
        ),
    ]
    for index, page in enumerate(pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
            f"/Annots[{'' if index else notes}]"
            f"/StructParents {index}"
            f"/Resources<</Font<</F 3 0 R{named}>>/XObject<</Scan 4 0 R>>>>>>",
            _stream(page.decode("latin-1") if isinstance(page, bytes) else _typeset(page)),
        ]
    objects += [_stream(content.decode("latin-1"), entries) for content, entries in streams]
    return _pdf_file([*objects, *others], trailer)


def _pdf_file(objects, trailer=""):
    file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return f"{file}xref\n0 {size}\n{table}{end}".encode("latin-1")


def pdf_with_files(text, attached, pinned=None):
    """One page, with files attached to the document and perhaps one pinned to the page."""
    files = [*attached.items(), *([pinned] if pinned else [])]
    first = 8 + bool(pinned)
    specs = [f"<</F({name})/EF<</F {first + n} 0 R>>>>" for n, (name, _) in enumerate(files)]
    names = "".join(f"({n}){spec}" for n, spec in enumerate(specs[: len(attached)]))
    return pdf(
        text,
        annotations=[f"/Subtype/FileAttachment/FS{specs[-1]}"] if pinned else [],
        catalog=f"/Names<</EmbeddedFiles<</Names[{names}]>>>>",
        streams=[(zlib.compress(content), "/Filter/FlateDecode") for _, content in files],
    )


class Picture(NamedTuple):
    """A byte of grey for each pixel."""

    width: int
    height: int
    pixels: bytes

    @classmethod
    def of_text(cls, text):
        """The top of a page with this text, at 200 dpi."""
        import pypdfium2

        with pypdfium2.PdfDocument(pdf(text)) as document:
            drawn = document[0].render(200 / 72, crop=(36, 642, 216, 36), grayscale=True)
            return cls(drawn.stride, drawn.height, bytes(drawn.buffer))

    def png(self):
        def chunk(content):
            return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

        starts = range(0, len(self.pixels), self.width)
        rows = b"".join(b"\0" + self.pixels[start : start + self.width] for start in starts)
        header = struct.pack(">4sIIB4x", b"IHDR", self.width, self.height, 8)
        chunks = (header, b"IDAT" + zlib.compress(rows), b"IEND")
        return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def tiff(*pictures):
    file = b"II*\0\x08\0\0\0"
    for number, (width, height, pixels) in enumerate(pictures, 1):
        start = len(file) + 2 + 7 * 12 + 4
        tags = {256: width, 257: height, 258: 8, 262: 1, 273: start, 278: height, 279: len(pixels)}
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        following = start + len(pixels) if number < len(pictures) else 0
        file += struct.pack("<H", len(tags)) + entries + struct.pack("<I", following) + pixels
    return file


def pdf_of_pictures(*pages, stamp=""):
    """A scan at 200 dpi. A page is a `Picture`, which gets the stamp, or else its text."""
    kids = " ".join(f"{4 + 3 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        is_text = isinstance(page, str)
        width, height, pixels = Picture(1700, 2200, b"") if is_text else page
        box = width * 72 / 200, height * 72 / 200
        scan = f"q {box[0]} 0 0 {box[1]} 0 0 cm /Scan Do Q BT /F 12 Tf 30 20 Td ({stamp}) Tj ET"
        image = f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceGray"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {box[0]} {box[1]}]"
            f"/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F 3 0 R>>/XObject<</Scan {len(objects) + 3} 0 R>>>>>>",
            _stream(_typeset(page) if is_text else scan),
            _stream(
                zlib.compress(pixels).decode("latin-1"),
                f"{image}/BitsPerComponent 8/Filter/FlateDecode",
            ),
        ]
    return _pdf_file(objects)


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


def relations(*targets):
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
    root = relations(("officeDocument", main))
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
    related = relations(*((kind, f"{kind}.xml") for kind in parts))
    body = "".join(map(paragraph, paragraphs))
    parts["document"] = ("document", f"<w:body>{body}{anchors}</w:body>")
    members = {
        f"word/{name}.xml": f"<w:{root} {OOXML_NAMES}>{content}</w:{root}>"
        for name, (root, content) in parts.items()
    }
    members["word/_rels/document.xml.rels"] = related
    return _ooxml("word/document.xml", "wordprocessingml.document", members)


def xlsx(sheets, comment=None):
    """`sheets` maps each name to its rows. `comment` is on the first cell."""
    names = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    members, listed, formats = {}, "", [0]

    def cell(content):
        if not isinstance(content, Formatted):
            return _xml(content, '<c t="inlineStr"><is><t>{}</t></is></c>')
        formats.extend({content.format} - set(formats))
        return f'<c s="{formats.index(content.format)}"><v>{content.number}</v></c>'

    for index, (name, rows) in enumerate(sheets.items()):
        listed += f'<sheet name={quoteattr(name)} sheetId="{index + 1}" r:id="r{index}"/>'
        grid = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        members[f"xl/{index}.xml"] = f"<worksheet {names}><sheetData>{grid}</sheetData></worksheet>"
    keys = {f: f if isinstance(f, int) else 164 + n for n, f in enumerate(formats)}
    codes = (
        f'<numFmt numFmtId="{k}" formatCode={quoteattr(f)}/>' for f, k in keys.items() if f != k
    )
    styles = "".join(f'<xf numFmtId="{key}"/>' for key in keys.values())
    members["xl/styles.xml"] = (
        f"<styleSheet {names}><numFmts>{''.join(codes)}</numFmts><cellXfs>{styles}</cellXfs>"
        "</styleSheet>"
    )
    members["xl/workbook.xml"] = f"<workbook {names}><sheets>{listed}</sheets></workbook>"
    targets = (("worksheet", f"{index}.xml") for index in range(len(sheets)))
    members["xl/_rels/workbook.xml.rels"] = relations(*targets)
    if comment:
        members["xl/_rels/0.xml.rels"] = relations(("comments", "comments1.xml"))
        members["xl/comments1.xml"] = (
            f"<comments {names}><authors><author>Ann</author></authors><commentList>"
            f'<comment ref="A1" authorId="0"><text><t>{escape(comment)}</t></text><commentPr>'
            "<anchor><from><col>7</col></from></anchor></commentPr></comment></commentList></comments>"
        )
    return _ooxml("xl/workbook.xml", "spreadsheetml.sheet", members)


def write_ledger(path, rows):
    """Write an xlsx file as Excel does, with shared strings. Row n holds `Customer n`."""
    chance = random.Random(0)
    empty = xlsx({"Ledger": [[Formatted(0, code) for code in ("dd/mm/yyyy", "00000", 4)]]})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        with zipfile.ZipFile(io.BytesIO(empty)) as old:
            for name in sorted(set(old.namelist()) - {"xl/0.xml"}):
                new.writestr(name, old.read(name))
        with io.TextIOWrapper(new.open("xl/sharedStrings.xml", "w"), "utf-8") as part:
            part.write(f'<sst xmlns="{OFFICE}/spreadsheetml/2006/main">')
            part.writelines(f"<si><t>Customer {n}</t></si>" for n in range(1, rows + 1))
            part.write("</sst>")
        with io.TextIOWrapper(new.open("xl/0.xml", "w"), "utf-8") as part:
            part.write(f'<worksheet xmlns="{OFFICE}/spreadsheetml/2006/main"><sheetData>')
            part.writelines(
                f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}" t="s"><v>{n - 1}</v></c>'
                f'<c r="C{n}" s="1"><v>{45_000 + n // 500}</v></c>'
                f'<c r="D{n}" s="2"><v>{chance.randrange(10_000)}</v></c>'
                f'<c r="E{n}" s="3"><v>{chance.randrange(10**6) / 100}</v></c></row>'
                for n in range(1, rows + 1)
            )
            part.write("</sheetData></worksheet>")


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
        "ppt/_rels/presentation.xml.rels": relations(
            *(("slide", name) for name in names), ("slideMaster", "master.xml")
        ),
        f"ppt/_rels/{names[0]}.rels": relations(("notesSlide", "notes.xml")),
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


def xls(*records, shared=()):
    """A workbook with the sheet Tax. A record is its kind and its content."""

    def section(kind, *records):
        whole = [(0x809, struct.pack("<HH12x", 0x600, kind)), *records, (0xA, b"")]
        return b"".join(struct.pack("<HH", kind, len(body)) + body for kind, body in whole)

    def opening(offset):
        return section(5, *shared, (0x85, struct.pack("<I2xBx", offset, 3) + b"Tax"))

    return compound("Workbook", opening(len(opening(0))) + section(16, *records))
