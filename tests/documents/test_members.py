"""Files inside files: archives, compression, mail and attachments."""

import base64
import bz2
import email.policy
import gzip
import io
import lzma
import random
import struct
import tarfile
import zipfile
import zlib
from functools import partial

import pytest

from sitecomb.common import limits
from sitecomb.documents import may_hold_text, read_text
from sitecomb.documents.readers import compression
from sitecomb.documents.readers.compression import zstd
from sitecomb.extract.markdown import from_document
from tests.support import documents as make
from tests.support.documents import mailed, pdf, tarred, zipped

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
PACKERS["zst"] = partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
NOISE = random.Random(0).randbytes(150_000).hex().encode()
FILES = {"a.txt": b"one", "d/b.pdf": pdf("", "two"), "c.png": b"\x89PNG\r\n\x1a\n" + bytes(9)}
CONTAINERS = {
    "zip": zipped(FILES),
    "stored.zip": zipped(FILES, zipfile.ZIP_STORED),
    "bzip2.zip": zipped(FILES, zipfile.ZIP_BZIP2),
    "lzma.zip": zipped(FILES, zipfile.ZIP_LZMA),
    "tar": tarred(FILES),
    "gnu.tar": tarred(FILES, tarfile.GNU_FORMAT),
    **{f"tar.{ending}": pack(tarred(FILES)) for ending, pack in PACKERS.items()},
    "eml": mailed("Hi", FILES),
    "pdf": make.pdf_with_files("Hi", {"a.txt": b"one"}, pinned=("d/b.pdf", FILES["d/b.pdf"])),
}
SEPARATOR = b"From ann Thu Jan  1 00:00:00 2026\n"


def places(content, name, word):
    """Return where a word is, and the gap."""
    text = read_text(content, name, "")
    return [passage.place for passage in text.passages if word in passage.text], text.gap


@pytest.mark.parametrize("kind", CONTAINERS)
def test_each_member_has_its_path_whatever_the_container_is_called(kind):
    assert may_hold_text(CONTAINERS[kind][:2048])
    assert places(CONTAINERS[kind], "x", "one") == (["x!/a.txt"], None)
    assert places(CONTAINERS[kind], "x", "two") == (["x!/d/b.pdf, page 2"], None)


@pytest.mark.parametrize("kind", CONTAINERS)
def test_text_has_each_member_under_its_path(kind):
    document = from_document(CONTAINERS[kind], "x", "")

    assert "## a.txt\n\none\n\n## d/b.pdf\n\n<!-- page 1 -->" in document.markdown
    assert (document.text.count("two"), document.gap) == (1, None)


@pytest.mark.parametrize("kind", [kind for kind in CONTAINERS if kind not in ("eml", "pdf")])
def test_no_damage_to_a_packed_archive_loses_a_word_unreported(kind):
    chance, whole = random.Random(kind), CONTAINERS[kind]
    end = len(whole.rstrip(b"\0"))
    spoiled = [whole[: chance.randrange(8, end)] for _ in range(20)]
    # Plain tar has no checksum of its content.
    for at in chance.choices(range(end), k=0 if kind.endswith("tar") else 60):
        spoiled.append(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :])

    for content in spoiled:
        text = read_text(content, f"x.{kind}", "")
        assert text.gap or [passage.text for passage in text.passages] == ["one", "two"]


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_file_is_read_through_all_its_streams_and_has_no_path(ending):
    pack = PACKERS[ending]
    content = pack(NOISE + b" nee") + pack(b"") + bytes(8) + pack(b"dle") + bytes(600)

    assert places(content, f"a.txt.{ending}", "needle") == ([None], None)
    assert places(content + b"junk" * 9, f"a.txt.{ending}", "needle")[1].startswith("damaged")


def test_a_locked_or_damaged_member_costs_only_itself():
    members = {"shut.txt": "x", "sum.txt": "needle!", "odd.txt": "x", "l.pdf": make.locked_pdf()}
    members |= {"in.7z": b"7z\xbc\xaf\x27\x1c", "s.pdf": make.scanned_pdf(), "z.txt": "needle"}
    content = bytearray(zipped(members, zipfile.ZIP_STORED).replace(b"needle!", b"needle?"))
    content[content.rindex(b"shut.txt") - 38] |= 1
    content[content.rindex(b"odd.txt") - 36] = 9

    found, gap = places(bytes(content), "a.zip", "needle")

    assert found == ["a.zip!/sum.txt", "a.zip!/z.txt"]
    assert gap.split("; ") == [
        "a.zip!/shut.txt: locked with a password",
        "a.zip!/sum.txt: damaged (its checksum is wrong)",
        "a.zip!/odd.txt: packed with deflate64, which is not read",
        "a.zip!/l.pdf: locked with a password",
        "a.zip!/in.7z: an archive, whose files are not searched",
        "a.zip!/s.pdf: scanned: no text on page 1, try --ocr",
    ]


