import base64
import hashlib
import io
import subprocess
import textwrap

import pytest

from sitecomb.outputs.mirror.checksums import formats as checksums
from tests.support import needs

BODY = b"content"
MD5, SHA256, SHA512, BLAKE2B, SHA3 = (
    hashlib.new(name, BODY).hexdigest()
    for name in ("md5", "sha256", "sha512", "blake2b", "sha3_256")
)
SIGNED = f"""-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

# a.iso: 7 bytes
- SHA256 (a.iso) = {SHA256}
-----BEGIN PGP SIGNATURE-----

iQIzBAEBCAAdFiEEaHt3Zm9vYmFyYmF6cXV4Zm9vYmFyYmF6cXV4
=AbCd
-----END PGP SIGNATURE-----
"""


def read(name, content):
    content = content.encode() if isinstance(content, str) else content
    found = checksums.read(io.BufferedReader(io.BytesIO(content)), name)
    return [(each.name, each.algorithms[0], each.digest) for each in found]


@pytest.mark.parametrize(
    "content",
    [
        f"{SHA256}  a.iso\n",
        f"{SHA256} *a.iso",
        f"{SHA256} a.iso\n",
        f"{SHA256}\ta.iso\n",
        f"{SHA256} *./a.iso\r\n",
        f"{SHA256}  .\\a.iso\r",
        f"\ufeff{SHA256.upper()}  a.iso\r\n\r\n",
        f"# {MD5}  a.iso\n; a comment\n\n  {SHA256}  a.iso\n",
        f"{SHA256}  a.iso\r\n".encode("utf-16"),
        f"SHA256 (./a.iso) = {SHA256}\n",
        f"SHA2-256(a.iso)= {SHA256}\n",
        f"RMD160 (a.iso) = {SHA256[:40]}\nSHA256 (a.iso) = {SHA256}\n",
        f"SHA256 (a.iso) = {base64.b64encode(bytes.fromhex(SHA256)).decode()}\n",
        SIGNED,
        SIGNED.replace("\n", "\r\n"),
    ],
)
@pytest.mark.parametrize("name", ["SHA256SUMS", "CHECKSUM", "a.iso.sha256"])
def test_every_spelling_reads_as_the_plain_one(name, content):
    assert read(name, content) == [("a.iso", "sha256", SHA256)]


@pytest.mark.parametrize(
    "content",
    [
        SHA256,
        f"{SHA256.upper()}\r\n",
        f"{SHA256}  -\n",
        f"{SHA256}  /home/build/dist/a.iso\n",
        f"SHA256(stdin)= {SHA256}\n",
        f"SHA256 hash of a.iso:\r\n{SHA256}\r\nCertUtil: -hashfile command completed.\r\n",
        "a.iso: {} {} {} {} {} {} {}\n       {}\n".format(*textwrap.wrap(SHA256.upper(), 8)),
    ],
)
def test_a_file_of_one_checksum_is_about_the_file_in_its_name(content):
    assert read("a.iso.sha256", content) == [("a.iso", "sha256", SHA256)]


def test_it_is_not_about_that_file_if_it_names_another():
    assert read("a.iso.xz.sha256", f"{SHA256}  a.iso\n") == [("a.iso", "sha256", SHA256)]


@pytest.mark.parametrize(
    ("name", "algorithm", "digest"),
    [
        ("checksums.txt", "md5", MD5),
        ("SHA256SUMS", "md5", MD5),
        ("checksums.txt", "sha512", SHA512),
        ("B2SUMS", "blake2b", BLAKE2B),
        ("B2SUMS", "blake2b_256", SHA256),
        ("B3SUMS", "blake3", SHA256),
        ("SHA3SUMS", "sha3_256", SHA3),
        ("SHA3-256SUMS", "sha3_256", SHA3),
        ("b2-1.0_checksums.txt", "sha512", SHA512),
    ],
)
def test_the_algorithm_comes_from_the_name_and_the_length(name, algorithm, digest):
    assert read(name, f"{digest}  a\n") == [("a", algorithm, digest)]


@pytest.mark.parametrize("style", [[], ["--binary"], ["--tag"]])
def test_awkward_names_come_back_as_coreutils_was_given_them(tmp_path, style):
    names = ["two  spaces", "back\\slash", "new\nline", "(1) = x", "é", "# not a comment"]
    for name in names:
        (tmp_path / name).write_bytes(BODY)

    written = subprocess.check_output([needs.program("sha256sum"), *style, *names], cwd=tmp_path)

    assert read("SHA256SUMS", written) == [(name, "sha256", SHA256) for name in names]


def test_names_of_checksum_files():
    names = """SHA256SUMS MD5SUMS sha512sum.txt CHECKSUM a.iso.sha256 a.MD5 a.tgz.sha512sum SHA256
        SHASUMS256.txt md5checksums.txt tool_1.0_checksums.txt tool_1.0_SHA256SUMS sha256sums.asc
        Linux-41-1.4-x86_64-CHECKSUM CHECKSUM.SHA512-BSD-14.1-amd64 B2SUMS a.sha256.txt MD5.txt
        B3SUMS a.iso.b3 a.iso.blake2b SHA3SUMS"""
    others = "SHA256SUMS.gpg SHA256SUMS.sig summary.txt shadow md5.c a.iso checksums.html shapes"
    words = [pattern.strip("%") for pattern in checksums.NAME_PATTERNS]

    assert list(filter(checksums.is_checksum_file, f"{names} {others}".split())) == names.split()
    assert all(any(word in name.lower() for word in words) for name in names.split())


@pytest.mark.parametrize("name", ["SHA256SUMS", "a.sha256"])
@pytest.mark.parametrize(
    "content", [b"", b"<h1>Not found</h1>", bytes(range(256)), b"a" * 10**6], ids=len
)
def test_what_holds_no_checksum_gives_none(name, content):
    assert read(name, content) == []