def test_a_tar_file_is_read_past_a_broken_header_and_past_its_first_end():
    three = tarred({"a": b"needle", "lost": b"needle", "c": b"needle"})

    assert places(three.replace(b"lost", b"LOST"), "t", "needle") == (
        ["t!/a", "t!/c"],
        "damaged (a member's header is broken)",
    )
    assert places(three + bytes(200_704) + three, "t", "needle")[0].count("t!/a") == 2


def test_a_tar_file_cut_short_gives_what_it_has():
    content = gzip.compress(tarred({"a": b"needle", "b": b"needle " + NOISE}))[:-9_000]

    found, gap = places(content, "t", "needle")

    assert (found, "t!/b: damaged (cut short)" in gap) == (["t!/a", "t!/b"], True)


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_tar_file_has_long_names_and_its_links_are_not_followed(layout, tmp_path):
    (tmp_path / "outside").write_text("needle")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=layout) as archive:
        link = tarfile.TarInfo("link" * 40)
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside")
        archive.addfile(link)
    content = packed.getvalue() + tarred({"é" * 99: b"needle", "./short": b"needle"}, layout)

    assert places(content, "t", "needle") == ([f"t!/{'é' * 99}", "t!/short"], None)


def test_a_zip_file_from_a_mac_has_its_names_and_no_false_damage():
    members = {"cafXX.txt": "needle", "__MACOSX/._a.pdf": b"\0\5\x16\7" + bytes(99), "d/": ""}
    content = zipped(members | {"~$a.docx": b"\3Ann" + bytes(50)}).replace(b"XX", "é".encode())

    assert places(content, "z", "needle") == (["z!/café.txt"], None)


def test_a_page_in_an_archive_is_read_as_a_page_and_a_warc_file_is_named():
    content = zipped({"a.htm": "<p>nee<b>dle</b>", "b.warc.gz": gzip.compress(b"WARC/1.1\r\n")})

    assert places(content, "z", "needle") == (
        ["z!/a.htm"],
        "z!/b.warc.gz: a WARC file, whose records are not decoded here",
    )


def test_an_archive_of_pictures_holds_no_text():
    assert read_text(zipped({"c.png": FILES["c.png"]}), "a.zip", "") is None
    assert from_document(zipped({"c.png": FILES["c.png"], "empty.txt": ""}), "a.zip", "") is None


def test_a_mailbox_numbers_its_messages_and_a_forwarded_one_is_a_member():
    inner = email.message_from_bytes(
        mailed("Hi", {"a.txt": b"needle"}), policy=email.policy.default
    )
    messages = [mailed("needle", subject="First"), mailed("Hi", {"fwd.eml": inner})]
    mailbox = b"".join(SEPARATOR + message + b"\n" for message in messages)

    for content in (mailbox, mailbox.replace(b"\n", b"\r\n")):
        assert places(content, "m", "needle") == (
            ["m!/message 1", "m!/message 2!/fwd.eml!/a.txt"],
            None,
        )
    assert from_document(mailbox, "m", "").title == "First"


@pytest.mark.parametrize(
    "save",
    [
        lambda mail: b"\xef\xbb\xbf" + mail,
        lambda mail: b"\r\n" + mail,
        lambda mail: mail.replace(b"\n", b" \n"),
        lambda mail: mail.decode().encode("utf-16"),
        lambda mail: b"X-Spam: %s\n" % (b"x" * 900) * 4 + mail,
    ],
    ids=["marked", "blank line", "trailing spaces", "UTF-16", "long headers"],
)
def test_a_message_is_read_however_it_was_saved(save):
    content = save(mailed("Hi", {"a.txt": b"needle"}))

    assert places(content, "a.eml", "needle") == (["a.eml!/a.txt"], None)


def test_a_forwarded_message_may_be_encoded_and_an_encrypted_one_is_named():
    head = b"Subject: a\nContent-Transfer-Encoding: base64\nContent-Type: %s\n\n"
    body = base64.encodebytes(mailed("needle"))

    assert places(head % b"message/rfc822" + body, "m", "needle") == (["m!/attachment 1"], None)
    assert places(head % b"application/pkcs7-mime" + body, "m", "x")[1] == "locked with a key"


def test_a_file_embedded_in_a_document_is_read_or_else_named():
    embedded = {
        "word/embeddings/Sums.xlsx": make.xlsx({"S": [["needle"]]}),
        "word/embeddings/oleObject1.bin": make.compound("Contents", b""),
    }

    assert places(make.with_members(make.docx("a"), embedded), "d", "needle") == (
        ["d!/word/embeddings/Sums.xlsx, sheet S"],
        "d!/word/embeddings/oleObject1.bin: no text is read from this file",
    )


def test_the_limit_on_unpacking_is_for_all_members_together(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    members = {f"{n}.docx": make.docx("needle" + " " * 40_000) for n in range(3)}

    found, gap = places(zipped(members | {"z.txt": "needle"}), "z", "needle")

    assert found == ["z!/0.docx", "z!/1.docx", "z!/z.txt"]
    assert gap == "z!/2.docx: unpacks to over 100 kB"


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_lies_about_its_size_is_stopped(monkeypatch, method):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    content = bytearray(zipped({"a.txt": "a" * 900_000}, method))
    struct.pack_into("<I", content, content.rindex(b"a.txt") - 22, 10)

    assert places(bytes(content), "z", "a") == ([], "z!/a.txt: unpacks to over 100 kB")


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: mailed("Hi", files)])
def test_members_are_counted_across_containers(monkeypatch, pack):
    monkeypatch.setattr(limits, "MEMBERS", 20)
    inner = gzip.compress(pack({f"{n}.txt": b"needle" for n in range(15)}))

    assert places(pack({"a": inner}), "x", "needle")[1] is None
    assert "holds over 20 files" in places(pack({"a": inner, "b": inner}), "x", "needle")[1]


def test_a_long_list_of_gaps_is_cut():
    gap = read_text(zipped({f"{n}.pdf": "" for n in range(60)}), "z", "").gap

    assert gap.endswith("z!/49.pdf: damaged (the file is empty); and 10 more")


def test_a_large_compressed_file_is_measured_and_then_read_once(monkeypatch):
    monkeypatch.setattr(compression, "_HELD_UNMEASURED", 100_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", len(NOISE))

    assert read_text(gzip.compress(NOISE), "a.gz", "").passages[0].text == NOISE.decode()
    assert read_text(gzip.compress(NOISE + b"a"), "a.gz", "").is_too_large


def tar_header(name, kind, size=0, *, is_marked=True):
    """A header of GNU tar's, which leaves the mark out of a label and has times in the others."""
    header = tarfile.TarInfo(name)
    header.type, header.size = kind, size
    block = bytearray(header.tobuf(tarfile.GNU_FORMAT))
    block[345:357] = b"14000000000\0"
    if not is_marked:
        block[100:124], block[257:] = bytes(24), bytes(255)
    block[148:156] = b"%06o\0 " % sum(block[:148] + b" " * 8 + block[156:])
    return bytes(block)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "first",
    [
        tar_header("needle", b"V", is_marked=False),
        tar_header("d/", b"D", 7) + b"Yneedle".ljust(512, b"\0"),
    ],
    ids=["label", "incremental"],
)
def test_a_tar_file_may_start_with_a_header_that_is_no_file(first, pack):
    content = first + tar_header("a.txt", b"0", 6) + b"needle".ljust(2048, b"\0")

    assert places(pack(content), "t", "needle") == (["t!/a.txt"], None)


@pytest.mark.parametrize(("named", "name"), [(b"??.txt", "港口.txt"), (b"old.txt", "??.txt")])
def test_a_zips_unicode_name_counts_unless_the_member_was_renamed(named, name):
    field = b"\1" + zlib.crc32(named).to_bytes(4, "little") + "港口.txt".encode()
    entry = zipfile.ZipInfo("??.txt")
    entry.extra = b"up" + len(field).to_bytes(2, "little") + field
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(entry, "needle")

    assert places(packed.getvalue(), "z", "needle") == ([f"z!/{name}"], None)


@pytest.mark.parametrize(
    ("stream", "content", "place"),
    [
        ("Package", make.docx("needle"), ""),
        ("CONTENTS", pdf("needle"), ", page 1"),
        ("\1Ole10Native", b"size\2\0a.txt\0C:\0\0\0\3\0\3\0\0\0C:\0\6\0\0\0needle", "!/a.txt"),
    ],
    ids=["office", "pdf", "attached"],
)
def test_the_file_in_an_ole_object_is_read(stream, content, place):
    name = "word/embeddings/oleObject1.bin"
    document = make.with_members(make.docx("a"), {name: make.compound(stream, content)})

    assert places(document, "d", "needle") == ([f"d!/{name}{place}"], None)
